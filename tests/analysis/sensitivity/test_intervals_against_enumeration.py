"""The intervals of a sweep, against every policy of random small MDPs."""

import math
import random
from fractions import Fraction

import oracle
import pytest
from conftest import model_of

import mdpsolve


@pytest.mark.parametrize("average", [False, True])
def test_sweep_intervals(seeds, arithmetic, average):
    swept = 0
    for seed in seeds[: len(seeds) // (10 if average else 3)]:
        problem, gamma = oracle.random_problem(random.Random(seed), extreme=False)
        text = oracle.as_yaml(problem, gamma).replace('"-1"]', '"r"]').replace('"2"]', '"1 - 2*r"]')
        if '"r"' not in text:
            continue
        model = model_of(text.replace("{", '{"parameters": {"r": 0}, ', 1))
        try:
            intervals = mdpsolve.sweep(model, -3, 3, average=average).intervals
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
                if average:
                    assert oracle.Chain(there, policy).gains() == oracle.best_gains(there), seed
                else:
                    assert oracle.Chain(there, policy).values(gamma) == truth, seed
    assert swept > len(seeds) // 30
