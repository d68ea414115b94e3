"""The solvers against every policy of random small MDPs. `--problems N` runs more of them."""

import math
import random
from fractions import Fraction

import oracle
import pytest
from conftest import by_name, model_of

import mdpsolve
from mdpsolve.solvers import sweeps


@pytest.fixture
def seeds(request):
    return range(request.config.getoption("--problems"))


def named_policy(result):
    model = result.model
    return {s: model.actions[a] for s, a in zip(model.states, result.policy, strict=True) if a >= 0}


def fault_in(solve, problem, gamma, truth, sign):
    """What is wrong with the values, the bound or the policy; None if nothing is."""
    try:
        result = solve(model_of(oracle.as_yaml(problem, gamma, sign)))
    except mdpsolve.NoAnswer as error:
        return truth and f"refused: {error}"
    if truth is None:
        return "answered, though a total does not exist"
    rewards = [
        abs(r) for actions in problem.values() for rows in actions.values() for *_, r in rows
    ]
    earned = oracle.Chain(problem, named_policy(result)).values(gamma)
    for state, value in by_name(result).items():
        true = truth[state]
        if abs(true) == math.inf or abs(value) == math.inf:
            if not sign * value == true == earned[state]:
                return f"{state} is {value} and earns {earned[state]}, not {true}"
            continue
        allowed = max(abs(true), min(max(rewards), 1)) / 10**6
        if abs(sign * Fraction(value) - true) > min(allowed, result.error_bound):
            return f"{state} is {value} within {result.error_bound}, not {float(true)}"
        if isinstance(earned[state], str) or true - earned[state] > allowed:
            return f"the policy earns {earned[state]} at {state}, not {true}"
    return None


def faults(solvers, seeds):
    found = []
    for seed in seeds:
        problem, gamma = oracle.random_problem(random.Random(seed))
        truth = oracle.optimum(problem, gamma)
        for name, solve in solvers.items():
            if fault := fault_in(solve, problem, gamma, truth, (-1) ** seed):
                found.append((seed, name, fault))
    return found


def test_classroom_solvers(seeds, monkeypatch):
    monkeypatch.setattr(sweeps, "MOST_SWEEPS", 300)
    solvers = {
        "vi": mdpsolve.value_iteration,
        "vi in place": lambda model: mdpsolve.value_iteration(model, in_place=True),
        "pi": mdpsolve.policy_iteration,
        "pi from uniform": lambda model: mdpsolve.policy_iteration(model, "uniform"),
        "modified pi": lambda model: mdpsolve.policy_iteration(model, eval_sweeps=3),
        "solve": mdpsolve.solve,
        "exact": lambda model: mdpsolve.solve(model.as_fractions()),
    }
    assert faults(solvers, seeds) == []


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


@pytest.mark.parametrize("confirmed", [True, False])
def test_average_reward(seeds, confirmed, monkeypatch):
    if not confirmed:
        monkeypatch.setattr("mdpsolve.solvers.average.CONFIRMED_TRANSITIONS", 0)
    for seed in seeds:
        problem, gamma = oracle.random_problem(random.Random(seed), extreme=confirmed)
        sign, truth = (-1) ** seed, oracle.best_gains(problem)
        result = mdpsolve.solve(model_of(oracle.as_yaml(problem, gamma, sign)), average=True)
        chain = oracle.Chain(problem, named_policy(result))
        assert chain.gains() == truth, seed
        assert {s: sign * g for s, g in by_name(result).items()} == pytest.approx(truth, abs=1e-12)
        bias = dict(zip(problem, sign * result.bias, strict=True))
        for s in problem:
            ahead = chain.r[s] + sum(chain.p[s][t] * bias[t] for t in problem)
            assert truth[s] + bias[s] == pytest.approx(
                ahead, abs=1e-9 * max(1, *map(abs, bias.values()))
            )


@pytest.mark.parametrize("in_fractions", [True, False])
def test_sweep_intervals(seeds, in_fractions, monkeypatch):
    if not in_fractions:
        monkeypatch.setattr("mdpsolve.solvers.thresholds.EXACT_TRANSITIONS", 0)
    swept = 0
    for seed in seeds[: len(seeds) // 2]:
        problem, gamma = oracle.random_problem(random.Random(seed), extreme=False)
        text = oracle.as_yaml(problem, gamma).replace('"-1"]', '"r"]').replace('"2"]', '"1 - 2*r"]')
        if '"r"' not in text:
            continue
        model = model_of(text.replace("{", '{"parameters": {"r": 0}, ', 1))
        try:
            intervals = mdpsolve.sweep(model, -3, 3).intervals
        except mdpsolve.NoAnswer:
            continue
        swept += 1
        for each in intervals:
            low, high = Fraction(each.low), Fraction(each.high)
            for r in (low + (high - low) / 1000, high - (high - low) / 1000):
                linear = {-1: r, 2: 1 - 2 * r}
                there = {
                    s: {
                        a: [(t, p, linear.get(x, x)) for t, p, x in rows]
                        for a, rows in actions.items()
                    }
                    for s, actions in problem.items()
                }
                truth = oracle.optimum(there, gamma)
                if each.choice is None:
                    assert truth is None or math.inf in truth.values(), seed
                    continue
                policy = {
                    s: model.action_name(p)
                    for s, p in zip(problem, each.choice, strict=True)
                    if p >= 0
                }
                assert oracle.Chain(there, policy).values(gamma) == truth, seed
    assert swept > len(seeds) // 10
