"""Problem files as people write them, and the messages for those that cannot be read."""

import random
import re
from fractions import Fraction
from pathlib import Path

import fuzzing
import pytest
from conftest import WORLD, model_of
from pytest import approx

from mdpsolve import InputError, limits, load
from mdpsolve.readers.expressions.context import number

ROWS = "gamma: 0.9\nterminals: [B]\ntransitions:\n"
NESTED = ROWS + "  A: {go: {A: 0.5, B: 0.5}}\nrewards:\n"
BOMB = "a: &a [x, x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{new}: &{new} [{', '.join([f'*{old}'] * 10)}]\n"
    for old, new in zip("abcdefgh", "bcdefghi", strict=True)
)


@pytest.mark.parametrize(
    "text",
    [
        "0.8",
        ".8",
        "+0.80",
        "8e-1",
        "4/5",
        "80%",
        "80 %",
        "0,8",
        "1 − 0,2",
        "2**2/5",
        "(1 + p)/2",
        "min(1, 4/5)",
        "0.8 if p < 1 else 1/0",
    ],
)
def test_spellings_of_a_number(text):
    assert number(text, {"p": Fraction(3, 5)}) == Fraction(4, 5)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-2**2", -4),
        ("2**-1", 0.5),
        ("7 % 3", 1),
        ("-7 // 2", -4),
        ("2**3**2", 512),
        ("1 < 2 < 2", 0),
        ("4**0.5", 2),
        ("0,792", Fraction(99, 125)),
    ],
)
def test_arithmetic(text, value):
    assert number(text) == value


