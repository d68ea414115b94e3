"""Sweeps of gamma and of parameters that enter by + - * /, against every policy in fractions."""

import math
import random
from fractions import Fraction
from typing import NamedTuple

import oracle
import pytest
from conftest import model_of

import mdpsolve

# What some of the oracle's numbers become: as text for the file, and as a function for the oracle.
CHANCES = {
    Fraction(1, 2): [("p", lambda p: p), ("1 - p", lambda p: 1 - p)],
    Fraction(1, 4): [("p*p", lambda p: p * p), ("1 - p**2", lambda p: 1 - p * p)],
    Fraction(9, 10): [
        ("1/(1 + 3*p)", lambda p: 1 / (1 + 3 * p)),
        ("q", lambda p: 1 - 1 / (1 + 3 * p)),
    ],
}
REWARDS = {
    -2: ("3*p - 2", lambda p: 3 * p - 2),
    2: ("-8*p*(1 - p) + 1", lambda p: 1 - 8 * p * (1 - p)),
}
NARROWEST = {"fractions": 13, "floats": 5}


class Case(NamedTuple):
    cells: dict  # like one of the oracle's problems, with a text and a function for each number
    gamma: tuple
    planted: Fraction  # the middle of a narrow interval


def fixed(number):
    return str(number), lambda p: number


def random_case(seed, arithmetic, of_gamma, ends=True):
    rng = random.Random(seed)
    problem, gamma = oracle.random_problem(rng, extreme=False)
    gamma = gamma if gamma == 1 or arithmetic == "fractions" else min(gamma, Fraction(99, 100))
    states = [state for state in problem if problem[state]]

    def outcomes(rows):
        chances = [fixed(chance) for _, chance, _ in rows]
        rewards = [fixed(reward) for *_, reward in rows]
        if not of_gamma:
            chances = CHANCES.get(rows[0][1], chances)
            rewards = [REWARDS.get(reward, fixed(reward)) for *_, reward in rows]
        targets = [to if ends or to != "T" else rng.choice(states) for to, *_ in rows]
        return list(zip(targets, chances, rewards, strict=True))

    cells = {s: {a: outcomes(rows) for a, rows in problem[s].items()} for s in states}
    middle = Fraction(rng.randint(50, 950), 1000) + Fraction(1, 7919)
    width = Fraction(1, 10 ** rng.randint(2, NARROWEST[arithmetic]))
    one, zero = fixed(Fraction(1)), fixed(Fraction(0))
    if of_gamma:
        # Investing is worth width**2 - (gamma - middle)**2.
        cells["gate"] = {
            "skip": [("T", one, zero)],
            "invest": [("y1", one, fixed(width**2 - middle**2))],
        }
        cells["y1"] = {"on": [("y2", one, fixed(2 * middle))]}
        cells["y2"] = {"on": [("T", one, fixed(Fraction(-1)))]}
        return Case(cells | {"T": {}}, ("0.5", lambda p: p), middle)
    bump = f"({width})**2 - (p - {middle})**2", lambda p: width**2 - (p - middle) ** 2
    cells["gate"] = {"skip": [("s0", one, zero)], "invest": [("s0", one, bump)]}
    discount = ("(1 + p)/2", lambda p: (1 + p) / 2) if seed % 7 == 0 else fixed(gamma)
    return Case(cells | ({"T": {}} if ends else {}), discount, middle)


def problem_with(case, number):
    return {
        state: {a: [(to, number(p), number(r)) for to, p, r in rows] for a, rows in actions.items()}
        for state, actions in case.cells.items()
    }


def swept(case, of_gamma, sign=1, average=False, **settings):
    """The model and its intervals. With a sign of -1 the file has costs."""
    written = problem_with(case, lambda cell: cell[0])
    rows = [
        f'  - [{state}, {action}, {to}, "{chance}", "{sign}*({reward})"]\n'
        for state, actions in written.items()
        for action, outcomes in actions.items()
        for to, chance, reward in outcomes
    ]
    text = f"gamma: {case.gamma[0]}\nobjective: {'max' if sign == 1 else 'min'}\n"
    text += f"parameters: {{p: 0.3, q: 3*p/(1 + 3*p)}}\nstates: [{', '.join(written)}]\n"
    if "T" in written:
        text += "terminals: [T]\n"
    model = model_of(text + "transitions:\n" + "".join(rows), **settings)
    name = "gamma" if of_gamma else "p"
    return model, mdpsolve.sweep(model, 0, 1, parameter=name, average=average)


