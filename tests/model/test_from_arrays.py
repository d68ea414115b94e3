"""Models from other programs' arrays."""

import pickle

import numpy as np
import pytest
from conftest import ROOT, model_of
from mdptoolbox import example, mdp
from pytest import approx
from quantecon.markov import DiscreteDP, random_discrete_dp
from scipy import sparse

import mdpsolve
from mdpsolve import InputError, Model


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["forest", "sparse forest", "small", "random"])
def test_against_pymdptoolbox(name):
    np.random.seed(0)
    P, R = (
        example.forest(S=8)
        if "forest" in name
        else example.small()
        if name == "small"
        else example.rand(6, 3)
    )
    theirs = mdp.PolicyIteration(P, R, 0.9)
    theirs.run()
    ours = mdpsolve.solve(
        Model.from_arrays([sparse.csr_matrix(p) for p in P] if "sparse" in name else P, R, 0.9)
    )
    assert ours.values == approx(theirs.V) and tuple(ours.policy) == theirs.policy


def test_against_quantecon():
    # Puterman's two states, QuantEcon's own example, where -inf marks a missing action.
    R, Q = (
        np.array([[5, 10], [-1, -np.inf]]),
        np.array([[(0.5, 0.5), (0, 1)], [(0, 1), (0.5, 0.5)]]),
    )
    ours = mdpsolve.solve(Model.from_arrays(Q.transpose(1, 0, 2), R, 0.95))
    assert ours.values == approx(DiscreteDP(R, Q, 0.95).solve().v)
    theirs = random_discrete_dp(30, 4, 0.9, k=5, sparse=True, random_state=0)
    model = Model.from_arrays(
        theirs.Q, theirs.R, 0.9, s_indices=theirs.s_indices, a_indices=theirs.a_indices
    )
    assert mdpsolve.policy_iteration(model).values == approx(theirs.solve().v)


def test_reward_shapes_with_as_many_states_as_actions():
    P = np.array([np.eye(2), [[0, 1], [1, 0]]])
    square, cube = np.array([[1.0, 2], [3, 4]]), np.arange(8.0).reshape(2, 2, 2)
    assert list(Model.from_arrays(P, [1, 2], 0).reward) == [1, 1, 2, 2]
    assert list(Model.from_arrays(P, square, 0).reward) == [1, 2, 3, 4]
    for R in (cube, [sparse.csr_matrix(each) for each in cube]):
        assert list(Model.from_arrays(P, R, 0).reward) == [
            cube[0, 0, 0],
            cube[1, 0, 1],
            cube[0, 1, 1],
            cube[1, 1, 0],
        ]


@pytest.mark.parametrize(
    ("P", "R", "message"),
    [
        (np.ones((2, 3, 3)) / 3, np.zeros((2, 3)), "transpose"),
        (np.ones((3, 2, 3)) / 3, np.zeros(3), "QuantEcon"),
        (np.ones((1, 2, 2)), np.zeros(2), "sum to 2"),
        ([[[2, -1], [0, 1]]], np.zeros(2), "between 0 and 1"),
        ([np.eye(2)], [np.nan, 0], "finite"),
    ],
)
def test_bad_arrays(P, R, message):
    with pytest.raises(InputError, match=message):
        Model.from_arrays(P, R, 0.9)


def test_a_result_can_cross_to_another_process():
    model = mdpsolve.load(ROOT / "problems" / "grid4x4.yaml")
    result = pickle.loads(pickle.dumps(mdpsolve.solve(model)))
    assert result.values[result.model.find_state((0, 0))] == approx(0.9**5)
    assert result.optimal_actions("0,0") == ["down", "right"] and result.q.max() == 1
    with pytest.raises(InputError, match="whole"):
        mdpsolve.value_iteration(model, iterations=2.5)


SWAP = np.array([np.eye(2), np.eye(2)[::-1]])


def test_an_object_array_of_dense_matrices():
    P, R = np.empty(2, object), np.empty(2, object)
    P[0], P[1] = SWAP
    R[0], R[1] = [[0, 0], [0, 1]], [[0, 0], [1, 0]]
    assert mdpsolve.solve(Model.from_arrays(P, R, 0.5)).values == approx([1, 2])


def test_a_mask_is_never_dropped():
    with pytest.raises(InputError, match="masked"):
        Model.from_arrays(SWAP, np.ma.masked_equal([[0, 9], [1, 1]], 9), 0.5)
    with pytest.raises(InputError, match="masked"):
        Model.from_arrays([np.ma.masked_equal(P, 0) for P in SWAP], [0, 1], 0.5)
    assert Model.from_arrays(SWAP, np.ma.array([0, 1]), 0.5).pair_count == 4


@pytest.mark.parametrize("terminals", [[1], {1}, 1, ["1"], [False, True]])
def test_ways_to_give_a_terminal(terminals):
    model = Model.from_arrays(SWAP, [1, 0], 0.5, terminals=terminals)
    assert list(model.terminal) == [False, True] and "those of 1" in model.notes[0]


def test_a_terminals_reward_is_refused_and_its_value_taken():
    P = [[[0, 1], [0, 1]]]
    with pytest.raises(InputError, match="never be paid"):
        Model.from_arrays([np.eye(3)[[1, 2, 2]]], [1, 8, 0], 0.5, terminals=[1, 2])
    assert "never paid" in Model.from_arrays(P, [1, 8], 0.5, terminals=[1]).notes[0]
    model = Model.from_arrays(P, [1, 0], 0.5, terminals={1: 8})
    assert mdpsolve.solve(model).values == approx([5, 8])
    with pytest.raises(InputError, match="mask"):
        Model.from_arrays(P, [1, 0], 0.5, terminals=[0, 1])


def test_a_whole_number_is_a_position():
    model = model_of("gamma: 0.5\ntransitions: {1: {go: 2}, 2: {go: 1}}")
    assert (model.find_state("1"), model.find_state(1), model.find_state(np.int32(0))) == (0, 1, 0)
    with pytest.raises(InputError, match="position 2"):
        model.find_state(2)


@pytest.mark.parametrize("actions", [2, 3])
def test_matlabs_order_gets_its_own_advice(actions):
    P = np.stack([[[1, 0, 0], [0.5, 0.5, 0], [0.2, 0, 0.8]]] * actions, axis=2)
    with pytest.raises(InputError, match=r"MATLAB.*P\.transpose\(2, 0, 1\)"):
        Model.from_arrays(P, [1, 0, 0], 0.5)
    assert mdpsolve.solve(Model.from_arrays(P.transpose(2, 0, 1), [1, 0, 0], 0.5)).values[
        0
    ] == pytest.approx(2)
    with pytest.raises(InputError, match=r"MATLAB.*R\.transpose\(2, 0, 1\)"):
        Model.from_arrays(P.transpose(2, 0, 1)[:2], np.ones((3, 3, 2)), 0.5)
