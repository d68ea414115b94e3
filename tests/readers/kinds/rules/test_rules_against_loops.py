"""The compiler, and the real outcomes, against plain loops over every draw."""

import math
from collections import Counter
from fractions import Fraction
from functools import partial

import numpy as np
import pytest
from conftest import model_of
from pytest import approx

from mdpsolve import arrays
from mdpsolve.analysis.outcomes import list_outcomes, outcome_source
from mdpsolve.readers.kinds.rules import compiler, unmerged

MIXED = """
gamma: 0.9
rules:
  state: {a: 0..3, b: -1..1}
  action: {mode: [low, high], n: 1..2}
  allowed: mode == 'high' or n <= a + 1
  steps:
    - draw: {x: 'binomial(3*n, 0.5)', y: 'uniform(0, x)'}
      set: {a: 'min(a + x, 3)', b: 'max(b - y, -1)'}
      reward: a*x/10
    - draw: {z: bernoulli(0.3 if mode == 'low' else 0.6)}
      set: {a: 'max(a - z, 0)', b: 1 if a == 3 else b}
      reward: (b - n*z)/10
"""
# Many rows are equal, or equal but for a reward.
REDRAWN = """
gamma: 0.9
rules:
  state: {a: 0..5, b: 0..5}
  action: {mode: [stay, half, all], n: 1..1}
  steps:
    - reward: -a*n
    - draw: {x: 'uniform(0, 5)'}
      set: {a: x if mode == 'all' else a}
      reward: b
    - draw: {y: 'binomial(5, (a + 1)/7)'}
      set: {b: b if mode == 'stay' else y}
      reward: y if mode == 'half' else 0
    - reward: a*b
"""
# Steps that may not happen, lets that outlive their draws, and two ways to end.
ENDING = """
gamma: 0.9
rules:
  state: {a: 0..3, b: 0..2}
  action: {mode: [calm, wild], n: 1..2}
  let: {before: a + n}
  steps:
    - draw: {x: 'uniform(0, 2)', y: 'binomial(x + n, 1/4)'}
      let: {owed: x - y, tip: y/10}
      set: {a: a + y}
      reward: tip
      end: a + y > 3
      measures: {drawn: x}
    - when: mode == wild and a != 1
      draw:
        z: {over: 0..2, weight: z + b}
      let: {owed: owed*z, bonus: before - z}
      set: {b: z}
      end: z == 0
      measures: {drawn: z}
    - reward: owed + a + (bonus if mode == wild and a != 1 else 0)
"""


def ending(a, b, mode, n, measured=False):
    for x in range(3):
        for y, chance in binomial(x + n, Fraction(1, 4)):
            tip = Fraction(y, 10)
            if a + y > 3:
                yield "(end)", x if measured else tip, chance / 3
            elif mode == "calm" or a + y == 1:
                yield f"({a + y},{b})", x if measured else tip + x + a, chance / 3
            else:
                for z in range(b == 0, 3):
                    reward = tip + ((x - y) * z + a + y + a + n - z) * (z > 0)
                    name = f"({a + y},{z})" if z else "(end)"
                    yield name, x + z if measured else reward, chance / 3 * (z + b) / (3 + 3 * b)


def binomial(n, p):
    return [(k, math.comb(n, k) * p**k * (1 - p) ** (n - k)) for k in range(n + 1)]


def mixed(a, b, mode, n):
    rate = Fraction(3 if mode == "low" else 6, 10)
    for x, chance in binomial(3 * n, Fraction(1, 2)):
        for y in range(x + 1):
            for z, later in binomial(1, rate):
                a2, b2 = min(a + x, 3), max(b - y, -1)
                name = f"({max(a2 - z, 0)},{1 if a2 == 3 else b2})"
                yield name, Fraction(a * x + b2 - n * z, 10), chance / (x + 1) * later


def redrawn(a, b, mode, n):
    for x in range(6):
        a2 = x if mode == "all" else a
        for y, chance in binomial(5, Fraction(a2 + 1, 7)):
            b2 = b if mode == "stay" else y
            yield f"({a2},{b2})", -a * n + b + (y if mode == "half" else 0) + a2 * b2, chance / 6


def truth(model, pair, loop):
    """The chance of each next state and reward."""
    a, b = map(int, model.states[model.pair_state[pair]].strip("()").split(","))
    mode, n = model.action_name(pair).strip("()").split(",")
    chances = Counter()
    for name, reward, chance in loop(a, b, mode, int(n)):
        chances[name, reward] += chance
    return chances


