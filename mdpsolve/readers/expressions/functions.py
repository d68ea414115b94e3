"""The functions that an expression can call. To add one, give it a line in `FUNCTIONS`."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import Bools, Numbers
from mdpsolve.readers.expressions.rounding import Value, either, plus, tidied, to_the_power

HALF = np.array([0.5])


class Function(NamedTuple):
    """Of one argument, or with `of_several` of two or more."""

    of_floats: Callable[..., Value]
    of_fractions: Callable[..., Fraction | int | None]  # None where the value is no fraction
    of_several: bool = False
    accepts: Callable[[Numbers], Bools] | None = None
    needs: str = ""  # the same in words
    gives_whole: bool = False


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


def _smaller(left: Value, right: Value) -> Value:
    if left.carried is None and right.carried is None:
        return Value(np.minimum(left.numbers, right.numbers))
    return either(left.numbers < right.numbers, left, right)


def _larger(left: Value, right: Value) -> Value:
    if left.carried is None and right.carried is None:
        return Value(np.maximum(left.numbers, right.numbers))
    return either(left.numbers > right.numbers, left, right)


def _size(value: Value) -> Value:
    return Value(np.abs(value.numbers), value.carried)


def _round_floats(value: Value) -> Value:
    return Value(np.sign(value.numbers) * np.floor(tidied(plus(_size(value), Value(HALF)))) + 0)


def _round_fraction(value: Fraction) -> int:
    """A half goes away from 0, as at school and in spreadsheets."""
    size = math.floor(abs(value) + Fraction(1, 2))
    return size if value >= 0 else -size


# `ranges.py` counts on it that each of these but `abs` rises with its arguments.
FUNCTIONS = {
    "min": Function(lambda *values: reduce(_smaller, values), min, of_several=True),
    "max": Function(lambda *values: reduce(_larger, values), max, of_several=True),
    "abs": Function(_size, abs),
    "floor": Function(lambda x: Value(np.floor(tidied(x))), math.floor, gives_whole=True),
    "ceil": Function(lambda x: Value(np.ceil(tidied(x)) + 0), math.ceil, gives_whole=True),
    "round": Function(_round_floats, _round_fraction, gives_whole=True),
    "exp": Function(lambda x: Value(np.exp(x.numbers)), lambda x: 1 if x == 0 else None),
    "log": Function(
        lambda x: Value(np.log(x.numbers if x.carried is None else tidied(x))),
        lambda x: 0 if x == 1 else None,
        accepts=lambda x: x > 0,
        needs="a number above 0",
    ),
    "sqrt": Function(
        lambda x: to_the_power(x, HALF),
        lambda x: exact_root(x, 2),
        accepts=lambda x: x >= 0,
        needs="0 or more",
    ),
}
