"""Sweeps that share compilations and samples, and sweeps of models in steps."""

import math
from fractions import Fraction

import numpy as np
import pytest
from conftest import WORLD, model_of
from pytest import approx

import mdpsolve
from mdpsolve.analysis.sensitivity import points
from mdpsolve.analysis.sensitivity.parameter import Parameter
from mdpsolve.analysis.sensitivity.thresholds import sampling, series
from mdpsolve.model.transitions.steps import Steps
from mdpsolve.readers.problem import Problem

TOP = 60
SHOP = f"""
gamma: 0.9
parameters: {{mean: 30, r: 5, spoil: 0.1}}
rules:
  state: {{stock: 0..{TOP}}}
  action: {{order: 0..{TOP} - stock}}
  steps:
    - {{set: {{stock: stock + order}}, reward: -2*order - order**2/50}}
    - draw: {{demand: poisson(mean)}}
      reward: r*min(demand, stock)
      set: {{stock: "max(stock - demand, 0)"}}
    - {{draw: {{bad: bernoulli(spoil)}}, set: {{stock: stock*(1 - bad)}}}}
"""


def shop_q(mean=30, r=5, spoil=0.1, gamma=0.9):
    """The optimal Q by stock and order, from dense policy iteration."""
    size = TOP + 1
    chance = [math.exp(k * math.log(mean) - mean - math.lgamma(k + 1)) for k in range(size)]
    left = np.zeros((size, size))
    for stock in range(size):
        left[stock, 1 : stock + 1] = chance[:stock][::-1]
    stock, order = np.ogrid[:size, :size]
    sales = np.arange(size) - left @ np.arange(size)
    left *= 1 - spoil
    left[:, 0] = 1 - left.sum(axis=1)
    after = np.minimum(stock + order, TOP)
    reward = np.where(stock + order <= TOP, r * sales[after] - 2 * order - order**2 / 50, -np.inf)
    policy, states = np.zeros(size, dtype=int), np.arange(size)
    for _ in range(20):
        matrix = np.identity(size) - gamma * left[states + policy]
        q = reward + gamma * (left @ np.linalg.solve(matrix, reward[states, policy]))[after]
        policy = q.argmax(axis=1)
    return q


@pytest.fixture
def compiled(monkeypatch):
    """The changes with which the problem is compiled."""
    calls, usual = [], Problem.compile

    def compile_and_count(problem, changes, exact):
        calls.append(changes)
        return usual(problem, changes, exact)

    monkeypatch.setattr(Problem, "compile", compile_and_count)
    return calls


@pytest.mark.parametrize("eliminating", [False, True])
@pytest.mark.parametrize(
    ("name", "low", "high"),
    [("mean", 29, 31), ("r", 4.5, 5.5), ("spoil", 0.05, 0.2), ("gamma", 0.7, 0.95)],
)
def test_thresholds_of_a_model_in_steps(monkeypatch, compiled, eliminating, name, low, high):
    monkeypatch.setattr(sampling, "SAMPLED_TRANSITIONS", 0)
    monkeypatch.setattr(series, "MANY_PAIRS", 0 if eliminating else math.inf)
    model = model_of(SHOP)
    found = mdpsolve.sweep(model, low, high, parameter=name)
    assert isinstance(model.transitions, Steps) and "rows" not in vars(model.transitions)
    assert found.sampled == (name == "mean") and len(found.thresholds) > 10
    assert len(compiled) < 30
    for each in found.intervals:
        orders = each.choice - model.first_pair[:-1]
        for x in (each.low + 1e-7, each.high - 1e-7):
            assert (shop_q(**{name: x}).argmax(axis=1) == orders).all()


def test_a_large_model_says_how_few_samples_it_had(monkeypatch, compiled):
    monkeypatch.setattr(sampling, "SAMPLED_TRANSITIONS", 0)
    found = mdpsolve.sweep(model_of(SHOP), 30, 30.01, parameter="mean")
    assert "trying 9 values" in found.notes[0] and 9 <= len(compiled) < 15


def choice_of(reward, safe):
    return model_of(
        "gamma: 0\nparameters: {p: 0.5}\nrules:\n  state: {n: 0..0}\n  action: {go: 0..1}\n"
        f'  steps: [{{reward: "go*({reward}) + (1 - go)*({safe})"}}]\n'
    )


def test_a_curve_through_the_samples_shows_an_interval_between_them():
    found = mdpsolve.sweep(choice_of("exp(-(p - 0.3137)**2)", "exp(-1e-8)"), 0, 1, parameter="p")
    assert found.sampled and found.thresholds == approx([0.3136, 0.3138], abs=1e-9)


@pytest.mark.parametrize("start", [0.0213, 0.4711, 0.9724])
def test_a_jump_as_wide_as_a_200th_of_the_range_is_found(start):
    found = mdpsolve.sweep(choice_of(f"{start} < p < {start} + 0.005", 0.5), 0, 1, parameter="p")
    assert found.thresholds == approx([start, start + 0.005], abs=1e-9)


@pytest.mark.parametrize("reward", ["sqrt(p)", "p*p*sqrt(2)"])
def test_a_range_narrower_than_floats_can_divide(reward):
    found = mdpsolve.sweep(choice_of(reward, 0.5), 1, 1 + Fraction(1, 10**15), parameter="p")
    assert [each.choice.tolist() for each in found.intervals] == [[1]]


def test_steps_without_a_discount():
    # Each day earns r, and each unit that is kept sells with a chance of a half.
    model = model_of(
        "gamma: 1\nparameters: {r: -1}\nrules:\n  state: {n: 0..80}\n  action: {keep: 0..n}\n"
        "  terminal: n == 0\n  steps:\n    - {set: {n: keep}, reward: r - (n - keep)}\n"
        '    - {draw: {sold: "binomial(n, 1/2)"}, set: {n: n - sold}}\n'
    )
    found = mdpsolve.sweep(model)
    assert model.in_steps and "rows" not in vars(model.transitions)
    # The last unit takes two days to sell, against one day and a cost of 1 to throw it away.
    keeps_one = [each.choice[1] == model.first_pair[1] + 1 for each in found.intervals]
    assert found.intervals[keeps_one.index(True)].low == approx(-1, abs=1e-12)


@pytest.mark.parametrize("engine", ["numpy", "numba"])
def test_every_model_of_a_sweep_keeps_the_engine(monkeypatch, engine):
    if engine == "numba":
        pytest.importorskip("numba")
    engines, usual = [], Parameter.model_at

    def model_at(*arguments, **keywords):
        engines.append((model := usual(*arguments, **keywords)).engine)
        return model

    monkeypatch.setattr(Parameter, "model_at", model_at)
    for options in ({"at": [-1]}, {"parameter": "slip"}, {"parameter": "gamma", "at": [0.5]}):
        mdpsolve.sweep(model_of(WORLD), engine=engine, **options)
    assert set(engines) == {engine}


def test_many_points_choose_the_engine_together(monkeypatch):
    monkeypatch.delenv("MDPSOLVE_NO_NUMBA", raising=False)
    model = model_of(SHOP)
    assert [points.ready_for_points(model, count).engine for count in (1, 1000)] == [
        "auto",
        "numba",
    ]


def test_points_do_not_each_keep_a_model():
    model = model_of(SHOP)
    for point in mdpsolve.sweep(model, parameter="mean", at=[20, 40]).points:
        assert point.model is model
        assert point.values == approx(shop_q(mean=point.at).max(axis=1))
