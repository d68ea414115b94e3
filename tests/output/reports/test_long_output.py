"""A screen gets a few hundred lines and says what it leaves out. A file gets everything."""

import re
from pathlib import Path

import pytest

ROWS = ["." * 30] * 29
FIELD = "gamma: 0.9\ngrid:\n  step_reward: -1\n  slip: 0.2\n  map: |\n" + "".join(
    f"    {row}\n" for row in ["S" + "." * 28 + "T", *ROWS]
)
# Each action stays put and pays its own number, so 999 is best and worth 999/(1 - 1/2).
MANY_ACTIONS = """
gamma: 0.5
rules: {state: {x: 0..0}, action: {a: 0..999}, steps: [{reward: a}]}
"""


@pytest.mark.parametrize(
    "line",
    [
        "explain -",
        "explain - --policy uniform",
        "explain - --round 1",
        "belief -" + " down" * 20,
        "sweep-r - --at -1,-2,-3,-4,-5,-6",
    ],
)
def test_a_large_grid_takes_a_few_screens(run, line):
    text = run(line, FIELD).stdout
    assert text.count("\n") < 1_000
    assert re.search(r"-o\s+FILE|--format csv", text)


def test_a_file_and_a_key_get_every_state(run):
    run("explain - --round 1 -o round.txt", FIELD)
    assert Path("round.txt").read_text("utf-8").count("\nIn (") == 899
    assert run("explain - --round 1 --format markdown", FIELD).stdout.count("In (") == 899


def test_of_many_actions_the_best_are_explained(run):
    text = run("explain - --state 0", MANY_ACTIONS).stdout
    assert "= 1998, by 999" in text and "Not shown: 600 worse actions" in text
    assert " 600:" in text and " 599:" not in text


def test_the_last_belief_is_always_shown(run):
    text = run("belief problems/tiger.yaml" + " listen" * 200).stdout
    assert "b_0:" in text and "b_200:" in text and "b_1:" not in text


def test_of_many_answers_the_wrong_ones_come_first(run):
    # Each state stays put and pays 1, so it is worth 2.
    problem = "gamma: 0.5\nrules: {state: {x: 1..500}, steps: [{reward: 1}]}"
    Path("mine.txt").write_text("".join(f"V({x}) = {2 + (x == 500)}\n" for x in range(1, 501)))
    text = run("check - mine.txt", problem, status=1).stdout
    assert re.search(r"─\n500 +3 +2 +✗", text) and text.count("✓") == 39


def test_of_many_points_those_that_change_the_policy_are_shown(run):
    rows = "[[A, safe, T, 1, 0.3005], [A, bet, T, 1, r]]"
    problem = f"gamma: 1\nparameters: {{r: 0}}\nterminals: [T]\ntransitions: {rows}"
    text = run("sweep-r - --from 0 --to 1 --step 0.001", problem).stdout
    assert re.findall(r"(?m)^ *([0-9.]+) ", text) == ["0", "0.301", "1"]
