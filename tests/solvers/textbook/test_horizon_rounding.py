"""With a horizon too, a value is proved accurate or refused."""

import numpy as np
import pytest
from conftest import model_of

import mdpsolve

CANCELLING = """
gamma: 1
horizon: 3
start: a
terminals: [T]
transitions: [[a, go, b, 1, 1e15], [b, go, c, 1, -1e15], [c, go, T, 1, 0.01]]
"""
SOLVERS = [mdpsolve.solve, mdpsolve.value_iteration, mdpsolve.policy_iteration, mdpsolve.evaluate]


@pytest.mark.parametrize("solver", SOLVERS)
def test_huge_rewards_that_cancel_are_redone_in_fractions(solver):
    assert solver(model_of(CANCELLING)).values[0] == 0.01


def test_analyse_refuses_them():
    with pytest.raises(mdpsolve.NoAnswer, match="cancel"):
        mdpsolve.analyse(model_of(CANCELLING))


def ring(rewards):
    """Too large for fractions. Each action moves on by one."""
    from scipy.sparse import csr_array

    count, actions = rewards.shape
    onward = csr_array((np.ones(count), np.roll(np.arange(count), -1), np.arange(count + 1)))
    return mdpsolve.Model.from_arrays([onward] * actions, rewards, 1, horizon=4)


def test_a_huge_penalty_that_is_never_paid_does_no_harm():
    model = ring(np.tile([0.1, -1e15], (60_000, 1)))
    for result in (mdpsolve.solve(model), mdpsolve.evaluate(model, "0")):
        assert np.abs(result.values - 0.4).max() <= result.error_bound < 1e-12


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_large_model_whose_rewards_cancel_is_refused(solver):
    with pytest.raises(mdpsolve.NoAnswer, match="could be proved only"):
        solver(ring(np.tile([0.01, 1e15, 0.01, -1e15], 15_000)[:, None]))
