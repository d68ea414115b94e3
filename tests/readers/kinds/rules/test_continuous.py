"""Quantities that fall between a variable's points."""

import math
from fractions import Fraction

import numpy as np
import pytest
from conftest import ROOT, model_of
from pytest import approx
from scipy import stats

import mdpsolve


def moving(variable, step):
    return f"gamma: 0.9\nrules:\n  state:\n    x: {variable}\n  steps:\n    - {step}\n"


def row(model, state):
    outcomes = model.outcomes(model.first_pair[model.find_state(state)])
    names = map(model.successor_name, model.successor[outcomes])
    return dict(zip(names, model.probability[outcomes], strict=True))


EVEN = "{from: 0, to: 1, points: 11, between: %s}"


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(
    ("variable", "value", "expected"),
    [
        (EVEN % "interpolate", "x/3", {"0.2": "2/3", "0.3": "1/3"}),
        (EVEN % "interpolate", "1 - x", {"0.3": "1"}),
        (EVEN % "interpolate", "min(x + 0.3, 1)", {"1": "1"}),
        (EVEN % "nearest", "x/3", {"0.2": "1"}),
        (EVEN % "nearest", "x/2", {"0.4": "1"}),
        ("{values: [5, 0.7, 0, 2], between: interpolate}", "3", {"5": "1/3", "2": "2/3"}),
    ],
)
def test_a_new_value_between_two_points(variable, value, expected, exact):
    model = model_of(moving(variable, f"set: {{x: '{value}'}}"))
    chances = {name: Fraction(chance) for name, chance in expected.items()}
    found = row(model.as_fractions() if exact else model, "0.7")
    assert found == (chances if exact else approx({n: float(p) for n, p in chances.items()}))


def test_lets_conditions_and_endings():
    step = "{when: x > 1, let: {half: x/2, more: half + 1.75}, set: {x: more}, end: x == 4}"
    model = model_of(moving("{values: 0..4, between: interpolate}", step))
    assert row(model, "1") == {"1": 1} and row(model, "4") == {"(end)": 1}
    assert row(model, "3") == approx({"3": 0.75, "4": 0.25})


def test_a_fishery_against_interpolation_in_numpy():
    model = mdpsolve.load(ROOT / "problems" / "fishery.yaml")
    tonnes, share = np.linspace(0, 90, 46)[:, None], np.linspace(0, 0.8, 17)
    roots, weights = np.polynomial.hermite.hermgauss(7)
    year, left = np.exp(-(0.25**2) / 2 + 0.25 * math.sqrt(2) * roots), tonnes * (1 - share)
    later = np.multiply.outer(left * 1.7 / (1 + 0.7 * left / 60), year)
    values = np.zeros(46)
    for _ in range(500):
        ahead = np.interp(later, tonnes[:, 0], values) @ weights / math.sqrt(math.pi)
        values = ((tonnes * share) ** 0.8 + 0.95 * ahead).max(axis=1)
    assert mdpsolve.solve(model).values == approx(values)


@pytest.mark.parametrize(
    ("draw", "distribution"),
    [
        ("normal(x/2, 0.8)", stats.norm(1, 0.8)),
        ("lognormal(x/4, 0.5)", stats.lognorm(0.5, scale=math.exp(0.5))),
        ("gamma(1 + x, 0.5)", stats.gamma(3, scale=0.5)),
    ],
)
def test_tauchens_method(draw, distribution):
    model = model_of(
        moving("[0.5, 1, 2, 4]", f"{{draw: {{y: 'rounded({draw}, x)'}}, set: {{x: y}}}}")
    )
    chances = np.diff(distribution.cdf([0.75, 1.5, 3]), prepend=0, append=1)
    assert list(row(model, "2").values()) == approx(chances)


