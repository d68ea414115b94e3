"""The functions that an expression can call. To add one, give it a line in `FUNCTIONS`."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import Bools, Numbers

# Floats this close, relative to their size, stand for the same number: 0.1*3 is 0.3.
SAME = 2e-15


class Function(NamedTuple):
    """Of one argument, or with `of_several` of two or more."""

    of_floats: Callable[..., Numbers]
    of_fractions: Callable[..., Fraction | int | None]  # None where the value is no fraction
    of_several: bool = False
    accepts: Callable[[Numbers], Bools] | None = None
    needs: str = ""  # the same in words


def tidied(values: Numbers) -> Numbers:
    """Floats that are whole numbers but for rounding, made whole."""
    if values.dtype == object:
        return values
    whole = np.rint(values)
    return np.where(np.abs(values - whole) <= SAME * np.abs(whole), whole, values)


def exact_root(number: Fraction, degree: int) -> Fraction | None:
    """The root of a number that is not negative, if it is a fraction."""
    top, bottom = (_whole_root(part, degree) for part in number.as_integer_ratio())
    return None if top is None or bottom is None else Fraction(top, bottom)


def _whole_root(number: int, degree: int) -> int | None:
    if number <= 1:
        return number
    if degree >= number.bit_length():
        return None
    root: int = 1 << -(-number.bit_length() // degree)
    while root**degree > number:  # Newton's method, from above
        root = ((degree - 1) * root + number // root ** (degree - 1)) // degree
    return root if root**degree == number else None


def _round_floats(values: Numbers) -> Numbers:
    rounded: Numbers = np.sign(values) * np.floor(tidied(np.abs(values) + 0.5)) + 0
    return rounded


def _round_fraction(value: Fraction) -> int:
    """A half goes away from 0, as at school and in spreadsheets."""
    size = math.floor(abs(value) + Fraction(1, 2))
    return size if value >= 0 else -size


FUNCTIONS = {
    "min": Function(lambda *values: reduce(np.minimum, values), min, of_several=True),
    "max": Function(lambda *values: reduce(np.maximum, values), max, of_several=True),
    "abs": Function(np.abs, abs),
    "floor": Function(lambda x: np.floor(tidied(x)), math.floor),
    "ceil": Function(lambda x: np.ceil(tidied(x)) + 0, math.ceil),
    "round": Function(_round_floats, _round_fraction),
    "exp": Function(np.exp, lambda x: 1 if x == 0 else None),
    "log": Function(
        np.log, lambda x: 0 if x == 1 else None, accepts=lambda x: x > 0, needs="a number above 0"
    ),
    "sqrt": Function(
        np.sqrt, lambda x: exact_root(x, 2), accepts=lambda x: x >= 0, needs="0 or more"
    ),
}
