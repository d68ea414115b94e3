"""A parameter that reaches the rewards or chances by way of lets, lists and endings."""

import pytest
from conftest import model_of
from pytest import approx

import mdpsolve
from mdpsolve.analysis.sensitivity.dependence.of_problem import form_of


def bet(steps, safe, parameters="", keys=""):
    """One decision: a sure reward, or that of the steps."""
    return (
        f"gamma: 0\nparameters: {{p: 0.5, {parameters}}}\nstart: 1\nrules:\n  state: {{n: 1..2}}\n"
        f"  action: {{go: 0..1}}\n  {keys}\n  steps: [{{reward: (1 - go)*({safe})}}, {steps}]\n"
    )


def swept(text):
    return mdpsolve.sweep(model_of(text), 0, 1, parameter="p")


PEAK = "1/4 - 1e-8"  # p (1 - p) is above this only within 1e-4 of 1/2
NARROW = [0.4999, 0.5001]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (bet("{reward: go*c}", "1/4", keys="let: {c: p*n}"), [0.125, 0.25]),
        (bet("{reward: go*c*(1 - c)}", PEAK, keys="let: {c: p}"), NARROW),
        (bet("{let: {c: p}}, {when: go, let: {c: c - c*c}}, {reward: go*c}", PEAK), NARROW),
        (bet("{let: {c: p - p*p}}, {when: 1 - go, let: {c: 0}}, {reward: c}", PEAK), NARROW),
        (bet('{reward: "go*pay[0]*pay[1]"}', PEAK, "pay: [p, 1 - p]"), NARROW),
        (
            bet(
                "{draw: {k: choice(odds)}, end: k}, {draw: {j: choice(odds)}, reward: go*j}",
                PEAK,
                "odds: [p, 1 - p]",
            ),
            NARROW,
        ),
        (bet('{reward: "go*p/(p + size[n - 1])"}', "1/5", "size: [1, 3]"), [0.25, 0.75]),
        # The let holds n as it was, so the divisor has forms that no one value of n gives.
        (
            bet("{set: {n: 2}}, {reward: go/(1 + p + n - was)}", "0.4", keys="let: {was: n}"),
            [0.5],
        ),
        (bet("{reward: go*p*p, measures: {m: log(1 + p)}}", "1/4"), [0.5]),
        (bet("{reward: go*p*p}", "1/4", keys="reachable: true"), [0.5]),
        (
            bet(
                "{draw: {k: bernoulli(p*go)}, set: {n: 1 + k}, reward: k}",
                "1/4",
                "",
                "reachable: on",
            ),
            [0.25],
        ),
        (
            bet("{set: {n: 1 + go}}", PEAK).replace("gamma: 0", "gamma: 1\nhorizon: 1")
            + "initial_values: (n - 1)*p*(1 - p)\n",
            NARROW,
        ),
    ],
)
def test_these_are_computed(text, expected):
    sweep = swept(text)
    assert not sweep.sampled and sweep.thresholds == approx(expected, abs=1e-10)


@pytest.mark.parametrize(
    ("text", "root"),
    [
        (bet("{when: c > 0.7, reward: go}", "1/4", keys="let: {c: p}"), 0.7),
        (bet("{let: {c: p}, end: c < 0.7}, {reward: go*c}", "1/4"), 0.7),
        (bet("{reward: go*sqrt(c)}", "1/4", keys="let: {c: p}"), 1 / 16),
        (bet('{reward: "go*pay[p > 0.7]"}', "1/4", "pay: [0, 1]"), 0.7),
        (bet("{draw: {k: {over: pay, weight: 1}}, reward: go*k}", "1/4", "pay: [-1, 1 + p]"), 0.5),
        (bet("{draw: {k: {over: 0..1, weight: p**k}}, reward: go*k}", "1/4"), 1 / 3),
    ],
)
def test_these_are_sampled(text, root):
    sweep = swept(text)
    assert sweep.sampled and sweep.thresholds == approx([root], abs=1e-8)


def test_a_let_keeps_the_old_value_of_a_variable_in_a_divisor():
    text = bet("{set: {n: 2}}, {reward: go/(1 + p + n - was)}", "0.4", keys="let: {was: n}")
    # The divisor is p + 2 from n = 1, and p + 1 from n = 2. Coefficients begin with the constant.
    assert {(2, 1), (1, 1)} <= form_of(model_of(text), "p").factors.keys()