@pytest.mark.parametrize(
    ("draw", "paid", "mean"),
    [
        ("quadrature(normal(1, 2), 3)", "(y - 1)**4", 3 * 2**4),
        ("quadrature(normal(1, 2), 1)", "y", 1),
        ("quadrature(lognormal(0.1, 0.3), 12)", "y", math.exp(0.1 + 0.3**2 / 2)),
        ("rounded(lognormal(0, 0.1))", "y == 1", stats.norm(0, 0.1).cdf(math.log(1.5))),
    ],
)
def test_moments(draw, paid, mean):
    model = model_of(moving("0..0", f"{{draw: {{y: '{draw}'}}, reward: {paid}}}"))
    assert model.reward[0] == approx(mean)


def test_two_points_of_quadrature_are_exact(run):
    text = moving("0..0", "{draw: {y: 'quadrature(normal(0, 1/3), 2)'}, reward: y*y}")
    assert run.json("solve - --exact", text)["values"]["0"] == "10/9"
    assert "not fractions" in run.error("solve - --exact", text.replace("2)", "3)"))


@pytest.mark.parametrize(
    ("variable", "step", "message"),
    [
        (
            EVEN % "interpolate",
            "set: {x: x + 0.05}",
            "the next x is 1.05, outside the variable's range from 0 to 1",
        ),
        (EVEN % "nearest", "set: {x: x - 0.01}", "-0.01, outside"),
        (EVEN % "linear", "set: {x: x}", "`interpolate` for linear"),
        (EVEN % "nearest", "set: {x: x + 1}", "with min and max"),
        (EVEN % "nearest", "set: {x: y}\n      let: {y: 0/x}", ":7:16: error: division by zero"),
        ("0..3", "draw: {y: 'quadrature(normal(0, -1), 3)'}", "cannot be negative, but is -1"),
        ("0..3", "draw: {y: 'quadrature(lognormal(0, 2 - x), 1)'}", "is -1, in the state x = 3"),
        ("0..3", "draw: {y: 'lognormal(0, 1)'}", "quadrature(lognormal(mu, sigma), n)"),
        ("[0.5, 1]", "{draw: {y: 'rounded(normal(0, 1))'}, set: {x: y}}", "(mean, sd), x)"),
        ("0..3", "draw: {y: rounded(normal(0, 1), x)}", '"rounded(normal(0, 1), x)"'),
        ("0..3", "reward: a\n  action: {a: {from: 0, to: x, points: 3}}", "cannot depend on 'x'"),
        ("{values: [a, b], between: nearest}", "set: {x: a}", "two or more numbers"),
        ("{from: 0, to: 1, points: 3}", "set: {x: x/3}", "between: interpolate"),
        ("0..3", "draw: {y: 'rounded(normal(0, 1), z)'}", "a state variable"),
        ("0..3", "draw: {y: 'quadrature(poisson(1), 3)'}", "expected quadrature"),
        ("0..3", "draw: {y: 'quadrature(normal(0, 1), x)'}", "number of points"),
        ("0..3", "draw: {y: 'normal(0, 1)'}", "rounded(normal(mean, sd))"),
    ],
)
def test_faults(run, variable, step, message):
    assert message in run.error("solve -", moving(variable, step))


@pytest.mark.parametrize("extension", ["yaml", "csv", "npz"])
def test_chances_that_merge_into_one_are_exported_as_1(run, extension):
    draw = "{y: 'quadrature(lognormal(0, 0.2), 5)'}"
    step = f"{{draw: {draw}, set: {{x: 'min(0.5*x*y, 1)'}}, reward: 1}}"
    for variable in (EVEN % "interpolate", EVEN % "nearest"):
        run(f"export - -o out.{extension}", moving(variable, step))
        assert mdpsolve.solve(mdpsolve.load(f"out.{extension}", gamma=0.9)).values == approx(10)


def test_a_chain_whose_states_are_decimals_is_exported(run):
    run("export - -o out.yaml", moving("[0, 0.5, 1]", "{set: {x: x}, reward: x}"))
    assert mdpsolve.solve(mdpsolve.load("out.yaml")).values == approx([0, 5, 10])
