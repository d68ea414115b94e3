"""Every sweep, round and stage, and every count, against a naive reference on random models."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
from naive import Problem, change
from pytest import approx

import mdpsolve
from mdpsolve.results import Stop
from mdpsolve.solvers.iterations.rounds import nth_round

SEEDS = range(12)


@pytest.fixture(params=[True, False], ids=["fractions", "floats"])
def exact(request):
    return request.param


def like(expected, exact):
    return expected if exact else approx({k: float(v) for k, v in expected.items()}, abs=1e-11)


def table(model, values):
    return {state: v for state, v in zip(model.states, values, strict=True) if state != "end"}


def named(model, pair):
    return model.states[model.pair_state[pair]], model.action_name(pair)


def policy_of(model, policy):
    mixes = {}
    for pair, share in zip(policy.pairs, policy.weights(True), strict=True):
        state, action = named(model, pair)
        mixes.setdefault(state, {})[action] = share
    return mixes


def assert_q(model, q, expected):
    flat = {(state, action): x for state, row in expected.items() for action, x in row.items()}
    assert {named(model, pair): x for pair, x in enumerate(q)} == like(flat, model.exact)


def assert_best_actions(problem, model, iterate, compared):
    best = {state: problem.best_actions(q) for state, q in compared.items()}
    tied = {named(model, pair) for pair in np.flatnonzero(iterate.actions.ties())}
    assert tied == {(state, action) for state in best for action in best[state]}
    chosen = dict(named(model, pair) for pair in iterate.choice if pair >= 0)
    assert chosen == {state: actions[0] for state, actions in best.items()}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("visits", ["synchronous", "in place", "reverse"])
@pytest.mark.parametrize("evaluating", [False, True])
def test_sweeps(seed, exact, visits, evaluating):
    problem = Problem(seed)
    model = problem.model(exact)
    states = [state for state in model.states if state != "end"]
    order, keywords = {
        "synchronous": (None, {}),
        "in place": (states, {"in_place": True}),
        "reverse": (states[::-1], {"order": "reverse"}),
    }[visits]
    solver = mdpsolve.evaluate if evaluating else mdpsolve.value_iteration
    result = solver(model, iterations=5, show="all", **keywords)
    assert [each.k for each in result.trace] == [1, 2, 3, 4, 5]
    values = problem.start
    for each in result.trace:
        before = values
        values, compared = problem.sweep(before, problem.uniform() if evaluating else None, order)
        assert table(model, each.values) == like(values, exact)
        assert each.delta == approx(change(before, values), abs=1e-11)
        assert_q(model, each.q, compared)
        if not evaluating:
            assert_best_actions(problem, model, each, compared)
    assert table(model, result.values) == like(values, exact)
    assert_q(model, result.q, compared)
    gap = np.abs(solver(model).values - result.values).max()
    assert result.error_bound == approx(float(gap), abs=1e-9)


@pytest.mark.parametrize("seed", SEEDS)
def test_counts_of_sweeps(seed, exact):
    problem = Problem(seed)
    values, changes = {state: float(value) for state, value in problem.start.items()}, []
    while not changes or changes[-1] >= 1e-10:
        before, (values, _) = values, problem.sweep(values)
        changes.append(change(before, values))

    def first_below(threshold):
        return next(k for k, delta in enumerate(changes, start=1) if delta < threshold)

    model, gamma = problem.model(exact), problem.gamma
    for keywords, threshold, stop in [
        ({}, 1e-10, Stop.TOLERANCE),
        ({"tol": 0.013}, 0.013, Stop.TOLERANCE),
        ({"epsilon": 0.13}, 0.13 * (1 - gamma) / gamma, Stop.EPSILON),
    ]:
        result = mdpsolve.value_iteration(model, **keywords)
        assert (result.iterations, result.stop) == (first_below(threshold), stop)
        assert result.history.deltas == approx(changes[: result.iterations], abs=1e-12)
        assert not result.notes


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize("start", [None, "uniform", "last"])
def test_rounds(seed, exact, start):
    problem = Problem(seed)
    model, policy = problem.model(exact), problem.uniform() if start else problem.first_actions()
    if start == "last":
        start = {state: list(actions)[-1] for state, actions in problem.moves.items()}
        policy = {state: {action: 1} for state, action in start.items()}
    result = mdpsolve.policy_iteration(model, start, show="all")
    for each in result.trace:
        values = problem.solve(policy)
        assert policy_of(model, each.actions) == policy
        assert table(model, each.values) == like(values, exact)
        assert_q(model, each.q, {state: problem.q(state, values) for state in values})
        before, policy = policy, problem.improve(policy, values)
        assert (policy == before) == (each.k == result.iterations)
        again = nth_round(model, result.trace[0].actions, each.k)
        assert policy_of(model, again.improved) == policy
    assert table(model, result.values) == like(values, exact)
    assert (result.stop, result.notes) == (Stop.STABLE_POLICY, [])
    with pytest.raises(mdpsolve.InputError, match=f"ends with round {result.iterations}"):
        nth_round(model, result.trace[0].actions, result.iterations + 1)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("sweeps", [1, 4])
def test_modified_rounds(seed, sweeps):
    problem = Problem(seed)
    model = problem.model(exact=False)
    result = mdpsolve.policy_iteration(model, eval_sweeps=sweeps, show="all")
    policy, values = problem.first_actions(), problem.start
    assert len(result.trace) == result.iterations
    for each in result.trace:
        before = values
        for _ in range(sweeps):
            values, _ = problem.sweep(values, policy)
        assert policy_of(model, each.actions) == policy
        assert table(model, each.values) == like(values, exact=False)
        previous, policy = policy, problem.improve(policy, values)
        settled = policy == previous and change(before, values) < 1e-10
        assert settled == (each.k == result.iterations)
    assert result.stop is Stop.STABLE_POLICY_AND_VALUES


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("evaluating", [False, True])
def test_stages(seed, exact, evaluating):
    problem = Problem(seed)
    model = problem.model(exact, horizon=7)
    solver = mdpsolve.evaluate if evaluating else mdpsolve.solve
    result = pickle.loads(pickle.dumps(solver(model)))
    assert [stage.k for stage in result.stages] == [7, 6, 5, 4, 3, 2, 1]
    values = problem.start
    for stage in result.stages[::-1]:
        before = values
        values, compared = problem.sweep(before, problem.uniform() if evaluating else None)
        assert table(model, stage.values) == like(values, exact)
        assert stage.delta == approx(change(before, values), abs=1e-11)
        assert_q(model, stage.q, compared)
        if not evaluating:
            assert_best_actions(problem, model, stage, compared)
    errors = [abs(Fraction(x) - values[s]) for s, x in table(model, result.values).items()]
    assert max(errors) <= result.error_bound < 1e-12
    for policy in (result, "uniform" if evaluating else "optimal"):
        assert table(model, mdpsolve.evaluate(model, policy).values) == like(values, exact)
