"""No figure depends on where an endless tail is cut."""

import math

import pytest
from conftest import model_of
from pytest import approx

import mdpsolve

FLOOD = """
gamma: 0.9
start: {dry: 1}
rules:
  state: {dry: 0..1}
  terminal: dry == 0
  steps:
    - draw: {rain: poisson(1)}
      set: {dry: "min(max(41 - rain, 0), 1)"}
      reward: 1
"""


@pytest.mark.parametrize("gamma", [0.5, 0.99, 1])
def test_a_tiny_chance_of_ending_counts_at_any_gamma(gamma):
    chance = sum(math.exp(-1) / math.factorial(rain) for rain in range(41, 80))
    assert mdpsolve.analyse(model_of(FLOOD, gamma=gamma)).expected_steps == approx(1 / chance)


def test_a_tiny_chance_of_a_trap_decides_the_long_run():
    step = {
        "draw": {"d": "poisson(1)"},
        "set": {"x": "max(min(d, 40), 40*(x == 40))"},
        "reward": "x",
    }
    model = mdpsolve.load({"rules": {"state": {"x": "0..40"}, "steps": [step]}})
    assert mdpsolve.solve(model, average=True).values == approx(40)


def prize(draw, paid, next_level="0"):
    return f"""
        gamma: 0.5
        rules:
          state: {{level: 0..60}}
          steps:
            - reward: 2**level if level > 0 else 0
              end: level > 0
            - draw: {{x: "{draw}"}}
              set: {{level: "{next_level}"}}
              reward: "{paid}"
        """


def test_a_prize_that_grows_in_the_tail():
    # The mean of 10**x is exp(3*(10 - 1)), most of it from chances below 1e-17.
    assert model_of(prize("poisson(3)", "10**x")).reward[0] == approx(math.exp(27))
    assert mdpsolve.solve(model_of(prize("poisson(3)", "10**x"))).values[0] == approx(
        2 * math.exp(27)
    )


def test_a_prize_that_is_paid_at_the_next_decision():
    # Each of 59 levels adds 1 to the mean, and the last adds 2.
    model = model_of(prize("geometric(0.5)", "0", "min(x, 60)"))
    assert mdpsolve.solve(model).values[0] == approx(0.5 * 61)


@pytest.mark.parametrize("command", ["solve", "vi", "evaluate", "analyse --start 0", "simulate"])
@pytest.mark.parametrize(("paid", "next_level"), [("2**x", "0"), ("0", "x")])
def test_a_figure_that_depends_on_the_cut_is_refused(run, command, paid, next_level):
    refusal = run.error(f"{command} -", prize("geometric(0.5)", paid, next_level))
    assert "depend on where an endless draw is cut off" in refusal


def test_a_prize_whose_mean_is_reached_slowly_is_right_or_refused(run):
    # The mean of b**x is b/(2 - b). At b = 1.96 the terms past a prize of 1e100 still add 0.1%.
    found = run.json("solve -", prize("geometric(0.5)", "1.5**x"))
    assert found["values"]["0"] == approx(2 * 3)
    assert "is cut off" in run.error("solve -", prize("geometric(0.5)", "1.96**x"))


def test_two_endless_draws_in_one_step():
    model = model_of("""
        gamma: 0.5
        rules:
          state: {n: 0..0}
          steps:
            - draw: {a: geometric(0.5), b: poisson(2)}
              reward: a + b + (1e40 if a > 133 else 0)
        """)
    assert model.reward[0] == approx(2 + 2 + 1e40 / 2**133)


def test_a_cut_that_changes_nothing_is_only_noted():
    result = mdpsolve.solve(model_of(prize("poisson(1)", "0", "x + 1")))
    assert result.values[0] == approx(math.e) and "are left out" in result.notes[0]


@pytest.mark.parametrize(("threshold", "paid"), [(200, "1"), (30, "pay[rain]")])
def test_a_threshold_beyond_the_cut_leaves_no_long_run(run, threshold, paid):
    text = FLOOD.replace("41", str(threshold)).replace("reward: 1", f"reward: {paid}")
    text += f"parameters: {{pay: {[1] * 25}}}\n"
    assert run.json("solve -", text)["values"]["1"] == approx(10)
    for command in ("solve --average", "solve --gamma 1", "analyse"):
        assert "may decide the long run" in run.error(f"{command} -", text)
