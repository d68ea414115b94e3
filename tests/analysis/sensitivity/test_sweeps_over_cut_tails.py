"""An interval sweep refuses what `solve` would, wherever in its range that is."""

import pytest
from conftest import model_of
from pytest import approx

import mdpsolve

# A game pays 2**n, which is worth 2p / (2p - 1) if p is above a half, and else has no mean.
GAME = """
parameters: {fee: 5, p: 0.9}
rules:
  state: {home: 0..1}
  action: {play: 0..1}
  terminal: home == 1
  steps:
    - {when: play == 1, draw: {n: geometric(p)}, reward: 2**n - fee}
    - set: {home: 1 - play}
"""
RARE_RUIN = """
gamma: 1
parameters: {fee: 5}
rules:
  state: {ruined: 0..1}
  action: {play: 0..1}
  steps:
    - draw: {n: poisson(1)}
      set: {ruined: 1 if n > 400 else ruined}
      reward: play*(1 - fee) - ruined
"""


@pytest.mark.parametrize("gamma", [0.9, 1])
def test_a_fair_fee_that_is_only_the_place_of_the_cut(gamma):
    with pytest.raises(mdpsolve.InputError, match="cut off"):
        mdpsolve.sweep(model_of(GAME, gamma=gamma, p=0.5), parameter="fee")


def test_a_tail_that_matters_only_at_other_values_than_the_file_has():
    with pytest.raises(mdpsolve.InputError, match="cut off"):
        mdpsolve.sweep(model_of(GAME, gamma=0.9), 0.49, 0.51, parameter="p")


def test_a_cut_that_does_not_matter():
    model = model_of(GAME, gamma=0.9, p=0.6)
    assert model.cut_tail
    assert mdpsolve.sweep(model, parameter="fee").thresholds == approx([6])


@pytest.mark.parametrize("options", [{}, {"average": True}, {"at": range(2, 30)}])
def test_a_threshold_beyond_the_cut(options):
    with pytest.raises(mdpsolve.InputError, match="far out in the tail"):
        mdpsolve.sweep(model_of(RARE_RUIN), parameter="fee", **options)
