"""Set a solver beside the oracle on random small MDPs."""

import math
import random
from fractions import Fraction

import oracle
from conftest import by_name, model_of

import mdpsolve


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