@pytest.mark.parametrize(
    "text",
    [
        "1,000",
        "inf",
        ".nan",
        "1e999999999",
        "9**9**9",
        "1/0",
        "1_000",
        "2^3",
        "len('a')",
        "__import__('os')",
        "(" * 99 + "1" + ")" * 99,
        "1+" * 600 + "1",
        "min(1, 0,5)",
        "",
    ],
)
def test_refused_numbers(text):
    with pytest.raises(InputError):
        number(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_encodings(tmp_path, encoding, newline):
    (tmp_path / "p.yaml").write_text(
        ROWS + "  - [Città, Giù, B, 1, 1]\n", encoding, newline=newline
    )
    assert list(load(tmp_path / "p.yaml").actions) == ["Giù"]


@pytest.mark.parametrize(
    "text",
    [
        re.sub(r"(?<=[.#S]) ", "\t", WORLD).replace("+1", "1"),
        WORLD.replace(". . . +1", ".;.;.;1")
        .replace(". # . -1", ".;#;.;−1")
        .replace("S . . .", "S;.;.;."),
        WORLD.replace(". . . +1", "., ., ., 1")
        .replace(". # . -1", "., #, ., -1\n")
        .replace("S . . .", "s, ., ., ."),
        WORLD.replace("gamma", "Gamma").replace("-0.04", "−0,04").replace("0.2", "20%"),
        WORLD.replace("  ", "\xa0\xa0"),
        'gamma: 1\ngrid: {map: ["...G", ".#.P", "S..."], slip: 0.2, step_reward: -0.04,\n'
        "  cells: {G: &end {terminal: yes, reward: 1}, P: {<<: *end, reward: -1}}}",
        "gamma: 1\nparameters: {n: 4}\ngrid:\n  columns: n\n  rows: 3\n  walls: [(2,2)]\n  slip: "
        "0.2\n  step_reward: -0.04\n"
        "  terminals: [{at: (4,3), reward: 1}, {at: [n, 2], reward: -1}]",
    ],
)
def test_ways_to_write_the_4x3_world(run, text):
    assert run.json("vi -", text)["values"]["(1,1)"] == approx(0.7453, abs=1e-4)


@pytest.mark.parametrize(
    ("coordinates", "name"), [("xy", "(1,1)"), ("xy0", "(0,0)"), ("rc", "(2,0)"), ("index", "8")]
)
def test_coordinates(coordinates, name):
    model = model_of(WORLD, coordinates=coordinates)
    assert model.states[model.start.argmax()] == name and model.find_state(name.strip("()")) == 7


def outcomes(model, state, action):
    pair = model.find_pair(model.find_state(state), model.find_action(action))
    return [
        (model.successor_name(model.successor[o]), model.probability[o], model.outcome_reward[o])
        for o in model.outcomes(pair)
    ]


def test_slips_are_relative_to_the_move():
    model = model_of(
        "gamma: 1\ngrid: {columns: 3, rows: 3, slip: {forward: .4, left: .3, right: .15, back: "
        ".1, stay: .05}}"
    )
    assert [each[:2] for each in outcomes(model, "2,2", "right")] == [
        ("(3,2)", 0.4),
        ("(2,3)", 0.3),
        ("(2,1)", 0.15),
        ("(1,2)", 0.1),
        ("(2,2)", 0.05),
    ]


def test_a_policy_mapping_on_the_command_line(run):
    result = run.json(
        "evaluate problems/recycling-robot.yaml --policy '{high: wait, default: recharge}'"
    )
    assert result["values"] == approx({"high": 10, "low": 9})


def test_settings_from_python():
    model = model_of(WORLD, slip={"forward": 2 / 3, "stay": 1 / 3}, start=(3, 1)).as_fractions()
    assert [each[1] for each in outcomes(model, "1,1", "up")] == [Fraction(2, 3), Fraction(1, 3)]
    assert model.states[model.start.argmax()] == "(3,1)"


def test_special_cells():
    text = (
        "gamma: 0.5\ngrid:\n  map: |\n    S M C J\n    . . # T\n  step_reward: -1\n  actions: "
        "[up, right, stay]\n"
    )
    text += "  cells: {M: {reward: -5}, C: {send: S, reward: -9}, J: {jump: [1, 1], reward: 7}}\n"
    entering, leaving = model_of(text), model_of(text, reward_on="leaving", bump_reward=-2)
    assert (
        outcomes(entering, "1,2", "right") == outcomes(entering, "2,2", "up") == [("(2,2)", 1, -5)]
    )
    assert (
        outcomes(entering, "2,2", "right")
        == outcomes(leaving, "2,2", "right")
        == [("(1,2)", 1, -9)]
    )
    assert outcomes(entering, "4,2", "up") == outcomes(leaving, "4,2", "stay") == [("(1,1)", 1, 7)]
    assert outcomes(leaving, "2,2", "stay") == [("(2,2)", 1, -5)]
    assert outcomes(leaving, "2,1", "right") == [("(2,1)", 1, -2)]
    assert outcomes(leaving, "4,1", "exit") == [("(end)", 1, 0)]


def test_wind_stops_at_a_wall():
    model = model_of("gamma: 1\ngrid: {columns: 2, rows: 4, walls: [[2, 3]], wind: [3, 1]}")
    landings = [
        outcomes(model, *each)[0][0]
        for each in [("1,1", "right"), ("1,1", "down"), ("2,1", "down"), ("1,3", "up")]
    ]
    assert landings == ["(2,2)", "(1,3)", "(2,1)", "(1,4)"]


def test_names_stay_text():
    model = model_of(
        "gamma: 0.5\nterminals: [null]\ntransitions: [[on, no, 01, 1, 1], [01, y, 1:30, 1, 1], "
        "[1:30, y, null, 1, 1]]"
    )
    assert list(model.states) == ["on", "01", "1:30", "null"]


@pytest.mark.parametrize(
    "rewards", ["  A: 3", "  A: {go: 3}", "  A: {go: {A: 2, B: 4}}", "  A: {go: {B: 6}}"]
)
def test_nested_rewards(run, rewards):
    assert run.json("vi -", NESTED + rewards)["values"]["A"] == approx(3 / (1 - 0.45))


def test_nearly_whole_probabilities_are_rescaled(run):
    text = ROWS + "  - [A, go, A, 0.333333, 3]\n  - [A, go, B, 0.666666, 3]\n"
    assert run.json("vi - --exact", text)["values"]["A"] == "30/7"


FAULTS = [
    (WORLD.replace("step_reward", "step_rewrd"), ":7:3:", "did you mean 'step_reward'"),
    (WORLD + "gamma: 0.9\n", ":9:1:", "repeated"),
    (WORLD.replace("gamma: 1\n", ""), ":1:1:", "gamma"),
    (WORLD.replace("gamma: 1", "gamma: 90"), ":1:8:", "0.9"),
    (WORLD.replace("gamma: 1", "discount: 1"), ":1:1:", "gamma"),
    (WORLD.replace("  slip", "slip"), ":8:1:", "belongs under `grid`"),
    (WORLD.replace("# . -1", "# -1"), ":5:5:", "3 cells"),
    (WORLD.replace("#", "W"), ":5:7:", "`cells`"),
    (WORLD.replace("S .", "S 0"), ":6:7:", "+0"),
    (WORLD.replace("map: |", "map:"), ":3:3:", "map: |"),
    (WORLD.replace("map: |", "map:").replace("#", "."), ":4:5:", "map: |"),
    (WORLD.replace("map: |", "map: >"), ":3:8:", "map: |"),
    (WORLD.replace("0.2", "{forward: 0,8, left: 0,2}"), ":8:19:", "decimal comma"),
    (WORLD.replace("0.2", "{forward: 0.8, left: 0.1}"), ":8:9:", "sum to 0.9"),
    (WORLD.replace("-0.04", "-1,000"), ":7:16:", "thousand"),
    (WORLD + "start: 2,2\n", ":9:8:", "wall"),
    (WORLD + "policies: {p: upp}\n", ":9:15:", "did you mean 'up'"),
    ("gamma: 1\ngambler:\n\tgoal: 10\n", ":3:1:", "tab"),
    ("gamma: 1\ngambler: {goal: 2.5, p_heads: 0.4}", ":2:17:", "whole number"),
    ("gamma: !!python/name:os.system ''\ngambler: {}", ":1:8:", "tag"),
    (ROWS + "  - [A, go, B, 0,8, 1]\n", ":4:16:", "decimal comma"),
    (ROWS + "  - [A, go, B, 1, 1,000]\n", ":4:19:", "1.000 or 1000"),
    (ROWS + "  A: {go: {B:1}}\n", ":4:12:", "space after the colon"),
    (WORLD.replace("-0.04", "- 0.04"), ":7:", "after the minus"),
    (ROWS + "  - [A, go, B, 1]\n", ":4:5:", "4 items"),
    (ROWS + "  - [A, go, B, 1, 1\n  - [A, no, B, 1, 1]\n", ":4:5:", "close the bracket"),
    (ROWS + "  - [A, go, B, -0.2, 1]\n  - [A, go, A, 1.2, 1]\n", ":4:16:", "between 0 and 1"),
    (ROWS + "  - [A, go, B, 0.33, 1]\n" * 3, ":4:16:", "1/3"),
    (ROWS + "  - [A, go, B, 0.5, 1]\n  - [A, Go, B, 0.5, 1]\n", ":4:16:", "two ways"),
    (ROWS + "  - [A, go, b, 1, 1]\n", ":2:13:", "did you mean 'b'"),
    (ROWS + "  - [Attic, go, Atic, 1, 1]\n", ":4:17:", "did you mean 'Attic'"),
    (ROWS + "  - [A, go, B, 1, -.inf]\n", ":4:19:", "finite"),
    (ROWS + "  - [A, goo, B, 1, 1]\nactions: [go]\n", ":4:9:", "did you mean 'go'"),
    (NESTED + "  B: 10\n", ":6:6:", "terminals: {B: 10}"),
    (NESTED + "  A: {goo: 1}\n", ":6:7:", "never be paid"),
    ("", ":", "empty"),
    ("gamma: 1\ngrid: {columns: 1e6, rows: 1e6}", ":2:17:", "limit"),
    ("gamma: 1\ngambler: {goal: 1e6, p_heads: 0.4}", ":2:17:", "limit"),
    ("gamma: " + "[" * 100_000, ":1:", "limit"),
    (BOMB, ":6:", "limit"),
]


@pytest.mark.parametrize(("text", "place", "message"), FAULTS, ids=range(len(FAULTS)))
def test_faults_name_their_place_and_cause(run, text, place, message):
    Path("p.yaml").write_text(text, "utf-8")
    error = run.error("vi p.yaml")
    assert error.startswith("p.yaml" + place) and message in error


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("vi problems/grid4x.yaml", "did you mean"),
        ("vi problems", "cannot read"),
        ("vi problems/grid4x3.yaml --set stepreward=1", "step_reward"),
        ("vi problems/grid4x3.yaml --set gamma", "NAME=VALUE"),
        ("vi problems/gambler.yaml -r 1", "p_heads"),
        ("vi problems/grid4x3.yaml --show 3-1", "--show"),
        ("vi problems/gambler.yaml --set goal=1000 --exact", "limit"),
        ("vi problems/grid4x3.yaml --exact -k 100000", "limit"),
        ("evaluate problems/grid4x3.yaml --policy up=0.7,left=0.2", "0.9"),
        ("evaluate problems/recycling-robot.yaml --policy recharge", "'high' has no action"),
        ("vi problems/grid4x3.yaml --gamma 1 --set gamma=0", "twice"),
        ("sweep-r problems/gambler.yaml --param goal --from 4 --to 8", "--step 1"),
        ("vi problems/tiger.yaml", "--fully-observed"),
    ],
)
def test_bad_options(run, line, message):
    assert message in run.error(line)


