"""Many disjoint copies of a model take other methods than one does, and must get its answer."""

import random

import numpy as np
import oracle
import pytest
from conftest import model_of
from pytest import approx

import mdpsolve

COPIES = 130


def copies_of(problem):
    many = {"T": {}}
    for copy in range(COPIES):
        renamed = {state: f"{state}_{copy}" for state in problem} | {"T": "T"}
        for state, actions in problem.items():
            many[renamed[state]] = {
                action: [(renamed[to], chance, reward) for to, chance, reward in outcomes]
                for action, outcomes in actions.items()
            }
    return many


def solved(problem, gamma, average):
    try:
        return mdpsolve.solve(model_of(oracle.as_yaml(problem, gamma)), average=average)
    except mdpsolve.NoAnswer:
        return None


@pytest.mark.parametrize("average", [False, True])
def test_each_copy_gets_the_answer_of_the_one(seeds, engine, average):
    for seed in seeds[::4]:
        problem, gamma = oracle.random_problem(random.Random(seed), extreme=False)
        one, many = solved(problem, gamma, average), solved(copies_of(problem), gamma, average)
        assert (one is None) == (many is None), seed
        if one is None:
            continue
        acting = len(problem) - 1
        for name in ("values", "policy", "bias")[: 2 + average]:
            expected = np.tile(getattr(one, name)[:acting], COPIES)
            assert getattr(many, name)[1:] == approx(expected, rel=2e-6, abs=2e-6), (seed, name)
        for state in list(problem)[:acting]:
            assert many.optimal_actions(f"{state}_7") == one.optimal_actions(state), seed
