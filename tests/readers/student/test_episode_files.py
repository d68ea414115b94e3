"""Episodes as people write them give the same steps, or a message that names the cause."""

import random

import pytest
from conftest import ROOT
from fuzzing import damaged

import mdpsolve
from mdpsolve import InputError, MdpError
from mdpsolve.analysis.learning.given import by_their_own_names, in_problem
from mdpsolve.analysis.learning.learn import settings_of
from mdpsolve.analysis.learning.replay import replay
from mdpsolve.analysis.marking.marker import check
from mdpsolve.readers.sheets.delimited import TextSheet
from mdpsolve.readers.student.episodes.layouts import read_layout
from mdpsolve.readers.student.episodes.reading import read_episodes
from mdpsolve.readers.syntax.text import Origin, decoded

STEPS = [[("high", "search", -0.5, "low"), ("low", "wait", 2, "z")], [("low", "wait", 3, "z")]]
HEADER = "episode,state,action,reward,next_state\n"
LAYOUTS = [
    "high search -0.5 low wait 2 z\nlow wait 3 z",
    "Homework 3\n\n# two runs\nhigh search −0,5 low wait +2 z  # short\nlow wait 3 z\n",
    "high, search, -0,5, low, wait, 2, z\nlow, wait, 3, z",
    "high,search,-0.5,low,wait,2,z\nlow,wait,3,z,,,",
    "high;search;-0,5;low;wait;2;z\n;;;\nlow\twait\t3\tz",
    '"high search -1/2 low wait 2 z"\n"low wait 3 z"',
    "Episode 1: high -> search -> -0.5 -> low → wait → 2 → z\nEpisode 2: low wait 3 z",
    "1. high search -0.5 low wait 2 z\n2) low wait 3 z",
    "## Episode 1\nhigh, search, low, -0.5\nlow, wait, z, 2\n\n**Episode 2**\nlow, wait, z, 3",
    "(high, search, -0.5, low), (low, wait, 2, z)\n[(low, wait, 3, z)]",
    "high search -0.5 low; low wait 2 z\nlow wait 3 z",
    "state action reward next\nhigh search -0.5 low\nlow wait 2 z\nlow wait 3 z",
    HEADER + "1,high,search,-0.5,low\n1,low,wait,2,z\n2,low,wait,3,z",
    "Log;;;;\n\nt;R;S';A;S;Trial\n0;-0,5;low;search;high;a\n1;2;z;wait;low;\n;;;;\n0;3;z;wait;low;b",
    "| s | a | r | s' |\n|---|---|---|---|\n|high|search|-0.5|low|\n|low|wait|2|z|\n|low|wait|3|z|",
]


def sheet(text):
    return TextSheet(Origin("e.txt", text))


def read(text, layout=None):
    episodes = read_episodes(sheet(text), layout and read_layout(layout)).episodes
    return [[step[:4] for step in episode] for episode in episodes]


@pytest.mark.parametrize("text", LAYOUTS)
def test_layouts(text):
    assert read(text) == STEPS


def test_names_that_are_cells_numbers_or_several_words():
    assert read("1,1 up -1 (1, 2)") == [[("1,1", "up", -1, "(1, 2)")]]
    assert read("((1,1), up, -1, (1,2))") == [[("(1,1)", "up", -1, "(1,2)")]]
    assert read("big room, go left, 1,5, hall") == [[("big room", "go left", 1.5, "hall")]]
    assert read("Sheet 3\n3 0 4 1 5", "s,r") == [[("3", None, 0, "4"), ("4", None, 1, "5")]]
    assert read("X 1\nA 0 B 1 z\nB 1 z")[0] == [("X", None, 1, "(end)")]
    assert read("A 0 B 1 T") == [[("A", None, 0, "B"), ("B", None, 1, "T")]]


def test_done_ends_an_episode_and_truncated_only_stops_it():
    text = "obs,reward,next_obs,done,truncated\n0,1,1,True,0\n1,2,0,False,1\n0,3,1,0,0"
    assert read(text) == [[("0", None, 1, "(end)")], [("1", None, 2, "0")], [("0", None, 3, "1")]]


def test_what_is_passed_over_is_noted():
    assert "'Homework 3', '# two runs', '# short'" in read_episodes(sheet(LAYOUTS[1])).notes[0]
    notes = " ".join(read_episodes(sheet(LAYOUTS[13])).notes)
    assert "'Log'" in notes and "'t'" not in notes  # the time is used
    assert "read as 2 episodes" in read_episodes(sheet(LAYOUTS[11])).notes[-1]


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("a go 1 b\nb go c go 1 d", 2, "expected a reward, found 'c'"),
        ("a go b go c\na go 1 b go 2 c", 1, "expected a reward"),
        ("a go 1 b\nthe end", 2, "stops before"),
        ("a go 1,250 b", 1, "thousands"),
        ("Episode 1\na go 1 b\nc go 1 d", 3, "led to 'b'"),
        ("state,action,reward\na,go,1", 1, "no column for next_state"),
        ("state,reward,next_state,cost\na,1,b,2", 1, "may matter"),
        ("s,r,next,done,truncated\na,1,,1,1", 2, "cut short"),
        ("(a, go, 1)\n(b, go, 2)", 1, "steps of one episode"),
        ("state,action,next_state,probability,reward\na,go,b,1,1", 1, "holds a model"),
        (HEADER + "1,a,go,0,5,b", 2, "6 cells"),
        (HEADER + "1,a,go,,b", 2, "no reward"),
        (HEADER + "1,a,go,(2),b", 2, "accountant"),
        (HEADER + "1,a,go,1,b\n2,a,go,1,b\n1,b,go,1,c", 4, "goes on here"),
        (HEADER + '1,a,go,1,"b\n2,a,go,1,b', 2, "quote"),
        ("1,a,go,1,b\n" + HEADER + "2,a,go,1,b", 1, "above the header"),
        ("s;r;next\na;0,5;b\nb;1.250;c", 3, "thousands"),
        ("7 go (2) z\n8 go 1 z", 1, "expected a reward"),
        ("# nothing", 0, "no episodes"),
    ],
)
def test_faults(text, line, message):
    with pytest.raises(InputError, match=message) as caught:
        read(text)
    assert caught.value.place.line == line


def test_damaged_files_get_a_result_or_a_clear_error(seeds):
    robot = mdpsolve.load(ROOT / "problems" / "recycling-robot.yaml")
    samples = [*LAYOUTS, *(text.replace("z", "low") for text in LAYOUTS), "A,0,B,0\nB,1"]
    answers = ["high 1\nlow 2", "Q1(low,wait) = 2\npi(low) = wait", "T(low, wait, z) = 1\nlow 2"]
    learnt_from = 0
    for seed in range(5 * len(seeds)):
        rng = random.Random(seed)
        method = rng.choice(["model", "mc", "td", "sarsa", "q-learning"])
        settings, _ = settings_of(method, 0.5, rng.random() < 0.3, False)
        try:
            origin = TextSheet(decoded("e.txt", damaged(rng, samples)))
            if seed % 3:
                given = by_their_own_names(origin, robot.gamma, exact=seed % 3 == 1)
            else:
                given = in_problem(origin, robot)
            learnt = replay(given, settings)
            learnt_from += 1
            check(learnt, [decoded("answers", damaged(rng, answers)).text])
        except MdpError:
            pass
    assert learnt_from > len(seeds) / 2
