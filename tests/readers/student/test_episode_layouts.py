"""Which field is which: `--layout`, what is refused without it, flags, counts and 1.0."""

import random
from pathlib import Path

import pytest
from conftest import model_of
from pytest import approx
from test_episode_files import read

import mdpsolve
from mdpsolve import InputError

END = "(end)"
WALK = [[("0", "1", -1, "4"), ("4", "1", -2, "8"), ("8", "2", 10, END)]]


@pytest.mark.parametrize(
    ("layout", "text"),
    [
        ("s,a,r", "0 1 -1 4 1 -2 8 2 10"),
        ("s,r,a", "0 -1 1 4 -2 1 8 10 2"),
        ("s,a,r", "Episode 1\n0 1 -1\n4 1 -2\n8 2 10"),
        ("s,a,r,done", "0,1,-1,0\n4,1,-2,0\n8,2,10,1"),
        ("s,a,r,s',done", "0,1,-1,4,0\n4,1,-2,8,0\n8,2,10,9,1"),
        ("s,a,r,s',done", "Log\n0,1,-1,4.0,False\n4,1,-2,8.0,False\n8,2,10,,True"),
        ("state action next reward done", "0 1 4 -1 F 4 1 8 -2 F 8 2 9 10 T"),
        ("episode,-,s,a,r", "7;0;0;1;-1\n7;1;4;1;-2\n7;2;8;2;10"),
        ("s,a,r", "episode,state,action,reward\n1,0,1,-1\n1,4,1,-2\n1,8,2,10"),
        ("s,a,r,s',done", "obs,act,rew,obs2,d\n0,1,-1,4,0\n4,1,-2,8,0\n8,2,10,9,1"),
        ("s,a,r,s',a',done", "(0, 1, -1, 4, 1, 0), (4, 1, -2, 8, 2, 0), (8, 2, 10, 9, 0, 1)"),
    ],
)
def test_a_layout_names_the_fields(layout, text):
    assert read(text, layout) == WALK


@pytest.mark.parametrize(
    "text",
    [
        "dry room, wet room, wet room",
        "dry room -> wet room -> wet room",
        'Episode 1\n"dry room" "wet room" "wet room"',
        "state\ndry room\nwet room\nwet room",
    ],
)
def test_states_alone(text):
    steps = [(state, reached) for state, _, _, reached in read(text, "s")[0]]
    assert steps == [("dry room", "wet room"), ("wet room", "wet room")]


def test_a_chain_is_fitted_to_states_alone(run):
    line = "learn --from - --gamma 1/2 --method model --layout s"
    result = run.json(line, "s r r s s r\nr r p\n")
    found = {t["state"] + t["next"]: t["probability"] for t in result["transitions"]}
    assert found == approx({"sr": 2 / 3, "ss": 1 / 3, "rr": 1 / 2, "rs": 1 / 4, "rp": 1 / 4})
    assert (result["episodes"], result["steps"]) == (2, 7)
    assert "no rewards" in " ".join(result["notes"])
    assert "may be a title" in run.error(line, "Weather in May\ns r r s")
    assert "--layout" in run.error(line.removesuffix(" --layout s"), "sun rain rain sun")


@pytest.mark.parametrize(
    "text",
    [
        "0 1 5 1 1 8 2",
        "1 2 2 3 1\n2 3 1 2 end",
        "0,1,-1,4\n4,1,-1,8",
        "0 go 1 2",
        "A 0 B 1\nB 1 C 2\nA 0 B 1\nB 1 C 2",
        "(0, 1, 2), (2, 1, 3)",
    ],
)
def test_what_fits_several_layouts_is_refused(text):
    with pytest.raises(InputError, match="several ways(.|\n)*layout"):
        read(text)


def test_steps_that_meet_settle_the_layout():
    expected = [[("0", "go", 7, "1"), ("1", "go", 8, "2")]]
    for text in ("0 go 7 1\n1 go 8 2", "0 go 1 7\n1 go 2 8", "Episode 1\n0 go 1 7\n1 go 2 8"):
        assert read(text) == expected
    assert read("A,go,1,B,False\nB,go,2,A,True") == [[("A", "go", 1, "B"), ("B", "go", 2, END)]]


