"""The fast methods on the benchmark's families, against QuantEcon and closed forms."""

import importlib.util

import numpy as np
import pytest
from conftest import ROOT, model_of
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


FAMILIES = {
    "maze": (lambda: workloads.maze(60, 0.99), "wavefront"),
    "maze at gamma 1": (lambda: workloads.maze(60, 1.0), "wavefront"),
    "shuffled maze": (lambda: shuffled(workloads.maze(60, 1.0, slip=0.3)), "wavefront"),
    "queues": (lambda: workloads.two_queues(60, 0.999), "Krylov"),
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
    assert engine == "numpy" or expected_method in result.method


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


def test_gambler_is_proved_by_a_certificate(engine, monkeypatch):
    monkeypatch.setattr("mdpsolve.solvers.optimum.optimum._untaken_gains", None)
    result = mdpsolve.solve(as_model(workloads.gambler(512, 0.4)))
    assert result.values[[1, 128, 384]] == approx([0.4**9, 0.16, 0.64], rel=1e-12)


def test_threads_give_the_same_values(engine, monkeypatch):
    workload = workloads.random_model(700, 0.9)
    monkeypatch.setattr("mdpsolve.solvers.engines.engine.WORTH_A_THREAD", 10)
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
