"""The long-run average against every policy of random small MDPs, and against closed forms."""

import random
from fractions import Fraction

import numpy as np
import oracle
import pytest
from conftest import model_of
from pytest import approx

import mdpsolve
from mdpsolve.solvers.engine import choice


def named_policy(result):
    model = result.model
    return {s: model.actions[a] for s, a in zip(model.states, result.policy, strict=True) if a >= 0}


@pytest.mark.parametrize("as_if_large", [False, True])
def test_the_policy_has_the_best_gain_and_then_the_best_bias(
    seeds, engine, as_if_large, monkeypatch
):
    if as_if_large:
        monkeypatch.setattr(choice, "CLASSROOM_STATES", 0)
    for seed in seeds[::2]:
        problem, gamma = oracle.random_problem(random.Random(seed), extreme=False)
        sign, gains, biases = (
            (-1) ** (seed // 2),
            oracle.best_gains(problem),
            oracle.best_biases(problem),
        )
        result = mdpsolve.solve(model_of(oracle.as_yaml(problem, gamma, sign)), average=True)
        chain = oracle.Chain(problem, named_policy(result))
        assert (chain.gains(), chain.biases()) == (gains, biases), seed
        for state, gain, bias in zip(problem, result.values, result.bias, strict=True):
            assert abs(sign * Fraction(gain) - gains[state]) <= result.error_bound, seed
            assert abs(sign * Fraction(bias) - biases[state]) <= result.bias_error_bound, seed


def test_extreme_numbers_are_right_or_refused(seeds):
    for seed in seeds:
        problem, gamma = oracle.random_problem(random.Random(seed))
        try:
            result = mdpsolve.solve(model_of(oracle.as_yaml(problem, gamma)), average=True)
        except mdpsolve.NoAnswer:
            continue
        scale = result.model.reward_scale
        for found, truth in [(result.values, oracle.best_gains), (result.bias, oracle.best_biases)]:
            expected = [float(each) for each in truth(problem).values()]
            assert found == approx(expected, rel=1e-6, abs=1e-6 * scale), seed


QUEUE = """
objective: min
parameters: {room: 60, power: 1}
rules:
  state: {n: 0..room}
  action: [plain, dearer]
  steps:
    - draw: {move: {1: 0.3, -1: 0.6, 0: 0.1}}
      set: {n: "min(max(n + move, 0), room)"}
      reward: n**power + 0.01*(action == dearer)
"""


@pytest.mark.parametrize("power", [1, 2, 3])
def test_a_short_queue_does_not_feel_a_room_that_it_never_fills(engine, power):
    """The length is geometric with ratio 1/2. Each h(n+1) - h(n) follows from the one before."""
    lengths = range(200)
    gain = sum(Fraction(n**power, 2 ** (n + 1)) for n in lengths)
    rises = [gain / Fraction(3, 10)]
    for n in range(1, 60):
        rises.append((gain - n**power + Fraction(6, 10) * rises[-1]) / Fraction(3, 10))
    first = -sum(rise / 2 ** (n + 1) for n, rise in enumerate(rises))
    result = mdpsolve.solve(model_of(QUEUE, room=20_000, power=power), average=True)
    assert result.values[0] == approx(float(gain))
    assert result.bias[:2] == approx([float(first), float(first + rises[0])])
    assert result.optimal_actions(0) == result.optimal_actions(50) == ["plain"]


def test_an_overloaded_queue(engine):
    result = mdpsolve.solve(
        model_of(QUEUE.replace("n + move", "n - move"), room=3000), average=True
    )
    assert result.values == approx(2999) and np.isfinite(result.bias).all()


def test_a_critical_queue_whose_bias_passes_through_zero(engine):
    """Every length is equally likely, and by symmetry the bias of the middle one is 0."""
    text = QUEUE.replace("{1: 0.3, -1: 0.6, 0: 0.1}", "{1: 0.3, -1: 0.3, 0: 0.4}")
    result = mdpsolve.solve(model_of(text, room=20_000), average=True)
    assert result.values == approx(10_000)
    assert abs(result.bias[10_000]) <= result.bias_error_bound < 1e-6 * result.bias.max()


def test_a_policy_that_stays_put(engine):
    model = mdpsolve.load({"gambler": {"goal": 300, "p_heads": 0.4, "allow_zero_stake": True}})
    idle = mdpsolve.evaluate(model, "0", average=True)
    assert not idle.values.any() and not idle.bias[1:300].any()
    assert mdpsolve.solve(model, average=True).bias[150] == approx(0.4)


def test_only_the_long_run_needs_no_gamma(run):
    model = model_of(QUEUE)
    for solver in (mdpsolve.solve, mdpsolve.value_iteration, mdpsolve.evaluate, mdpsolve.analyse):
        with pytest.raises(mdpsolve.InputError, match="gamma, the discount, is missing"):
            solver(model)
    for command in ("pi", "show", "explain", "simulate", "sweep-r --param power --at 1"):
        assert "gamma, the discount, is missing" in run.error(f"{command} -", QUEUE)
    assert run.json("solve - --average", QUEUE)["bias_error_bound"] < 1e-6


def test_a_gain_that_is_better_by_a_last_digit(engine):
    model = model_of("""
        transitions:
          - [a, stay, a, 1, 1]
          - [a, go, b, 1, -100]
          - [b, stay, b, 1, 1.000000000000001]
          - [b, back, a, 1, 0]
        """)
    result = mdpsolve.solve(model, average=True)
    assert result.optimal_actions("a") == ["go"] and result.bias == approx([-101, 0])


def test_a_last_digit_decides_in_many_copies_too(engine):
    model = model_of("""
        rules:
          state: {x: 0..2, copy: 1..300}
          action: {bribed: 0..1}
          steps:
            - reward: 100*bribed if x == 0 else 1 if x == 1 else 0.999999999999999
              set: {x: 1 + bribed if x == 0 else x}
        """)
    assert mdpsolve.solve(model, average=True).bias[:300] == approx(-1)


def test_a_huge_total_does_not_hide_a_dearer_action():
    model = model_of("""
        gamma: 1
        transitions:
          - [alive, dear, alive, 1 - 1e-13, 1]
          - [alive, dear, dead, 1e-13, 1]
          - [alive, cheap, alive, 1 - 1e-13, 2]
          - [alive, cheap, dead, 1e-13, 2]
        terminals: [dead]
        """)
    for average in (False, True):
        assert mdpsolve.solve(model, average=average).optimal_actions("alive") == ["cheap"]
