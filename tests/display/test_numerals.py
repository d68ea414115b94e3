"""Numbers as people read them."""

import math
import random
from fractions import Fraction

import pytest

from mdpsolve.display import numerals

GRID = "problems/grid4x3.yaml"


@pytest.mark.parametrize(
    ("value", "digits", "text"),
    [
        (-1.75, 1, "-1.8"),
        (0.125, 2, "0.13"),
        (1.005, 2, "1.01"),
        (-1e-9, 4, "0.0000"),
        (123456789012.5, 1, "123456789012.5"),
        (1e20, 2, "1.00e+20"),
    ],
)
def test_rounding_is_as_on_paper(value, digits, text):
    assert numerals.fixed(value, digits) == text


def test_tiny_values_are_not_printed_as_zeros(run):
    assert "2.0000e-12" in run("vi -", "gamma: 0.5\ntransitions: [[A, go, A, 1, 1e-12]]").stdout


def test_no_decimals(run):
    assert "e-0" not in run(f"vi {GRID} --digits 0").stdout


def test_typed_decimals_round_as_their_fractions_do():
    rng = random.Random(1)
    for _ in range(5000):
        digits = rng.randrange(7)
        typed = Fraction(rng.randrange(-(10**4), 10**4), 10 ** (digits + 1))
        nearest = Fraction(math.floor(abs(typed) * 10**digits + Fraction(1, 2)), 10**digits)
        text = numerals.fixed(float(typed), digits)
        assert Fraction(text.lstrip("-")) == nearest
        assert text.startswith("-") == (typed < 0 < nearest)


def test_numbers_that_are_not_finite():
    shown = [numerals.fixed(value, 2) for value in (math.inf, -math.inf, math.nan)]
    assert shown == ["inf", "-inf", "undefined"]


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.1 + 0.2, "0.3"), (1 / 3, "1/3"), (1 - 1e-9, "0.999999999"), (math.pi, "3.1416")],
)
def test_a_problems_numbers_look_as_they_were_typed(value, text):
    assert numerals.Numerals(4, False).given(value) == text


def test_a_bound_is_rounded_up():
    assert [numerals.bound(error) for error in (1.21e-7, 0.0991, 0)] == ["1.3e-07", "0.1", "0"]
