"""Archives of arrays."""

from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import mdpsolve


def test_npz(run):
    np.savez("m.npz", P=[[[0.5, 0.5], [0, 1]]], R=[1, 0], terminals=[1])
    assert run.json("solve m.npz --gamma 1")["values"] == approx({"0": 2, "1": 0})
    assert "--gamma" in run.error("solve m.npz")
    np.savez("m.npz", P=np.array([{}]), R=[1])
    assert "pickle" in run.error("solve m.npz")
    Path("m.npz").write_text("not an archive")
    assert "not a usable" in run.error("solve m.npz")


def test_quantecons_own_names(run):
    Q = [[(0.5, 0.5), (0, 1)], [(0, 1), (0.5, 0.5)]]
    # Puterman's two states, whose values at 0.95 are -60/7 and -20.
    np.savez("m.npz", R=[[5, 10], [-1, -np.inf]], Q=Q, beta=0.95)
    assert run.json("solve m.npz")["values"] == approx({"0": -60 / 7, "1": -20})
    pairs = {"s_indices": [0, 0, 1], "a_indices": [0, 1, 0]}
    np.savez("m.npz", R=[5, 10, -1], Q=[*Q[0], Q[1][0]], beta=0.95, **pairs)
    assert run.json("solve m.npz")["values"] == approx({"0": -60 / 7, "1": -20})


def test_rewards_by_next_state_have_the_shape_of_q(run):
    Q = np.array([[(0, 1), (1, 0)], [(0, 1), (1, 0)]])
    np.savez("m.npz", Q=Q, R=Q * np.array([[1, 2], [3, 4]])[:, :, None], beta=0)
    assert list(mdpsolve.load("m.npz").reward) == [1, 2, 3, 4]


RING = {"P": [np.roll(np.eye(3), 1, axis=1)], "R": [1, 10, 100], "gamma": 0.5}


@pytest.mark.parametrize("names", [["1", "2", "3"], [1, 2, 3], [b"1", b"2", b"3"]])
def test_the_option_takes_a_name(run, names):
    np.savez("m.npz", **RING, states=names)
    assert run.json("solve m.npz --terminal 2")["values"] == approx({"1": 1, "2": 0, "3": 100.5})
    assert list(mdpsolve.load("m.npz", terminals=[2]).terminal) == [False, False, True]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"terminal": [1]}, "did you mean 'terminals'"),
        ({"is_done": [0, 1, 0]}, "'is_done'"),
        ({"r": [1, 2, 3]}, "'r'"),
        ({"beta": 0.9}, "second discount"),
        ({"terminals": [True, False]}, "mask"),
        ({"terminals": [1], "initial_values": [0, 5, 0]}, "would be lost"),
    ],
)
def test_arrays_that_could_change_the_answer(run, arrays, message):
    np.savez("m.npz", **RING, **arrays)
    assert message in run.error("solve m.npz")