def test_a_file_past_the_limit_is_refused(run, monkeypatch):
    monkeypatch.setattr(limits, "YAML_BYTES", 50)
    assert "limit of 50 bytes" in run.error("vi problems/grid4x3.yaml")


@pytest.mark.parametrize(
    "policy",
    [
        "> > > T\n^ # ^ T\n^ < < <\n",
        "My policy\n→→→+\n↑#↑-\n↑←←←\n",
        "R R R +1\nU # U -1\nU L L L\n",
        "default: left\n(1,3): right\n2,3: right\n[3, 3]: right\n(1,2): up\n(3,2): {up: "
        "100%}\n(1,1): up\n",
    ],
)
def test_policy_files(run, policy):
    Path("policy.txt").write_text(policy, "utf-8")
    result = run.json("evaluate problems/grid4x3.yaml --policy policy.txt")
    assert result["values"]["(4,1)"] == approx(0.4279, abs=1e-4)


@pytest.mark.parametrize("options", ["problems/gambler.yaml", "problems/grid4x3.yaml --horizon 6"])
def test_a_result_is_a_policy_file(run, options):
    run(f"vi {options} -o result.json")
    assert run.json(f"evaluate {options} --policy result.json")["values"] == approx(
        run.json(f"vi {options}")["values"]
    )


@pytest.mark.parametrize("target", fuzzing.TARGETS)
def test_damaged_input_never_crashes(target):
    rng, (read, samples) = random.Random(target), fuzzing.TARGETS[target]
    for sample in samples:
        read(sample.encode())
    for _ in range(400):
        data = fuzzing.damaged(rng, samples)
        assert fuzzing.finding(target, data) in (None, "slow"), data
