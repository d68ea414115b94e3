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
from mdpsolve.solvers import bellman, compiled
from mdpsolve.solvers.chains.solvers import PolicySolver
from mdpsolve.solvers.engine import threads as threading
from mdpsolve.solvers.graphs.components import by_tarjan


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
    (best, choice, gap), _ = bellman.rank(model, values)
    assert best[:-1] == approx(q.max(axis=1))
    assert (model.action[choice] == q.argmax(axis=1)).all()
    assert gap == approx(np.diff(np.sort(q)[:, -2:]).ravel())
    assert bellman.backup(model.changed(minimise=True), values) == approx(q.min(axis=1))


def test_only_equal_rows_are_shared(engine, monkeypatch):
    monkeypatch.setattr(compiled, "SHARED_FROM", 0)
    P = after_the_decision(np.random.default_rng(2))
    model = mdpsolve.Model.from_arrays(P, np.zeros(120), 0.9)
    model = compiled.with_shared_rows(model, passes=50)
    assert 31 <= compiled.only_step(model).row_count < 400
    assert bellman.expect(model, np.arange(120.0)) == approx((P @ np.arange(120)).T.ravel())


def test_a_sweep_in_place(engine, arrays):
    P, R, model, values = arrays
    order, expected = np.random.default_rng(3).permutation(len(values)), values.copy()
    for state in order:
        expected[state] = (R[state] + 0.9 * P[:, state] @ expected).max()
    assert bellman.backup_in_place(model, values, order) == approx(expected)


def test_a_linear_solver(engine, arrays):
    P, _, model, right_side = arrays
    solution = PolicySolver(model).of(model.first_choice() + 1)(right_side, 1e-10)
    assert solution - 0.9 * P[1] @ solution == approx(right_side, abs=1e-7)


def test_components_come_after_all_that_they_lead_to(engine):
    for seed in range(30):
        P = random_matrices(np.random.default_rng(seed), 40, 1, 1 + seed % 2)
        parts = by_tarjan(mdpsolve.Model.from_arrays(P, np.zeros(40), 0.9))
        count, label = csgraph.connected_components(P[0], connection="strong")
        groups = np.split(parts.order, parts.offsets[1:-1])
        assert len(groups) == count and all(len(set(label[group])) == 1 for group in groups)
        turn = np.argsort(parts.order)
        for state, target in zip(*np.nonzero(P[0]), strict=True):
            if label[state] != label[target]:
                assert turn[target] < turn[state] and parts.height[target] < parts.height[state]
        assert parts.looping == P[0].diagonal().any()


SOLVE = """
import mdpsolve, numpy, threading
from mdpsolve.solvers import bellman
from mdpsolve.solvers.engine import choice, threads
threads.WORTH_A_THREAD = 1
model = mdpsolve.Model.from_arrays([numpy.eye(4)[::-1]], numpy.zeros(4), 0.5)
model = choice.with_engine(model, "numba")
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
        (file,) = tmp_path.rglob("backups.expect" + damaged)
        file.write_bytes(b"")
        assert python(SOLVE + "solve()", NUMBA_CACHE_DIR=str(tmp_path)) == "3.0 2.0 1.0 0.0"
        assert file.stat().st_size


def test_a_thread_that_outlives_the_main_one():
    late = "threading.Thread(target=lambda: (threading.main_thread().join(), solve())).start()"
    assert python(SOLVE + late) == "3.0 2.0 1.0 0.0"


def test_a_second_solve_gives_the_same_digits_and_loads_nothing():
    script = """
import sys, mdpsolve, numpy
P = numpy.random.default_rng(0).dirichlet([0.1] * 300, (3, 300))
results = [mdpsolve.solve(mdpsolve.Model.from_arrays(P, P[0, :, :3], 0.9)) for _ in range(3)]
print(len({result.values.tobytes() for result in results}), "numba" in sys.modules)
"""
    assert python(script) == "1 False"


MAZE = """
import mdpsolve
goal = {"at": [1, 1], "reward": -1}
grid = {"columns": 30, "rows": 30, "step_reward": -1, "terminals": [goal]}
print(mdpsolve.solve(mdpsolve.load({"gamma": 1, "grid": grid}), engine="numba").values.min())
"""


def test_numpy_stands_in_for_a_numba_that_is_switched_off():
    assert python(MAZE, NUMBA_DISABLE_JIT="1") == "-58.0"


@pytest.mark.parametrize("working", [0, 2])
def test_kernels_that_cannot_be_loaded_still_give_the_answer(working):
    failing = f"""
import itertools, numba
calls, njit = itertools.count(), numba.njit
def broken(*arguments, **options):
    if next(calls) >= {working}:
        raise OSError("no room for machine code")
    return njit(*arguments, **options)
numba.njit = broken
"""
    assert python(failing + MAZE) == "-58.0"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="only some systems fork")
def test_a_fork_while_another_thread_loads_a_kernel(tmp_path):
    forking = """
import os, signal, time, warnings
warnings.simplefilter("ignore")
from mdpsolve import progress
threading.Thread(target=solve).start()
while progress.current is None:
    time.sleep(0.001)
if not os.fork():
    signal.alarm(60)
    bellman.expect(model, numpy.arange(4.0))
    os._exit(0)
assert os.wait()[1] == 0
"""
    assert python(SOLVE + forking, NUMBA_CACHE_DIR=str(tmp_path)) == "3.0 2.0 1.0 0.0"