@pytest.fixture(params=["whole", "in small pieces"])
def pieces(request, monkeypatch):
    """Small pieces take the paths of a large model."""
    if request.param != "whole":
        monkeypatch.setattr(arrays, "ENTRIES_AT_ONCE", 70)
        monkeypatch.setattr(compiler, "FEW_TRANSITIONS", 0)
        monkeypatch.setattr(compiler, "WORTH_KEEPING_STEPS", 0)
        monkeypatch.setattr(unmerged, "MOST_TABULATED", 0)


each_model = pytest.mark.parametrize(
    ("text", "loop", "pair_count"),
    [(MIXED, mixed, 45), (REDRAWN, redrawn, 108), (ENDING, ending, 48)],
    ids=["a", "b", "c"],
)


@each_model
def test_the_merged_model(text, loop, pair_count, pieces):
    model = model_of(text)
    assert model.pair_count == pair_count
    for pair in range(pair_count):
        chances, paid = Counter(), Counter()
        for (name, reward), chance in truth(model, pair, loop).items():
            chances[name] += float(chance)
            paid[name] += float(chance * reward)
        outcomes = model.outcomes(pair)
        names = [model.successor_name(state) for state in model.successor[outcomes]]
        assert sorted(names) == sorted(chances)
        assert model.probability[outcomes] == approx([chances[name] for name in names])
        assert model.reward[pair] == approx(paid.total())


@each_model
@pytest.mark.parametrize("exact", [False, True])
def test_the_listed_outcomes(text, loop, pair_count, exact, pieces):
    model = model_of(text).as_fractions() if exact else model_of(text)
    pairs = np.arange(pair_count)[::-2]
    table = list_outcomes(model, pairs).table
    for row, pair in enumerate(pairs):
        expected = truth(model, pair, loop)
        assert len(table.outcomes(row)) == len(expected)
        for outcome in table.outcomes(row):
            reward = Fraction(table.reward[outcome]).limit_denominator(1000)
            chance = expected[model.successor_name(table.successor[outcome]), reward]
            assert table.probability[outcome] == (chance if exact else approx(float(chance)))


@each_model
def test_the_sampled_outcomes(text, loop, pair_count, pieces):
    model, count = model_of(text), 20_000
    pairs = [4, 20, pair_count - 1]
    sample = outcome_source(model).sampled(np.tile(pairs, count), np.random.default_rng(3))
    for index, pair in enumerate(pairs):
        expected = {(s, float(r)): float(p) for (s, r), p in truth(model, pair, loop).items()}
        states, rewards = sample.successor[index::3], sample.reward[index::3].round(9)
        counts = Counter(zip(states.tolist(), rewards.tolist(), strict=True))
        seen = {(model.successor_name(state), reward): n for (state, reward), n in counts.items()}
        assert seen.keys() <= expected.keys()
        for outcome, chance in expected.items():
            assert abs(seen.get(outcome, 0) - count * chance) <= 1 + 4.5 * (count * chance) ** 0.5


def test_the_measures(pieces):
    model = model_of(ENDING)
    for pair in range(model.pair_count):
        amounts = truth(model, pair, partial(ending, measured=True))
        mean = sum(amount * chance for (_, amount), chance in amounts.items())
        assert model.measures["drawn"][pair] == approx(float(mean))


def test_equal_rows_are_worked_out_once_and_agree_to_the_last_bit():
    model = model_of(REDRAWN)
    rows = {
        (model.successor[outcomes].tobytes(), model.probability[outcomes].tobytes())
        for pair in range(model.pair_count)
        if model.action_name(pair) != "(stay,1)"
        for outcomes in [model.outcomes(pair)]
    }
    assert len(rows) == 6 + 1


def test_the_sum_of_two_dice_has_one_outcome_for_each_total(pieces):
    model = model_of("""
        gamma: 0.9
        rules:
          state: {total: 2..12}
          action: [roll]
          steps:
            - {draw: {x: "uniform(1, 6)", y: "uniform(1, 6)"}, set: {total: x + y}}
        """)
    assert model.successor.tolist() == [*range(11)] * 11
    assert 36 * model.probability == approx([1, 2, 3, 4, 5, 6, 5, 4, 3, 2, 1] * 11)


def test_rows_with_the_same_next_states_but_other_chances_stay_apart(pieces):
    model = model_of("""
        gamma: 0.9
        rules:
          state: {s: 0..5}
          action: [go]
          steps:
            - {draw: {x: bernoulli(0.5)}, reward: x}
            - {draw: {y: "binomial(5, (s + 1)/7)"}, set: {s: y}}
        """)
    assert model.probability[::6] == approx([((6 - s) / 7) ** 5 for s in range(6)])
