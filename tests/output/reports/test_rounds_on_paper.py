"""`explain --round`."""

import csv

import pytest

RACING = """gamma: 0.5
terminals: [hot]
transitions:
  cool: {slow: cool, fast: {cool: 0.5, warm: 0.5}}
  warm: {slow: {cool: 0.5, warm: 0.5}, fast: hot}
rewards: {cool: {slow: 1, fast: 2}, warm: {slow: 1, fast: -10}}
"""


def test_the_racing_cars_rounds(run):
    first = run.json("explain - --round 1 --policy slow --exact", RACING)
    assert first["system"][1] == {
        "state": "warm",
        "constant": "1",
        "coefficients": {"cool": "1/4", "warm": "1/4"},
    }
    assert first["q"] == {"cool": {"slow": "2", "fast": "3"}, "warm": {"slow": "2", "fast": "-10"}}
    assert (first["improved"], first["changed"]) == ({"cool": "fast", "warm": "slow"}, ["cool"])
    second = run("explain - --round 2 --policy slow", RACING).stdout
    for line in (
        "U(cool) = 3.5",
        "slow: 1·(1 + 0.5·3.5) = 2.75",
        "keeps fast",
        "policy is optimal",
    ):
        assert line in second
    assert "ends with round 2" in run.error("explain - --round 3 --policy slow", RACING)


def test_one_states_comparison_as_records(run):
    printed = run("explain - --round 1 --state cool --format csv", RACING).stdout
    assert list(csv.reader(printed.splitlines()))[1:] == [
        ["cool", "slow", "2.0", "slow", "2.0", "false", "fast"],
        ["cool", "slow", "2.0", "fast", "3.0", "true", "fast"],
    ]


@pytest.mark.parametrize("format", ["table", "markdown", "latex"])
def test_a_grids_round_has_its_policies_as_boards(run, format):
    printed = run(f"explain problems/grid4x3.yaml --round 1 --policy up --format {format}").stdout
    assert "Round 1: policy" in printed and "Round 2: policy" in printed
    assert "right in (3,3)" in " ".join(printed.split())


def test_a_policy_that_is_stuck_is_not_called_optimal(run):
    # Leaving pays -1. Waiting for ever pays 0, but one step of it ties with leaving.
    problem = "gamma: 1\nterminals: [T]\ntransitions: [[A, leave, T, 1, -1], [A, wait, A, 1, 0]]"
    assert "not optimal" in run("explain - --round 1", problem).stdout
    second = run.json("explain - --round 2", problem)
    assert second["values"]["A"] == 0 and "another policy" in second["notes"][0]


def test_a_round_takes_no_sweeps(run):
    assert "no -k" in run.error("explain - --round 1 -k 2", RACING)