def test_the_problem_settles_the_layout():
    rows = ", ".join(f"[{s}, 1, {s + 1}, 1, {s + 2}]" for s in range(3))
    model = model_of(f"gamma: 1\nterminals: ['3']\ntransitions: [{rows}]")
    for episode in ("0 1 2 1 1 3 2 1 4 3", "0 1 1 2 1 1 2 3 2 1 3 4", "0 1 1 1 2 1 3"):
        learnt = mdpsolve.learn(model, method="mc", episodes=[episode])
        assert learnt.values.tolist() == [9, 7, 4, 0] and not learnt.notes
    alone = mdpsolve.learn(model, method="mc", episodes=[[0, 1, 2, 3]], layout="s")
    assert alone.values.tolist() == [9, 7, 4, 0]


def test_random_numbers_are_read_rightly_or_refused(seeds):
    for seed in seeds:
        rng = random.Random(seed)
        layout = rng.choice(["s,a,r,s'", "s,a,s',r", "s,r,s'", "s,a,r,s',done"])
        states = rng.choices(range(4), k=rng.randint(2, 5))
        steps = [
            {"s": s, "a": rng.randrange(2), "r": rng.randrange(3), "s'": t, "done": 0}
            for s, t in zip(states, states[1:], strict=False)
        ]
        text = "\n".join(" ".join(str(step[f]) for f in layout.split(",")) for step in steps)
        (episode,) = read(text, layout)
        assert [(s, r, t) for s, _, r, t in episode] == [
            (str(step["s"]), step["r"], str(step["s'"])) for step in steps
        ]
        with pytest.raises(InputError, match="several ways"):
            read(text)


@pytest.mark.parametrize(
    ("layout", "message"),
    [("s,q", "no field 'q'"), ("s,r,r", "twice"), ("a,r", "needs the state"), ("", "the state")],
)
def test_bad_layouts(run, layout, message):
    error = run.error(f"learn --from - --gamma 1 --method mc --layout '{layout}'", "A 1")
    assert message in error and "--layout" in error


@pytest.mark.parametrize(
    ("flags", "cells", "q"),
    [
        ("done,truncated", "True,True", 1 + 10 / 2),
        ("done,truncated", "True,False", 1),
        ("dones,timeouts", "1.0,1.0", 1 + 10 / 2),
        ("terminated,truncated", "False,True", 1 + 10 / 2),
        ("terminated,truncated", "True,True", 1),  # it reached its end on the last step allowed
    ],
)
def test_an_episode_that_is_cut_short_has_not_ended(run, flags, cells, q):
    text = f"state,action,reward,next_state,{flags}\nB,go,10,G,1,0\nA,go,1,B,{cells}"
    result = run.json("learn --from - --gamma 0.5 --method q-learning --alpha 1", text)
    assert result["q"]["A"]["go"] == q


@pytest.mark.parametrize("heading", ["d", "won", "t", "Ende", "", "note"])
@pytest.mark.parametrize("cells", ["1 1 1", "0 0 1", "no yes no", "FALSE TRUE TRUE", "0.0 1.0 0.0"])
def test_an_unused_column_of_flags_is_refused_whatever_its_heading(run, heading, cells):
    rows = [f"{s},go,1,{t},{cell}" for s, t, cell in zip("ABC", "BCA", cells.split(), strict=True)]
    for header, line in (
        ("state,action,reward,next_state", "learn --from t.csv --gamma 0.5 --method model"),
        ("state,action,reward,next_state,p", "solve t.csv --gamma 0.5"),
    ):
        body = "\n".join(rows if "learn" in line else [row[:9] + "1," + row[9:] for row in rows])
        Path("t.csv").write_text(f"{header},{heading}\n{body}")
        assert "may end episodes" in run.error(line)
        Path("t.csv").write_text(f"{header},ignore {heading}\n{body}")
        assert run.json(line)["values"] == approx(dict.fromkeys("ABC", 2))


def test_the_numbers_of_rows_and_steps_are_no_flags(run):
    assert len(read(",step,state,reward,next_state\n0,1,A,1,B\n1,2,B,1,C")[0]) == 2
    Path("t.csv").write_text(",s,a,next,p,r\n0,A,go,B,1,1\n1,B,go,A,1,1")
    assert run.json("solve t.csv --gamma 0.5")["values"] == approx({"A": 2, "B": 2})


