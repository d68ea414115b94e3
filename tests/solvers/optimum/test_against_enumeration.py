"""The solvers against every policy of random small MDPs. `--problems N` runs more of them."""

import math
import random
from fractions import Fraction

import numpy as np
import oracle
import pytest
from conftest import by_name, model_of
from enumeration import faults

import mdpsolve


def test_each_method_of_solve(seeds, method):
    assert faults({method: mdpsolve.solve}, seeds) == []


def test_ties_are_the_actions_with_the_best_q(seeds):
    for seed in seeds:
        problem, gamma = oracle.random_problem(random.Random(seed), extreme=False)
        truth = oracle.optimum(problem, gamma)
        if truth is None or gamma > 0.9 and gamma < 1:
            continue
        result = mdpsolve.solve(model_of(oracle.as_yaml(problem, gamma)))
        for state, actions in problem.items():
            if abs(truth[state]) < math.inf:
                q = {
                    a: sum(p * (r + gamma * truth[t]) for t, p, r in rows)
                    for a, rows in actions.items()
                }
                assert result.optimal_actions(state) == [a for a in q if q[a] == truth[state]], seed


def test_evaluate(seeds):
    for seed in seeds:
        rng = random.Random(seed)
        problem, gamma = oracle.random_problem(rng)
        mixed = {
            s: {"mix": [(t, p / len(actions), r) for rows in actions.values() for t, p, r in rows]}
            if actions
            else {}
            for s, actions in problem.items()
        }
        truth = oracle.optimum(mixed, gamma)
        model = model_of(oracle.as_yaml(problem, gamma))
        if truth is None:
            with pytest.raises(mdpsolve.NoAnswer):
                mdpsolve.evaluate(model)
            continue
        result = mdpsolve.evaluate(model)
        for state, value in by_name(result).items():
            assert (
                value == truth[state] or abs(Fraction(value) - truth[state]) <= result.error_bound
            ), seed
            assert value == pytest.approx(truth[state], rel=1e-6, abs=1e-6 * model.reward_scale)


def test_values_of_exactly_0_keep_their_ties(method):
    """Few steps cost, so many states can end for nothing, and in several ways."""
    states, actions = 240, 3
    for seed in range(3):
        rng = np.random.default_rng(seed)
        block = np.arange(states)[:, None] // 20 * 20
        P = np.zeros((actions, states, states + 2))
        for chance in (0.5, 0.3, 0.2):
            for action in range(actions):
                targets = block + rng.integers(22, size=(states, 1))
                P[action, np.arange(states), targets[:, 0]] += chance
        R = -1.0 * (rng.random((states, actions)) < 0.3)
        truth = np.zeros(states + 2)
        for _ in range(5_000):  # from 0, sweeps keep every true 0 exact
            q = R + (P @ truth).T
            truth[:states] = q.max(axis=1)
        padded = np.pad(P, ((0, 0), (0, 2), (0, 0))), np.pad(R, ((0, 2), (0, 0)))
        result = mdpsolve.solve(mdpsolve.Model.from_arrays(*padded, 1, terminals=[240, 241]))
        worthless = np.flatnonzero(truth[:states] == 0)
        assert len(worthless) > 5
        for state in worthless.tolist():
            assert result.optimal_actions(state) == [str(a) for a in np.flatnonzero(q[state] == 0)]


def test_a_model_worth_0_everywhere_is_not_improved_for_ever():
    rng = np.random.default_rng(0)
    P = np.zeros((4, 150, 150))
    for chance in (0.3, 0.7):
        for action in range(4):
            P[action, np.arange(150), rng.integers(150, size=150)] += chance
    R = -1.0 * (rng.random((150, 4)) < 0.3)
    R[np.arange(150), rng.integers(4, size=150)] = 0
    result = mdpsolve.solve(mdpsolve.Model.from_arrays(P, R, 0.9, terminals=[]))
    assert not result.values.any() and result.iterations < 20
    for state in range(150):
        assert result.optimal_actions(state) == [str(a) for a in np.flatnonzero(R[state] == 0)]
