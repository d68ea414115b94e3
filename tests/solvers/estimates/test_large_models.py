"""The fast methods on the benchmark's families, against QuantEcon and closed forms."""

import importlib.util
import itertools
from dataclasses import replace

import numpy as np
import pytest
from conftest import ROOT, force_engine, model_of
from pytest import approx
from quantecon.markov import DiscreteDP
from scipy import sparse

import mdpsolve

spec = importlib.util.spec_from_file_location("workloads", ROOT / "benchmarks" / "workloads.py")
workloads = importlib.util.module_from_spec(spec)
spec.loader.exec_module(workloads)


def as_model(workload):
    indices = {"s_indices": workload.states, "a_indices": workload.actions}
    return mdpsolve.Model.from_arrays(workload.matrix, workload.rewards, workload.gamma, **indices)


def reference(workload):
    # At gamma = 1, a discount this slight moves no value by more than 1e-8.
    gamma = min(workload.gamma, 1 - 1e-13)
    problem = DiscreteDP(
        workload.rewards, workload.matrix, gamma, workload.states, workload.actions
    )
    return (
        problem.solve("vi", epsilon=1e-300, max_iter=600).v
        if workload.gamma == 1
        else problem.solve("pi").v
    )


def shuffled(workload):
    new = np.random.default_rng(0).permutation(workload.size)
    rows = np.argsort(new[workload.states], kind="stable")
    matrix = workload.matrix[rows]
    matrix = sparse.csr_matrix((matrix.data, new[matrix.indices], matrix.indptr), matrix.shape)
    return workloads.Workload(
        workload.gamma,
        new[workload.states][rows],
        workload.actions[rows],
        workload.rewards[rows],
        matrix,
    )


def lazy(workload, staying=0.7):
    """The same model, but most steps leave the state as it is."""
    stay = workloads.transition_matrix(workload.states[:, None], staying, workload.size)
    return replace(workload, matrix=stay + (1 - staying) * workload.matrix)


