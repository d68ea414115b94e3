"""A model that keeps its steps gives the answers of its rows, and of plain numpy."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from conftest import model_of
from pytest import approx
from scipy.stats import binom, poisson

import mdpsolve
from mdpsolve import limits
from mdpsolve.readers.kinds.rules import factoring

STORE = """
gamma: 0.95
start: {season: 0, stock: 0}
rules:
  state: {season: 0..5, stock: 0..45}
  action: {order: 0..45 - stock}
  steps:
    - {set: {stock: stock + order}, reward: -order - 4*(order > 0)}
    - draw: {asked: poisson(9), drift: bernoulli(0.3), lost: bernoulli(0.01)}
      set: {stock: "max(stock - asked, 0)", season: (season + drift) % 6}
      reward: (2 + season/5)*min(stock, asked) - 0.1*stock
      measures: {sold: "min(stock, asked)"}
      END
policies:
  refill: {order: 30 - stock if stock < 8 else 0}
"""


def store(ending=False, **settings):
    model = model_of(STORE.replace("END", "end: lost" if ending else ""), **settings)
    assert model.in_steps
    return model


def in_rows(model):
    return replace(model, transitions=model.rows.with_chances(model.probability))


def test_the_values_are_those_of_plain_numpy(engine):
    stock, asked = np.arange(46), np.arange(120)[:, None]
    chance, values = poisson.pmf(asked, 9), np.zeros((6, 46))
    sales = (2 + np.arange(6)[:, None] / 5) * (chance * np.minimum(stock, asked)).sum(axis=0)
    order = stock - stock[:, None]
    cost = np.where(order < 0, np.inf, order + 4 * (order > 0))
    for _ in range(500):
        later = 0.7 * values + 0.3 * np.roll(values, -1, axis=0)
        ahead = (chance * later[:, np.maximum(stock - asked, 0)]).sum(axis=1)
        values = ((sales - 0.1 * stock + 0.95 * ahead)[:, None] - cost).max(axis=2)
    assert mdpsolve.solve(store()).values == approx(values.ravel())


QUESTIONS = {
    "solve": mdpsolve.solve,
    "vi": lambda model: mdpsolve.value_iteration(model, iterations=4),
    "in place": lambda model: mdpsolve.value_iteration(model, iterations=2, in_place=True),
    "pi": mdpsolve.policy_iteration,
    "average": lambda model: mdpsolve.solve(model, average=True),
    "horizon": lambda model: mdpsolve.solve(model.changed(horizon=6)),
    "evaluate": lambda model: mdpsolve.evaluate(model, "refill"),
    "a mix": mdpsolve.evaluate,
    "a policy's average": lambda model: mdpsolve.evaluate(model, "refill", average=True),
}


@pytest.mark.parametrize("question", QUESTIONS)
@pytest.mark.parametrize(
    "settings", [{}, {"ending": True, "gamma": 1}], ids=["discounted", "total"]
)
def test_each_question_gets_the_answer_of_the_rows(engine, question, settings):
    ours, theirs = (
        QUESTIONS[question](each) for each in (store(**settings), in_rows(store(**settings)))
    )
    assert ours.values == approx(theirs.values, rel=2e-6)
    assert np.array_equal(ours.policy, theirs.policy)


def test_the_rows_are_not_needed(run, monkeypatch):
    text = STORE.replace("END", "")
    monkeypatch.setattr(limits, "TRANSITIONS", 40_000)
    for command in [
        "solve",
        "solve --average",
        "solve --horizon 3",
        "vi",
        "pi",
        "evaluate --policy refill",
        "analyse",
        "simulate --episodes 5",
        "show --state 0,44",
        "explain --state 0,44",
    ]:
        assert run(f"{command} -", text).stdout
    assert "transitions to write out" in run.error("export - -o all.npz", text)


def test_a_pickle_keeps_the_steps():
    model = pickle.loads(pickle.dumps(store()))
    assert model.in_steps and mdpsolve.solve(model).values == approx(mdpsolve.solve(store()).values)


SALE = """
gamma: 1
rules:
  state: {left: 0..40, days: 0..25}
  action: {price: 1..12}
  terminal: days == 0
  steps:
    - draw: {buyers: "binomial(30, (1 - price/13)*(1 + days)/60)"}
      let: {sold: "min(buyers, left)"}
      set: {left: left - sold, days: days - 1}
      reward: price*sold
      measures: {turned_away: buyers - sold}
"""


@pytest.mark.parametrize("fewest_cases", [1, 10**9], ids=["draws apart", "draws in their step"])
def test_a_state_with_a_clock(engine, fewest_cases, monkeypatch):
    monkeypatch.setattr(factoring, "FEWEST_CASES_APART", fewest_cases)
    monkeypatch.setattr(factoring, "WORTH_DRAWING_APART", 2)
    left, price, buyers = np.arange(41), np.arange(1, 13)[:, None], np.arange(31)
    values, sold = [np.zeros(41)], np.minimum(buyers[:, None], left)
    for days in range(1, 26):
        chance = binom.pmf(buyers, 30, (1 - price / 13) * (1 + days) / 60)
        values.append((price * (chance @ sold) + chance @ values[-1][left - sold]).max(axis=0))
    model = model_of(SALE)
    result = mdpsolve.solve(model)
    assert result.values == approx(np.transpose(values).ravel())
    assert ("clock" in result.method) == model.in_steps == (fewest_cases == 1)
    assert model.measures["turned_away"][0] == approx(30 * 12 / 13 * 2 / 60)


def test_a_clock_that_a_few_states_turn_back():
    text = STORE.replace("END", "end: season == 5").replace("gamma: 0.95", "gamma: 1")
    text = text.replace(
        "(season + drift) % 6", '"0 if stock == 44 and drift else min(season + 1, 5)"'
    )
    ours, theirs = mdpsolve.solve(model_of(text)), mdpsolve.solve(in_rows(model_of(text)))
    assert ours.values == approx(theirs.values, rel=2e-6)


def test_billions_of_reachable_transitions_are_refused_early(monkeypatch):
    monkeypatch.setattr(limits, "RULE_OUTCOMES", 10**7)
    text = """
        gamma: 0.9
        start: {x: 0}
        rules:
          reachable: true
          state: {x: 0..4000000}
          steps:
            - draw: {jump: "uniform(0, 20000)"}
              set: {x: (7*x + 199*jump) % 4000001}
        """
    with pytest.raises(mdpsolve.InputError, match="the limit is"):
        model_of(text)
