"""A file with decimals is the same model in floats as in fractions."""

import math
import random
from fractions import Fraction

import pytest
from conftest import model_of
from pytest import approx

import mdpsolve


def paid(formula, exact=False):
    text = f"gamma: 0\nrules:\n  state: {{s: [9.7]}}\n  steps:\n    - reward: {formula}\n"
    model = model_of(text)
    return (model.as_fractions() if exact else model).reward[0]


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("10 - s <= 0.3", 1),
        ("10 - s < 0.3", 0),
        ("10 - s in [0.3]", 1),
        ("10 - s <= 0.2999999999", 0),
        ("floor((s + 90.4 - 100)/0.1)", 1),
        ("ceil((10 - s)/0.1)", 3),
        ("round((10 - s)*5)", 2),
        ("(s - 9) // 0.1", 7),
        ("(s - 9) % 0.1", 0),
        ("1 - 0.1**15 < 1", 1),
        ("1 - 0.1**ceil(s + 5) < 1", 1),
        ("1.000000001*0.999999999 < 1", 1),
        ("floor(-s)", -10),
        ("ceil(-s)", -9),
        ("-s // 2", -5),
        ("round(-s + 0.2)", -10),
    ],
)
def test_a_last_digit_changes_nothing(formula, value, exact):
    assert paid(formula, exact) == value


def random_formula(rng):
    """Its text, and its value in fractions for each value of x and of the let y."""

    def decimal():
        return rng.choice(
            ["0.1", "0.2", "0.3", "0.7", "1.1", "0.05", "2.5", "100.1", "100", "0.15"]
        )

    def amount(depth):
        if not depth:
            return rng.choice(["x", "y", decimal(), decimal()])
        operation = rng.choice("+-+-*")
        return f"({amount(depth - 1)} {operation} {amount(rng.randrange(depth))})"

    left, right = amount(rng.randint(1, 2)), decimal()
    return rng.choice(
        [
            f"{left} {rng.choice(['<', '<=', '==', '>'])} {amount(1)}",
            f"{rng.choice(['floor', 'ceil'])}({left}/{right})",
            f"{left} // {right}",
            f"{left} % {right}",
        ]
    )


def in_fractions(formula, x):
    words = (
        formula.replace("(", " ( ").replace(")", " ) ").replace("/", " / ").replace("/  /", "//")
    )
    code = " ".join(f"F('{word}')" if word[0].isdigit() else word for word in words.split())
    names = {"F": Fraction, "floor": math.floor, "ceil": math.ceil, "x": x, "y": 100 - x - 97}
    return eval(code, names)


def test_random_formulas(seeds):
    for seed in seeds:
        formulas = [random_formula(random.Random(10 * seed + each)) for each in range(5)]
        measures = "".join(f"        m{at}: {each}\n" for at, each in enumerate(formulas))
        model = model_of(
            "gamma: 0\nrules:\n  state: {x: {from: 0, to: 3, points: 31}}\n"
            f"  steps:\n    - let: {{y: 100 - x - 97}}\n    - measures:\n{measures}"
        )
        exact = model.as_fractions()
        for at, formula in enumerate(formulas):
            expected = [in_fractions(formula, Fraction(tenths, 10)) for tenths in range(31)]
            assert exact.measures[f"m{at}"].tolist() == expected, formula
            assert model.measures[f"m{at}"] == approx(list(map(float, expected)), abs=1e-9), formula


def test_allowed_actions_and_successors():
    model = model_of("""
        gamma: 0.9
        rules:
          state: {level: {from: 9, to: 10, points: 11}}
          action: {added: [0, 0.1, 0.3]}
          allowed: added <= 10 - level
          steps:
            - set: {level: "9 if 10 - level - added <= 0.1 else level + added"}
        """)
    exact = model.as_fractions()
    assert model.pair_count == exact.pair_count == 11 + 10 + 8
    assert model.successor.tolist() == exact.successor.tolist()


@pytest.mark.parametrize("chance", ["1 - 0.001**7", "1 - 0.001**spares", "works"])
@pytest.mark.parametrize("draw", ["bernoulli({})", "binomial(1, {} if spares else 0)"])
def test_a_tiny_chance_of_failing_is_not_rounded_away(draw, chance):
    model = model_of(f"""
        gamma: 1
        parameters: {{works: 1 - 1e-21}}
        rules:
          state: {{spares: [7]}}
          steps:
            - {{draw: {{up: "{draw.format(chance)}"}}, reward: 1, end: not up}}
        """)
    assert mdpsolve.solve(model).values == approx(1e21)
