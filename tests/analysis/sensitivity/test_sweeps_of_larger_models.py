"""Sweeps in floats, against closed forms and against the sound solver."""

from fractions import Fraction

import numpy as np
import pytest
from conftest import ROOT, force_arithmetic, model_of
from pytest import approx

import mdpsolve


def test_the_gambler_is_bold_below_a_half_and_timid_above():
    model = mdpsolve.load(ROOT / "problems/gambler.yaml")
    bold, timid = mdpsolve.sweep(model, parameter="p_heads").intervals
    assert bold.high == 0.5 and model.action_name(bold.choice[50]) == "50"
    assert {model.action_name(pair) for pair in timid.choice[1:-1]} == {"1"}


@pytest.mark.parametrize(
    ("side", "name", "low", "high"),
    [(6, "slip", 0, 1), (6, "gamma", 0, 1), (15, "slip", 0.3, 0.35), (25, "slip", 0.3, 0.31)],
)
def test_a_symmetric_grid_changes_only_where_the_old_policy_loses(side, name, low, high):
    grid = f"{{columns: {side}, rows: {side}, slip: 0.2, step_reward: -0.1, terminals: ["
    text = f"gamma: 1\ngrid: {grid}{{at: [1, 1], reward: 1}}, {{at: [3, 3], reward: -1}}]}}"
    found = mdpsolve.sweep(model_of(text), low, high, parameter=name)
    assert not found.sampled and found.thresholds
    for before, each in list(zip(found.intervals, found.intervals[1:], strict=False))[::2]:
        model = model_of(text, **{name: Fraction((each.low + each.high) / 2)})
        best, acting = mdpsolve.solve(model), ~model.terminal
        loss = best.values[model.pair_state] - best.q
        assert loss[each.choice[acting]].max() < 1e-11 < loss[before.choice[acting]].max()


def project(half_width, bystanders):
    """Investing is worth half_width**2 - (gamma - 0.9)**2. Other states make the model large."""
    rows = [f"now, invest, y1, 1, {half_width}**2 - 0.81", "now, skip, T, 1, 0"]
    rows += ["y1, on, y2, 1, 1.8", "y2, on, T, 1, -1"]
    rows += [f"x{k}, on, x{(k + 1) % bystanders}, 1, 1" for k in range(bystanders)]
    return model_of(f"gamma: 0.5\nterminals: [T]\ntransitions: [[{'], ['.join(rows)}]]")


def test_a_narrow_interval_in_a_large_model():
    found = mdpsolve.sweep(project(1e-5, 1500), parameter="gamma")
    assert found.thresholds == approx([0.89999, 0.90001], abs=1e-9) and not found.notes


def test_an_interval_below_rounding_is_found_in_fractions_or_noted():
    found = mdpsolve.sweep(project(1e-11, 45), parameter="gamma")
    assert found.thresholds == [0.89999999999, 0.90000000001]
    found = mdpsolve.sweep(project(1e-11, 1500), parameter="gamma")
    assert not found.thresholds and "Near gamma = 0.8999" in found.notes[0]


def test_a_change_close_to_gamma_one(arithmetic):
    # 1 for ever is worth 1 / (1 - gamma).
    text = "gamma: 0.5\nterminals: [T]\ntransitions: [[A, sell, T, 1, 1e7], [A, keep, A, 1, 1]]"
    found = mdpsolve.sweep(model_of(text), parameter="gamma")
    assert 1 - np.array(found.thresholds) == approx([1e-7], rel=1e-4)


@pytest.mark.parametrize("reward", ["p*p", "abs(p)**2"])
def test_a_free_wait_that_always_ties_hides_no_change(reward):
    text = "gamma: 1\nparameters: {p: 0}\nterminals: [T]\ntransitions:\n"
    text += f"  - [A, wait, A, 1, 0]\n  - [A, sure, T, 1, 1]\n  - [A, vary, T, 1, {reward}]\n"
    model = model_of(text)
    found = mdpsolve.sweep(model, 0, 3, parameter="p")
    assert found.thresholds == approx([1], abs=1e-9)
    assert [model.action_name(each.choice[0]) for each in found.intervals] == ["sure", "vary"]


def test_values_too_ill_conditioned_for_floats_are_sampled_and_say_so(monkeypatch):
    text = "gamma: 1\nparameters: {p: 0.5}\nterminals: [T]\ntransitions:\n  - [A, stop, T, 1, -2]\n"
    text += (
        "  - [A, try, T, 1e-14, -4*p*p]\n  - [A, try, B, 1 - 1e-14, 0]\n  - [B, back, A, 1, 0]\n"
    )
    assert mdpsolve.sweep(model_of(text), 0, 1, parameter="p").thresholds == approx([0.5**0.5])
    force_arithmetic(monkeypatch, "floats")
    found = mdpsolve.sweep(model_of(text), 0, 1, parameter="p")
    assert found.sampled and found.thresholds == approx([0.5**0.5], abs=1e-5)


def test_values_that_grow_too_fast_at_an_end_get_a_note(monkeypatch):
    # Waiting costs 1/p**3 in all, which is 8 at p = 1/2. Paying 8 is only possible in A.
    text = "gamma: 1\nparameters: {p: 0.5}\nterminals: [T]\ntransitions:\n  - [A, pay, T, 1, -8]\n"
    text += "  - [A, wait, B, 1, 0]\n  - [B, wait, T, p**3, -1]\n  - [B, wait, B, 1 - p**3, -1]\n"
    assert not mdpsolve.sweep(model_of(text), parameter="p").notes
    force_arithmetic(monkeypatch, "floats")
    found = mdpsolve.sweep(model_of(text), 0, 1, parameter="p")
    assert found.thresholds == [0.5] and not found.sampled and "missed" in found.notes[0]