@pytest.mark.parametrize("heading", ["count", "Weight", "n", "freq", "Anzahl", "seen"])
def test_counts_of_steps_are_never_ignored(heading):
    with pytest.raises(InputError, match="how often"):
        read(f"state,action,reward,next_state,{heading}\nA,go,1,win,10\nA,go,0,lose,90")


def test_counts_in_a_table_of_transitions_must_agree_with_it(run):
    line = "solve t.csv --gamma 1 --terminal win --terminal lose"
    run("learn --from - --gamma 1 --method model -o t.csv", "A go 1 win\n" + "A go 0 lose\n" * 3)
    assert run.json(line)["values"]["A"] == approx(0.25)
    Path("t.csv").write_text(Path("t.csv").read_text().replace(",3\n", ",9\n"))
    assert "how often" in run.error(line)


@pytest.mark.parametrize("spelt", ["{}.0", "{},0", "{}.000000000000000000e+00"])
def test_a_numbered_state_is_the_same_with_decimals(run, spelt):
    one, two = spelt.format(1), spelt.format(2)
    text = f"episode;s;a;r;next\n1;0;1;5;{one}\n{one};1;{one};7;{two}"
    assert read(text) == [[("0", "1", 5, "1"), ("1", "1", 7, "2")]]
    Path("t.csv").write_text(f"s;a;next;p;r\n0;1;{one};1;5\n1;1;{two};1;7")
    assert run.json("solve t.csv --gamma 1 --terminal 2")["values"] == {"0": 12, "1": 7, "2": 0}


def test_a_table_of_transitions_that_only_has_decimals_keeps_its_names(run):
    Path("t.csv").write_text("s,a,next,p,r\n0.0,1.0,1.0,1,5\n1.0,1.0,2.0,1,7")
    Path("p.yaml").write_text("gamma: 1\nterminals: ['2.0']\ntransitions: t.csv")
    for line in ("solve t.csv --gamma 1 --terminal 2", "solve p.yaml"):
        assert run.json(line)["values"] == {"0.0": 12, "1.0": 7, "2.0": 0}


def test_amounts_keep_their_spelling():
    assert read("s,r,next\n0.5,1,1.0\n1.0,1,2.0")[0][1] == ("1.0", None, 1, "2.0")
    assert read("s,r,next\n0.5,1,1.0\n1,1,2.0")[0][1] == ("1", None, 1, "2.0")
    assert read("s;r;next\n1;1;1,000")[0] == [("1", None, 1, "1,000")]
    model = model_of("gamma: 1\nterminals: ['2.0']\ntransitions: [['1.0', go, '2.0', 1, 3]]")
    assert mdpsolve.learn(model, method="mc", episodes=[[(1.0, "go", 3, 2.0)]]).values[0] == 3


def test_other_numbers_in_a_log_are_only_noted():
    text = "episode,state,reward,next_state,epsilon\n1,A,1,A,0.9\n1,A,2,z,0.8\n2,A,3,z,0.7"
    assert read(text) == [[("A", None, 1, "A"), ("A", None, 2, "z")], [("A", None, 3, "z")]]


@pytest.mark.parametrize("cells", [("ONWAAR", "WAAR"), ("N", "J"), ("", "x"), ("nie", "tak")])
def test_two_values_may_be_flags_in_any_language(run, cells):
    no, yes = cells
    rows = f"A,go,1,B,{no}\nB,go,1,A,{yes}\nA,go,1,B,{no}"
    with pytest.raises(InputError, match="may end episodes"):
        read(f"s,a,r,next,klaar\n{rows}")
    assert len(read(f"s,a,r,next,ignore klaar\n{rows}")[0]) == 3
    # A table of transitions has no episodes to end.
    Path("t.csv").write_text(f"s,a,r,next,p,group\nA,go,1,B,1,{no}\nB,go,1,A,1,{yes}")
    assert run.json("solve t.csv --gamma 0.5")["values"] == approx({"A": 2, "B": 2})


def test_a_line_with_no_actions_and_no_last_state():
    assert read("A, 0, B, 1") == [[("A", None, 0, "B"), ("B", None, 1, END)]]
