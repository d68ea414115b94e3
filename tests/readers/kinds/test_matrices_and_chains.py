"""Models as exercise sheets give them."""

import numpy as np
import pytest
from conftest import ROOT, model_of
from pytest import approx

import mdpsolve

TWO = "gamma: 0.5\nstates: [a, b]\nmatrices:\n  stay: [[1, 0], [0, 1]]\n  swap: [[0, 1], [1, 0]]\n"


@pytest.mark.parametrize(
    ("rewards", "by_pair"),
    [
        ("3", [3, 3, 3, 3]),
        ("[1, 2]", [1, 1, 2, 2]),
        ("{stay: [1, 2], swap: [3, 4]}", [1, 3, 2, 4]),
        ("{stay: 5, swap: [[0, 6], [7, 0]]}", [5, 6, 5, 7]),
    ],
)
def test_the_forms_of_rewards(rewards, by_pair):
    assert list(model_of(f"{TWO}rewards: {rewards}").reward) == by_pair


def test_the_orchard_satisfies_its_equations():
    result = mdpsolve.solve(mdpsolve.load(ROOT / "problems" / "orchard.yaml"))
    tend = np.array([[0.9, 0.1, 0], [0.6, 0.4, 0], [0, 0.3, 0.7]])
    harvest = np.array([[0.5, 0.5, 0], [0, 0.4, 0.6], [0, 0, 1]])
    U = result.values
    assert np.maximum([3, 1, -2] + 0.9 * tend @ U, [8, 4, 0] + 0.9 * harvest @ U) == approx(U)


def test_rewards_that_are_never_paid_are_noted():
    assert not model_of(TWO + "rewards: [1, 2]").notes
    notes = model_of(TWO + "rewards: {stay: [[1, 9], [0, 1]]}").notes
    assert "'swap', so it pays 0" in notes[0] and "from 'a' to 'b'" in notes[1]


def test_an_empty_row_is_an_action_that_the_state_lacks():
    assert list(model_of(TWO.replace("[1, 0]]", "[]]")).pair_state) == [0, 0, 1]


@pytest.mark.parametrize(
    "chain",
    [
        "[[1/2, 1/2, 0], [0, 0, 1], [0, 0, 0]]\nrewards: [2, 4, 0]",
        "|\n  0,5 0,5 0\n  0 0 1\n  0 0 1\nrewards: {0: 2, 1: {2: 4}}",
        "{0: {0: 0.5, 1: 0.5}, 1: 2}\nrewards: [2, 4, 0]",
        "[[0, 0, 0.5, 1], [0, 1, 0.5, 3], [1, 2, 1, 4]]",
        "[[0, 0, 0.25, 1], [0, 0, 0.25, 1], [0, 1, 0.5, 3], [1, 2, 1, 4]]",
        "[[0, 0, 0.5], [0, 1, 0.5], [1, 2, 1]]\nrewards: {0: 2, 1: 4}",
    ],
)
def test_the_forms_of_a_chain(chain):
    model = model_of(f"gamma: 0.5\nstates: [0, 1, 2]\nterminals: [2]\nchain: {chain}")
    assert model.is_chain and mdpsolve.solve(model).values == approx([4, 4, 0])


def test_four_states_are_a_matrix_and_not_rows():
    model = model_of(f"gamma: 0.5\nchain: {np.roll(np.eye(4, dtype=int), 1, 1).tolist()}")
    assert list(model.successor) == [1, 2, 3, 0]


def test_the_random_walk(run):
    values = run.json("evaluate problems/random-walk.yaml --exact")["values"]
    assert [values[state] for state in "ABCDE"] == ["1/6", "1/3", "1/2", "2/3", "5/6"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TWO.replace("[[1, 0], [0, 1]]", "[[0.9, 0.3], [0.1, 0.7]]"), "transpose"),
        (TWO.replace("[[1, 0], [0, 1]]", "[[0,5, 0,5], [0, 1]]"), "decimal comma"),
        (TWO.replace("[[1, 0], [0, 1]]", "[[1, 0]]"), "1 row, but there are 2 states"),
        (TWO.replace("[[1, 0], [0, 1]]", "[[1, 0], [0, 0]]"), "sum to 0"),
        (TWO + "rewards: [1, 2, 3]", "3 numbers"),
        (TWO + "rewards: [[1, 2], [3, 4]]", "by action or by next state"),
        (TWO + "rewards: {swop: 1}", "did you mean 'swap'"),
        (TWO + "terminals: [b]\nrewards: [0, 1]", "terminals: {b: 1}"),
        ("gamma: 1\nchain: {a: {go: {a: 1}}}", "`transitions`"),
        ("gamma: 1\nchain: [[1, 0], [0, 1]]\nrewards: {0: {1: 5}}", "never leads"),
    ],
)
def test_faults(run, text, message):
    assert message in run.error("vi -", text)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("chain: [[6, 1, 0], [2, 2, 3], [0, 1, 9]]", "as in 6/7"),
        ("chain: [[6, 1, 0], [2, 2, 3], [0, 1, 9]]\nrewards: [1, 2, 3]", "as in 6/7"),
        ("chain: [[6, 1, 0, 0], [2, 2, 3, 1], [0, 1, 9, 4], [1, 1, 1, 1]]", "as in 6/7"),
        ("matrices: {go: [[1, 0], [3, 5]]}", "as in 5/8"),
        ("chain: [[60, 40, 0], [20, 20, 60], [0, 10, 90]]", "write 60%"),
        ("chain: [[0, 1, 60, 5], [0, 0, 40, 5], [1, 2, 100, 0], [2, 2, 100, 0]]", "write 60%"),
    ],
)
def test_counts_and_percentages_are_not_probabilities(run, text, advice):
    assert advice in run.error("solve - --gamma 0.9", text)