def named(model, choice):
    return {s: model.action_name(p) for s, p in zip(model.states, choice, strict=True) if p >= 0}


def check(case, sweep, is_optimal):
    """Each policy is optimal up to its interval's ends, and stops being so just beyond."""
    assert not sweep.sampled
    for before, each in zip([None, *sweep.intervals], sweep.intervals, strict=False):
        low, high = Fraction(each.low), Fraction(each.high)
        margin = min((high - low) / 50, Fraction(1, 10**7))
        inside = [low + margin, low + (high - low) * Fraction(31, 71), high - margin]
        for p in [*inside, case.planted]:
            assert not low < p < high or is_optimal(each, p), float(p)
        assert before is None or not is_optimal(before, inside[0]), float(low)


@pytest.mark.parametrize("of_gamma", [True, False])
def test_no_interval_is_missed(seeds, arithmetic, of_gamma):
    for seed in seeds[: len(seeds) // 8]:
        case = random_case(seed, arithmetic, of_gamma)

        def truth(p, case=case):
            problem, gamma = problem_with(case, lambda cell: cell[1](p)), case.gamma[1](p)
            return problem, gamma, oracle.optimum(problem, gamma)

        try:
            model, sweep = swept(case, of_gamma, (-1) ** seed)
        except mdpsolve.NoAnswer:
            assert any(truth(Fraction(k, 41))[2] is None for k in range(1, 41)), seed
            continue

        def is_optimal(interval, p, model=model, truth=truth):
            problem, gamma, best = truth(p)
            if best is None or math.inf in best.values():
                return interval.choice is None
            if interval.choice is None:
                return False
            return oracle.Chain(problem, named(model, interval.choice)).values(gamma) == best

        check(case, sweep, is_optimal)


@pytest.mark.parametrize("of_gamma", [True, False])
def test_every_stage_of_a_horizon(seeds, arithmetic, of_gamma):
    for seed in seeds[: len(seeds) // 15]:
        case, horizon, last = random_case(seed, arithmetic, of_gamma), 3 + seed % 3, seed % 2
        model, sweep = swept(case, of_gamma, horizon=horizon, initial_values=f"s0={last}")

        def is_optimal(interval, p, case=case, model=model, last=last):
            problem, gamma = problem_with(case, lambda cell: cell[1](p)), case.gamma[1](p)
            values = dict.fromkeys(problem, 0) | {"s0": last}
            for choice in interval.stages[::-1]:
                q = {
                    s: {
                        a: sum(c * (r + gamma * values[t]) for t, c, r in rows)
                        for a, rows in acts.items()
                    }
                    for s, acts in problem.items()
                }
                values = {s: max(q[s].values(), default=0) for s in problem}
                if any(q[s][action] < values[s] for s, action in named(model, choice).items()):
                    return False
            return True

        assert len(sweep.intervals[0].stages) == horizon
        check(case, sweep, is_optimal)


def test_the_long_run_average(seeds, arithmetic):
    computed = 0
    for seed in seeds[: len(seeds) // 15]:
        case = random_case(seed, arithmetic, of_gamma=False, ends=False)
        for actions in case.cells.values():  # a way back to s0 leaves one closed class
            for action, rows in actions.items():
                halved = [(t, (f"({c})/2", lambda p, f=f: f(p) / 2), r) for t, (c, f), r in rows]
                actions[action] = [*halved, ("gate", fixed(Fraction(1, 2)), fixed(Fraction(0)))]
        model, sweep = swept(case, of_gamma=False, average=True)
        assert not sweep.sampled
        for each in sweep.intervals:
            low, high = Fraction(each.low), Fraction(each.high)
            for p in (low + (high - low) / 50, high - (high - low) / 50, case.planted):
                problem = problem_with(case, lambda cell, p=p: cell[1](p))
                gains = oracle.Chain(problem, named(model, each.choice)).gains()
                assert not low < p < high or gains == oracle.best_gains(problem), seed
        computed += len(sweep.thresholds)
    assert computed >= 2 * (len(seeds) // 15)
