"""Rows, nested mappings and terminals."""

import pytest
from conftest import model_of
from pytest import approx

ROWS = "gamma: 0.9\nterminals: [B]\ntransitions:\n"
NESTED = ROWS + "  A: {go: {A: 0.5, B: 0.5}}\nrewards:\n"


@pytest.mark.parametrize(
    "rewards", ["  A: 3", "  A: {go: 3}", "  A: {go: {A: 2, B: 4}}", "  A: {go: {B: 6}}"]
)
def test_nested_rewards(run, rewards):
    assert run.json("vi -", NESTED + rewards)["values"]["A"] == approx(3 / (1 - 0.45))


def test_nearly_whole_probabilities_are_rescaled(run):
    text = ROWS + "  - [A, go, A, 0.333333, 3]\n  - [A, go, B, 0.666666, 3]\n"
    assert run.json("vi - --exact", text)["values"]["A"] == "30/7"


def test_states_come_in_the_order_of_their_own_rows():
    model = model_of(ROWS + "  1: {go: {B: 0.5, 3: 0.5}}\n  2: {go: 1}\n  3: {go: 2}")
    assert list(model.states) == ["1", "2", "3", "B"]


@pytest.mark.parametrize("terminals", ["{win: 1, lose: -1}", "[win: 1, lose: -1]"])
def test_terminals_with_values_of_their_own(run, terminals):
    text = f"gamma: 0.9\nterminals: {terminals}\nrewards: -0.04\ntransitions:\n"
    result = run.json("vi - --exact", text + "  A: {go: {win: 0.8, lose: 0.2}}")
    assert result["values"] == {"A": "1/2", "win": "1", "lose": "-1"}  # -0.04 + 0.9 * 0.6
    assert result["policy"]["win"] == "exit"


@pytest.mark.parametrize(
    "row",
    ["[B, exit, C, 1, 10]", "[B, exit, C, 1, 10]\n  - [B, go, A, 1, 0]"],
)
def test_an_exit_reward_is_refused(run, row):
    text = ROWS.replace("[B]", "[B, C]") + f"  - [A, go, B, 1, 0]\n  - {row}"
    error = run.error("vi -", text)
    assert ":5:" in error and "terminals: {B: 10}" in error
    assert run.json("vi -", text.replace("10", "0"))["values"]["A"] == 0


def test_rows_that_leave_a_terminal_are_noted():
    model = model_of(ROWS + "  - [A, go, B, 1, 1]\n  - [B, go, A, 1, 5]\n  - [B, stay, B, 1, 5]")
    assert model.pair_count == 1
    assert "those of B. Their rewards are never paid" in model.notes[0]
    staying = ROWS + "  - [A, go, B, 1, 1]\n  - [B, stay, B, 1, 5]"
    assert "never paid" in model_of(staying).notes[0]
    assert not model_of(staying.replace("5", "0")).notes


def test_initial_values(run):
    text = ROWS + "  A: {go: C}\n  C: {go: B}\ninitial_values: {default: 4, A: 1, B: 0}"
    assert list(model_of(text).initial_values) == [1, 4, 0]
    assert "'B' would be lost" in run.error("vi -", text.replace("B: 0", "B: 2"))


def test_a_reward_of_0_at_a_terminal_is_fine(run):
    assert run.json("vi -", NESTED + "  A: 1.1\n  B: 0")["values"]["A"] == approx(2)


@pytest.mark.parametrize("rows", ["  A: {A: 0.9, B: 0.1}", "  - [A, B, 1, 0]", "  - [A, B, 1]"])
def test_a_transition_with_no_action_points_to_chain(run, rows):
    assert "`chain`" in run.error("vi -", ROWS + rows)
