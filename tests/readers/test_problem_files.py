"""The messages for problem files and options that cannot be read."""

import random
from pathlib import Path

import fuzzing
import numpy as np
import pytest
from conftest import WORLD

from mdpsolve import limits

ROWS = "gamma: 0.9\nterminals: [B]\ntransitions:\n"
NESTED = ROWS + "  A: {go: {A: 0.5, B: 0.5}}\nrewards:\n"
BOMB = "a: &a [x, x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{new}: &{new} [{', '.join([f'*{old}'] * 10)}]\n"
    for old, new in zip("abcdefgh", "bcdefghi", strict=True)
)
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
        ("sweep-r problems/gambler.yaml --param goal --from 4 --to 8", "--step"),
        ("vi problems/tiger.yaml", "--fully-observed"),
    ],
)
def test_bad_options(run, line, message):
    assert message in run.error(line)


def test_a_file_past_the_limit_is_refused(run, monkeypatch):
    monkeypatch.setattr(limits, "YAML_BYTES", 50)
    assert "limit of 50 bytes" in run.error("vi problems/grid4x3.yaml")


@pytest.mark.parametrize("target", fuzzing.TARGETS)
def test_damaged_input_never_crashes(target):
    rng, (read, samples) = random.Random(target), fuzzing.TARGETS[target]
    for sample in samples:
        read(sample.encode())
    for _ in range(400):
        data = fuzzing.damaged(rng, samples)
        assert fuzzing.finding(target, data) in (None, "slow"), data


@pytest.mark.parametrize(
    "line",
    [
        "solve rows.yaml",
        "solve matrix.yaml",
        "solve t.csv --terminal a=1",
        "solve m.npz --terminal 0",
    ],
)
def test_a_problem_of_terminals_alone_is_refused(run, line):
    Path("rows.yaml").write_text("terminals: [a, b]\ntransitions: [[a, x, b, 1, 0]]")
    Path("matrix.yaml").write_text("terminals: {0: 1, 1: 2}\nchain: [[1, 0], [0, 1]]")
    Path("t.csv").write_text("s,a,next,p,r\na,x,a,1,0")
    np.savez("m.npz", P=[[[1]]], R=[0])
    assert "every state is a terminal" in run.error(f"{line} --gamma 0.9")


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("gamma:0.5\ngrid: {map: S T}", 1),
        ("# A corridor\ngamma:0.5  # half\n\n# The map\ngrid: {map: S T}", 2),
        ("grid: {map: S T}\ngamma:0.5\nname: corridor", 2),
        ("grid: {map: S T}\ngamma:0.5", 2),
        ("gamma: 0.5\ngrid:\n  slip:0.2\n  map: S T", 3),
        ("gamma: 0.5\ngrid:\n  map:|\n    S T\n  slip: 0.2", 3),
    ],
)
def test_a_colon_with_no_space_is_told_on_its_own_line(run, text, line):
    error = run.error("vi -", text)
    assert error.startswith(f"<stdin>:{line}:") and "space after the colon" in error
