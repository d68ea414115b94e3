"""A chain that is followed through its steps, against the powers of its matrix."""

import numpy as np
import pytest
from conftest import model_of
from pytest import approx

import mdpsolve
from mdpsolve.analysis.markov_chain import cohort
from mdpsolve.readers.kinds.rules import compiler

# Two lamps flicker. A run warms up, and then it either stops or alternates between two phases.
LAMPS = """
gamma: 0.9
start: {phase: 0, a: 0, b: 0}
parameters: {stops: 0.3}
rules:
  state: {phase: 0..3, a: 0..2, b: 0..2}
  action: {help: 0..1}
  terminal: phase == 3
  steps:
    - draw: {x: "binomial(2, 0.2 + 0.1*a + 0.3*help)"}
      set: {a: x}
      reward: a - help
    - draw: {y: "binomial(2, 0.5 - 0.2*b)"}
      set: {b: y}
    - draw: {warm: bernoulli(0.25), stop: bernoulli(stops)}
      set: {phase: 3 - phase if phase > 0 else warm*(3 if stop else 1)}
"""


@pytest.fixture(autouse=True)
def always_in_steps(monkeypatch):
    monkeypatch.setattr(compiler, "FEW_TRANSITIONS", 0)
    monkeypatch.setattr(compiler, "WORTH_KEEPING_STEPS", 0)
    monkeypatch.setattr(cohort, "MANY_TRANSITIONS", 0)
    monkeypatch.setattr(cohort, "WORTH_THE_STEPS", 0)


def chances_by_step(found, count):
    """From a dense matrix, in which a terminal stays where it is."""
    model = found.model
    assert cohort.Followed(model, found.policy).moves > 1
    chain = model.under(found.policy)
    matrix = np.diag(model.terminal.astype(float))
    matrix[~model.terminal] = chain.rows.as_scipy(model.state_count + 1).toarray()[:, :-1]
    return np.array([found.start @ np.linalg.matrix_power(matrix, k) for k in range(count)])


@pytest.mark.parametrize("policy", ["optimal", "uniform"])
@pytest.mark.parametrize("stops", [0, 0.3, 1])
def test_the_long_run_and_the_way_there(engine, policy, stops):
    found = mdpsolve.analyse(model_of(LAMPS, stops=stops), policy, steps=5)
    chances = chances_by_step(found, 200)
    assert found.distribution[:, :-1] == approx(chances[:6])
    assert found.long_run == approx(chances[-2:].mean(axis=0), abs=1e-9)
    assert found.endings.sum() == approx(stops)
    assert [(len(each.states), each.period) for each in found.classes] == [(18, 2)] * (stops < 1)
    assert found.until_settled.steps == approx(4)
    assert found.until_settled.shares[:9] == approx(chances.sum(axis=0)[:9] / 4)
    assert found.expected_steps == approx(4 if stops == 1 else np.inf)


def test_a_horizon():
    found = mdpsolve.analyse(model_of(LAMPS + "horizon: 6"), "uniform")
    assert found.at_horizon == approx(chances_by_step(found, 7)[-1])
