"""`solve` on middle-sized random models, against scipy's direct solves and a plain loop."""

import pickle

import numpy as np
import pytest
from conftest import force_engine
from pytest import approx
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import splu
from structures import Arrays, draw

import mdpsolve
from mdpsolve.solvers.engine import threads


@pytest.fixture
def few_seeds(seeds, engine):
    return seeds[: len(seeds) // (8 if engine == "numba" else 17)]


def reaching(matrix, goals):
    """The states with a path to one of the goals."""
    if not goals.any():
        return goals
    sources = np.flatnonzero(goals)
    return csgraph.dijkstra(matrix.T, indices=sources, min_only=True, unweighted=True) < np.inf


def earned(arrays, gamma, policy):
    rows = arrays.first_rows + np.maximum(policy, 0)
    chain, rewards = arrays.matrix[rows], arrays.rewards[rows]
    live = reaching(chain, rewards != 0)
    system = (sparse.eye(live.sum()) - gamma * chain[live][:, live]).tocsc()
    values, solve = np.zeros(len(rows)), splu(system).solve
    values[live] = solve(rewards[live])
    values[live] += solve(rewards[live] - system @ values[live])
    return values


def assert_optimal(arrays, gamma, seed):
    """The policy must earn the values, and no action may gain on what it earns."""
    result = mdpsolve.solve(arrays.model(gamma))
    truth = earned(arrays, gamma, result.policy)
    scale = np.abs(truth).max() + np.abs(arrays.rewards).max()
    assert np.abs(result.values - truth).max() <= result.error_bound + 1e-10 * scale, seed
    assert result.error_bound <= 1e-6 * scale, seed
    shortfall = truth[arrays.states] - arrays.rewards - gamma * arrays.matrix @ truth
    assert shortfall.min() >= -2 * result.error_bound - 1e-10 * scale, seed
    return result, shortfall / scale


@pytest.mark.parametrize("gamma", [0.6, 0.97, 0.9999])
@pytest.mark.parametrize("ending", [False, True])
def test_discounted(engine, gamma, ending, few_seeds):
    for seed in few_seeds:
        arrays = draw(seed, ["mixed", "costs", "gains"][seed % 3], ending)
        result, shortfall = assert_optimal(arrays, gamma, seed)
        for state in range(0, len(result.values) - 1, 23):
            own = shortfall[arrays.states == state]
            tied = [int(action) for action in result.optimal_actions(state)]
            assert set(np.flatnonzero(own == 0)) <= set(tied), (seed, state)
            assert own[tied].max() < 1e-11 and result.policy[state] == tied[0], (seed, state)


def test_every_step_costs_and_some_policies_never_end(engine, few_seeds):
    for seed in few_seeds:
        arrays = draw(seed, "costs", ending=True)
        # A last resort in each state keeps every value finite, and within what floats can prove.
        count = arrays.matrix.shape[1] - 1
        giving_up = sparse.csr_matrix(([1.0] * count, (range(count), [count] * count)))
        states = np.append(arrays.states, range(count))
        order = np.argsort(states, kind="stable")
        rewards = np.append(arrays.rewards, np.full(count, 3_000 * arrays.rewards.min()))
        matrix = sparse.vstack([arrays.matrix, giving_up], "csr")
        assert_optimal(Arrays(states[order], rewards[order], matrix[order]), 1, seed)


@pytest.mark.parametrize("rewards", ["costs", "gains", "mixed", "goal"])
def test_every_policy_ends(engine, rewards, few_seeds):
    for seed in few_seeds:
        assert_optimal(draw(seed, rewards, ending=True, leak=[1e-4, 0.02][seed % 2]), 1, seed)


def test_the_chance_of_reaching_a_goal(engine, few_seeds):
    for seed in few_seeds:
        arrays = draw(seed, "goal", ending=True)
        result = mdpsolve.solve(arrays.model(1))
        # Sweeps from 0 stay below the truth, and no action gains on the truth.
        below = np.zeros(len(result.values))
        for _ in range(300):
            below = arrays.best(arrays.rewards + arrays.matrix @ below)
        assert result.error_bound <= 1e-6 and (below <= result.values + 1e-6).all(), seed
        backup = arrays.best(arrays.rewards + arrays.matrix @ result.values)
        assert backup == approx(result.values, abs=2 * result.error_bound + 1e-12), seed
        earning = mdpsolve.evaluate(result.model, result).values
        assert earning == approx(result.values, abs=2e-6), seed


@pytest.mark.parametrize("order", ["rising", "falling", "shuffled"])
@pytest.mark.parametrize("gamma", [0.9, 1])
def test_no_cycles(engine, order, gamma):
    rng, count, width = np.random.default_rng(0), 1_200, 40
    next_layer = (np.arange(count) // width + 1) * width
    targets = np.minimum(next_layer[:, None] + rng.integers(2 * width, size=(count, 9)), count)
    number = {"rising": np.arange(count), "falling": np.arange(count)[::-1]}
    number = np.append(number.get(order, rng.permutation(count)), count)
    columns = np.append(number[targets[np.argsort(number[:-1])]], [count] * 3)
    matrix = sparse.csr_matrix(([1 / 3] * len(columns), (np.arange(len(columns)) // 3, columns)))
    states, rewards = np.arange(3 * count + 1) // 3, np.append(rng.integers(-2, 3, 3 * count), 0)
    result, _ = assert_optimal(Arrays(states, rewards, matrix), gamma, order)
    assert "components" in result.method and result.error_bound < 1e-10


def test_a_goal_that_is_certain_but_astronomically_far(engine):
    """Against the wind it takes 9^500 steps. The last state tosses a coin to begin at all."""
    count, end = 500, 501
    states = np.repeat(np.arange(count), 2)
    chances = np.zeros((2 * count + 2, end + 1))
    for state in range(count):
        chances[2 * state, end] = 1  # giving up
        chances[2 * state + 1, max(state - 1, 0)] = 0.9
        chances[2 * state + 1, state + 1 if state + 1 < count else end] = 0.1
    chances[-2, [0, end]], chances[-1, end] = 0.5, 1
    rewards = np.zeros(len(chances))
    rewards[2 * count - 1] = 0.1 * 7
    arrays = Arrays(np.append(states, [count, end]), rewards, sparse.csr_matrix(chances))
    result = mdpsolve.solve(arrays.model(1))
    assert result.values == approx([7] * count + [3.5, 0], abs=result.error_bound)
    assert result.error_bound < 1e-10 and (result.policy[:count] == 1).all()


def test_a_border_between_actions_that_has_far_to_move(monkeypatch):
    """Swimming a river: drift back to a small reward, or fight the current to a large one."""
    force_engine(monkeypatch, "numba")
    count = 20_000
    states = np.repeat(np.arange(count), 2)
    columns = np.clip(states[:, None] + [-1, 0, 1], 0, count - 1).ravel()
    chances = np.tile([1, 0, 0, 0.05, 0.6, 0.35], count)
    matrix = sparse.csr_matrix((chances, (np.arange(len(columns)) // 3, columns)))
    matrix.eliminate_zeros()
    rewards = np.zeros(2 * count)
    rewards[[0, -1]] = 0.005, 1
    result, _ = assert_optimal(Arrays(states, rewards, matrix), 0.999, "river")
    assert np.count_nonzero(np.diff(result.policy)) == 1
    assert "modified" in result.method and result.iterations < 40


def test_the_gain(engine, few_seeds):
    for seed in few_seeds:
        arrays = draw(seed, "mixed", ending=False, leak=[1e-3, 0.05][seed % 2])
        arrays = Arrays(arrays.states[:-1], arrays.rewards[:-1], arrays.matrix[:-1, :-1])
        result = mdpsolve.solve(arrays.model(1), average=True)
        # For any h, the best gain and the policy's lie between the extremes of these changes.
        q = arrays.rewards + arrays.matrix @ result.bias
        for backup in (arrays.best(q), q[arrays.first_rows + result.policy]):
            allowed = 1e-7 * np.abs(arrays.rewards).max()
            assert backup - result.bias == approx(result.values, abs=allowed), seed


@pytest.mark.parametrize("in_threads", [False, True])
def test_every_stage_of_a_horizon(engine, in_threads, few_seeds, monkeypatch):
    if in_threads:
        monkeypatch.setattr(threads, "WORTH_A_THREAD", 10)
    for seed in few_seeds:
        arrays = draw(seed, ["mixed", "goal", "costs"][seed % 3], ending=seed % 4 > 0)
        gamma, sign = [1, 0.9][seed % 2], -1 if seed % 7 < 2 else 1
        model = arrays.model(gamma).changed(horizon=25, minimise=sign < 0)
        result = mdpsolve.solve(model)
        values = np.zeros(len(result.values))
        for stage in reversed(result.stages):
            q = sign * arrays.rewards + gamma * arrays.matrix @ values
            size = arrays.best(np.abs(arrays.rewards) + arrays.matrix @ np.abs(values))
            values = arrays.best(q)
            assert stage.values == approx(sign * values, rel=1e-12, abs=1e-11), seed
            # The choice is among the best, and no earlier pair is quite as good.
            chosen = arrays.first_rows + np.maximum(stage.choice - model.first_choice(), 0)
            assert (q[chosen] >= values - 1e-12 * size).all(), seed
            earlier = np.arange(len(q)) < chosen[arrays.states]
            assert (q[earlier] < values[arrays.states[earlier]]).all(), seed
        assert np.abs(result.values - sign * values).max() <= result.error_bound + 1e-12, seed


def test_a_horizons_later_stages_survive_pickling(engine):
    result = mdpsolve.solve(draw(0, "costs", ending=True).model(1).changed(horizon=12))
    copy = pickle.loads(pickle.dumps(result))
    assert (copy.stage_values == result.stage_values).all()
    assert (copy.stage_values[0] == result.values).all()
