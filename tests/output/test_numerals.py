"""Numbers as people read them."""

import pytest

from mdpsolve.output import numerals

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