FAMILIES = {
    "maze": (lambda: workloads.maze(60, 0.99), "wavefront"),
    "maze at gamma 1": (lambda: workloads.maze(60, 1.0), "wavefront"),
    "shuffled maze": (lambda: shuffled(workloads.maze(60, 1.0, slip=0.3)), "wavefront"),
    "lazy maze": (lambda: lazy(workloads.maze(40, 0.99)), "wavefront"),
    "lazy walk": (lambda: lazy(workloads.maze(40, 0.99, slip=0.6, walls=0)), "modified"),
    "queues": (lambda: workloads.two_queues(60, 0.999), "modified"),
    "random": (lambda: workloads.random_model(700, 0.99), "modified"),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_solve_agrees_with_quantecon(family, engine):
    make, expected_method = FAMILIES[family]
    workload = make()
    model, truth = as_model(workload), reference(workload)
    result = mdpsolve.solve(model, accuracy=1e-6)
    assert np.abs(result.values - truth).max() <= result.error_bound + 2e-8
    assert result.error_bound <= 1e-6
    assert mdpsolve.evaluate(model, result).values == approx(truth, abs=2e-6, rel=0)
    assert expected_method in result.method


def open_grid(side, gamma, extra=""):
    goal = f"terminals: [{{at: [{side}, {side}], reward: 1}}]"
    return model_of(
        f"gamma: {gamma}\ngrid: {{columns: {side}, rows: {side}, slip: 0.2, {goal}{extra}}}"
    )


def assert_mirrored(result, side):
    """The grid is its own mirror image in the diagonal through the goal."""
    mirror = {"up": "right", "right": "up", "down": "left", "left": "down"}
    for x, y in itertools.combinations_with_replacement(range(1, side + 1, 3), 2):
        mirrored = {mirror[action] for action in result.optimal_actions(f"{x},{y}")}
        assert set(result.optimal_actions(f"{y},{x}")) == mirrored, (x, y)


@pytest.mark.parametrize(
    ("gamma", "extra"),
    [(0.5, ""), (0.99, ""), (0.99, ", step_reward: -0.02"), (1, ", step_reward: -1")],
)
def test_no_method_loses_a_tie_or_points_away_from_the_goal(method, gamma, extra):
    side = 41
    result = mdpsolve.solve(open_grid(side, gamma, extra))
    assert_mirrored(result, side)
    for x in range(1, side - 1):
        assert result.optimal_actions(f"{x},{x}") == ["up", "right"]
    named = {result.model.actions[action] for action in result.policy if action >= 0}
    assert named == {"up", "right"}


def test_tiny_values_rank_actions_on_a_large_grid(engine):
    result = mdpsolve.solve(open_grid(151, 0.9))
    assert 0 < result.values.min(where=result.policy >= 0, initial=1) < 1e-15
    assert {result.model.actions[a] for a in result.policy if a >= 0} == {"up", "right"}
    assert_mirrored(result, 151)


@pytest.mark.parametrize("rows", [1, 5])
def test_values_below_the_smallest_float_still_point_to_the_goal(engine, rows):
    goal = f"terminals: [{{at: [900, {(rows + 1) // 2}], reward: 1}}]"
    model = model_of(f"gamma: 0.1\ngrid: {{columns: 900, rows: {rows}, slip: 0.2, {goal}}}")
    result = mdpsolve.solve(model)
    assert result.values[0] == 0
    for x in range(1, 900, 7):
        state = model.find_state(f"{x},{(rows + 1) // 2}")
        assert result.optimal_actions(state) == ["right"] == [model.actions[result.policy[state]]]


def test_the_gain_of_many_closed_classes(engine):
    """Each ring of 50 states earns the mean of its own rewards."""
    states = np.arange(5_000)
    onward = states // 50 * 50 + (states + 1) % 50
    rewards = np.random.default_rng(0).random(len(states))
    successors = np.stack([states, onward], axis=1)[:, None]
    rings = workloads.from_tables(1.0, successors, [0.5, 0.5], rewards[:, None])
    result = mdpsolve.solve(as_model(rings), average=True)
    truth = np.repeat(rewards.reshape(-1, 50).mean(axis=1), 50)
    assert np.abs(result.values - truth).max() <= result.error_bound + 1e-15 < 1e-6


def test_the_gain_and_bias_of_queues_solve_their_equations(engine):
    workload = workloads.two_queues(20, 1.0)
    result = mdpsolve.solve(as_model(workload), average=True)
    rows = workload.first_rows[:-1] + result.policy
    balance = workload.matrix[rows].toarray().T - np.eye(workload.size)
    balance[0] = 1
    shares = np.linalg.solve(balance, np.eye(workload.size)[0])
    assert (
        np.abs(result.values - shares @ workload.rewards[rows]).max() <= result.error_bound + 1e-11
    )
    assert shares @ result.bias == approx(0, abs=1e-8)
    q = workload.rewards + workload.matrix @ result.bias
    assert q.reshape(-1, 2).max(axis=1) == approx(result.values + result.bias, abs=1e-8)


@pytest.mark.parametrize("average", [False, True])
def test_equal_queues_tie_when_they_are_equally_long(engine, average):
    workload = workloads.two_queues(40, 0.999, service=(0.5, 0.5), costs=(1.0, 1.0))
    result = mdpsolve.solve(as_model(workload), average=average)
    assert all(len(result.optimal_actions(length * 42)) == 2 for length in range(41))
    assert result.optimal_actions(3) == ["1"]


@pytest.mark.parametrize("side", [32, 60])
def test_a_lake_is_proved_without_fractions(engine, side, monkeypatch):
    monkeypatch.setattr("mdpsolve.solvers.optimum.optimum.FALLBACK_TRANSITIONS", 0)
    workload = workloads.frozen_lake(side, 1.0)
    model = as_model(workload)
    result = mdpsolve.solve(model)
    # With no negative reward, plain sweeps from 0 rise to the truth.
    truth = np.zeros(workload.size)
    for _ in range(6_000):
        truth = np.maximum.reduceat(
            workload.rewards + workload.matrix @ truth, workload.first_rows[:-1]
        )
    assert np.abs(result.values - truth).max() <= result.error_bound + 1e-9 < 1.1e-6
    assert (
        np.abs(mdpsolve.evaluate(model, result).values - truth).max() <= result.error_bound + 1e-9
    )


def test_a_state_with_very_many_successors(method):
    """Each cell of a corridor steps toward the end. The last may also jump to any, at a price."""
    cells = 300
    prices = np.random.default_rng(0).random(cells) * 200
    onward = sparse.eye(cells, cells + 1, format="csr")
    jumps = 0.5 * onward + sparse.csr_matrix(([0.5] * cells, ([*range(cells)], [cells] * cells)))
    model = mdpsolve.Model.from_arrays(
        sparse.vstack([onward, jumps], "csr")[np.r_[: cells - 1, cells : 2 * cells]],
        np.append(-np.ones(cells - 1), -prices),
        1,
        s_indices=np.append(np.arange(1, cells), np.full(cells, cells)),
        a_indices=np.append(np.zeros(cells - 1, dtype=int), np.arange(cells)),
        terminals=[0],
    )
    result = mdpsolve.solve(model)
    assert result.values[:cells] == approx(-np.arange(cells))
    assert result.values[cells] == approx(-(2 * prices + np.arange(cells)).min())


def test_a_lake_whose_goal_is_walled_in(engine):
    """Only the three cells beside the goal can win, however long the others wander."""
    lake = np.where(np.random.default_rng(0).random((50, 50)) < 0.15, "T", ".").astype("U2")
    lake[-3:, -3:], lake[-2:, -2:], lake[-1, -1] = "T", ".", "+1"
    drawn = "".join(f"    {' '.join(row)}\n" for row in lake)
    model = model_of(f"gamma: 1\ngrid:\n  slip: 2/3\n  map: |\n{drawn}")
    result = mdpsolve.solve(model)
    assert result.error_bound < 1e-12 and np.count_nonzero(result.values) == 3
    # Beside the goal: x = 1/3 + x/3 + y/3. In the corner between two holes: y = 2x/3.
    assert result.values[model.find_state("49,1")] == approx(3 / 4)
    assert result.values[model.find_state("49,2")] == approx(1 / 2)


def test_the_method_does_not_depend_on_the_engine(monkeypatch):
    for make, _ in FAMILIES.values():
        results = []
        for name in ("numpy", "numba"):
            force_engine(monkeypatch, name)
            results.append(mdpsolve.solve(as_model(make())))
        assert results[0].method == results[1].method
        assert (results[0].policy == results[1].policy).all()


def test_classroom_commands_count_alike_on_both_engines(engine):
    model = model_of(
        "gamma: 1\ngrid: {columns: 80, rows: 80, step_reward: -1, terminals: [[1, 80]]}"
    )
    distance = np.add.outer(np.arange(80), np.arange(80)).ravel()
    result = mdpsolve.value_iteration(model)
    assert result.iterations == distance.max() + 1
    assert result.values == approx(-distance)
    assert mdpsolve.value_iteration(model, iterations=3, in_place=True).values == approx(
        -np.minimum(distance, 3)
    )
    assert mdpsolve.policy_iteration(model, {"default": {"up": 0.5, "left": 0.5}}).values == approx(
        -distance
    )


def test_gambler_is_proved_by_a_certificate(engine):
    result = mdpsolve.solve(as_model(workloads.gambler(512, 0.4)))
    assert result.values[[1, 128, 384]] == approx([0.4**9, 0.16, 0.64], rel=1e-12)


def test_threads_give_the_same_values(engine, monkeypatch):
    workload = workloads.random_model(700, 0.9)
    monkeypatch.setattr("mdpsolve.solvers.engine.threads.WORTH_A_THREAD", 10)
    assert mdpsolve.solve(as_model(workload), 1e-8).values == approx(reference(workload), abs=1e-8)


def test_a_large_model_is_summarised_and_written_whole(run):
    walled = (
        "gamma: 1\ngrid: {columns: 60, rows: 60, step_reward: -1, terminals: [[1, 60]], walls: "
        "[[59, 1], [60, 2]]}"
    )
    text = run("solve -", walled).stdout
    assert len(text.splitlines()) < 25 and "-o" in text
    run("solve - -o result.npz", walled)
    with np.load("result.npz") as result:
        assert result["values"][result["grid"][10, 20]] == approx(-30)
        assert result["values"][-1] == -np.inf
        assert result["actions"][result["policy"][1]] == "left" and result["policy"][0] == -1
