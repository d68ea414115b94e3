"""Both engines against dense matrices and plain loops, and what numba needs of its surroundings."""

import os
import subprocess
import sys

import numpy as np
import pytest
from conftest import ROOT
from pytest import approx
from scipy.sparse import csgraph

import mdpsolve
from mdpsolve.solvers import bellman, graph
from mdpsolve.solvers.chains.inverse import approximate_inverse
from mdpsolve.solvers.engines import threads as threading
from mdpsolve.solvers.engines.selection import engine_for


def random_matrices(rng, states, actions, outcomes):
    P = np.zeros((actions, states, states))
    for _ in range(outcomes):
        targets = rng.integers(states, size=(actions, states, 1))
        np.put_along_axis(P, targets, rng.random(targets.shape), axis=2)
    return P / P.sum(axis=2, keepdims=True)


def after_the_decision(rng, states=120, actions=30, outcomes=8):
    """Rows that depend on the action alone, but for a few that differ in one inner entry."""
    P = np.repeat(random_matrices(rng, states, actions, outcomes)[:, :1], states, axis=1)
    for state in range(0, states, 9):
        entries = np.flatnonzero(P[3, state])[1:3]
        P[3, state, entries] = P[3, state, entries[::-1]]
    return P


@pytest.fixture(params=["shared", "sparse", "dense"])
def arrays(request):
    rng = np.random.default_rng(1)
    P = {
        "shared": lambda: after_the_decision(rng),
        "sparse": lambda: random_matrices(rng, 1_100, 3, 3),
        "dense": lambda: random_matrices(rng, 80, 4, 60),
    }[request.param]()
    R = rng.normal(size=P.shape[1::-1])
    return P, R, mdpsolve.Model.from_arrays(P, R, 0.9), rng.normal(size=P.shape[1])


@pytest.mark.parametrize("threads", [False, True])
def test_backups(engine, arrays, threads, monkeypatch):
    if threads:
        monkeypatch.setattr(threading, "WORTH_A_THREAD", 10)
    P, R, model, values = arrays
    q = R + 0.9 * (P @ values).T
    assert bellman.look_ahead(model, values) == approx(q.ravel())
    assert bellman.advantages(model, values).value == approx((q - values[:, None]).ravel())
    best, choice, lead, _ = bellman.rank(model, values)
    assert best == approx(q.max(axis=1))
    assert (model.action[choice] == q.argmax(axis=1)).all()
    assert lead == approx(np.diff(np.sort(q)[:, -2:]).ravel())
    assert bellman.backup(model.changed(minimise=True), values) == approx(q.min(axis=1))


def test_only_equal_rows_are_shared(engine):
    P = after_the_decision(np.random.default_rng(2))
    model = mdpsolve.Model.from_arrays(P, np.zeros(120), 0.9)
    rows = engine_for(model).rows(model)
    assert rows.shared and 31 <= len(rows.first_outcome) - 1 < 400
    assert bellman.expect(model, np.arange(120.0)) == approx((P @ np.arange(120)).T.ravel())


def test_a_sweep_in_place(engine, arrays):
    P, R, model, values = arrays
    order, expected = np.random.default_rng(3).permutation(len(values)), values.copy()
    for state in order:
        expected[state] = (R[state] + 0.9 * P[:, state] @ expected).max()
    assert bellman.backup_in_place(model, values, order) == approx(expected)


def test_an_inverse(engine, arrays):
    P, _, model, right_side = arrays
    solution = approximate_inverse(model, model.first_choice() + 1)(right_side, 1e-10)
    assert solution - 0.9 * P[1] @ solution == approx(right_side, abs=1e-7)


def test_components_come_after_all_that_they_lead_to(engine):
    for seed in range(30):
        P = random_matrices(np.random.default_rng(seed), 40, 1, 1 + seed % 2)
        parts = graph.components(mdpsolve.Model.from_arrays(P, np.zeros(40), 0.9), 40)
        count, label = csgraph.connected_components(P[0], connection="strong")
        groups = np.split(parts.order, parts.ends[:-1])
        assert len(groups) == count and all(len(set(label[group])) == 1 for group in groups)
        turn = np.argsort(parts.order)
        for state, target in zip(*np.nonzero(P[0]), strict=True):
            if label[state] != label[target]:
                assert turn[target] < turn[state] and parts.height[target] < parts.height[state]
        assert parts.looping == P[0].diagonal().any()


SOLVE = """
import mdpsolve, numpy, threading
from mdpsolve.solvers import bellman
from mdpsolve.solvers.engines import selection, threads
selection.forced, threads.WORTH_A_THREAD = "numba", 1
model = mdpsolve.Model.from_arrays([numpy.eye(4)[::-1]], numpy.zeros(4), 0.5)
def solve():
    print(*bellman.expect(model, numpy.arange(4.0)))
"""


def python(script, **environment):
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | environment
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, env=environment, timeout=100
    )
    assert not done.stderr
    return done.stdout.strip()


def test_a_damaged_cache_is_written_afresh(tmp_path):
    assert python(SOLVE + "solve()", NUMBA_CACHE_DIR=str(tmp_path)) == "3.0 2.0 1.0 0.0"
    for damaged in ("*.nbi", "*.nbc"):
        (file,) = tmp_path.rglob(damaged)
        file.write_bytes(b"")
        assert python(SOLVE + "solve()", NUMBA_CACHE_DIR=str(tmp_path)) == "3.0 2.0 1.0 0.0"
        assert file.stat().st_size


def test_a_thread_that_outlives_the_main_one():
    late = "threading.Thread(target=lambda: (threading.main_thread().join(), solve())).start()"
    assert python(SOLVE + late) == "3.0 2.0 1.0 0.0"


def test_numba_is_loaded_only_once_it_would_pay():
    script = """
import sys, mdpsolve
from mdpsolve.solvers.engines import selection
model = mdpsolve.Model.from_arrays([__import__("numpy").eye(300)[::-1]], [1] * 300, 0.5)
mdpsolve.solve(model)
print("numba" in sys.modules)
selection.engine_for(model, also=selection.LOADING_NUMBA)
print("numba" in sys.modules)
"""
    assert python(script).split() == ["False", "True"]
