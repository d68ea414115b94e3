"""Floats that give the answers of fractions wherever a last digit could change one.

In floats 10 - 9.7 is 0.3000000000000007, which is above 0.3. The error is a last digit of the 10,
not of the 0.3. So each result carries the *scale* of the numbers that made it, as in a running
error bound (Higham, Accuracy and Stability of Numerical Algorithms, section 3.3). A difference
within the rounding of its scale is 0, and a number that close to a whole one is whole. Comparisons,
`floor` and their kin are all built on those two rules.
"""

from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import Bools, Numbers

# The rounding error of a value is no more than this share of its scale.
ROUNDING = 2e-15


class Value(NamedTuple):
    numbers: Numbers
    # None where nothing can have cancelled, so that each number is its own scale. Fractions have
    # no rounding, and so no scale.
    carried: Numbers | None = None

    @property
    def scale(self) -> Numbers:
        return np.abs(self.numbers) if self.carried is None else self.carried

    @property
    def is_exact(self) -> bool:
        return self.numbers.dtype.hasobject

    def negated(self) -> "Value":
        return Value(0 - self.numbers, self.carried)


def scale_of(variable: str) -> str:
    """The name of the column that carries the scale of a let or a draw to later formulas."""
    return f"{variable} has the scale"


def is_scale(column: str) -> bool:
    return column.endswith(scale_of(""))


def unrounded(whole: Value) -> Value:
    """A whole number as a term of a sum. Its scale need only cover the rounding of that sum.

    So 1 - 1e-15 is not taken for 1.
    """
    return Value(whole.numbers, np.abs(whole.numbers) / 8)


def plus(left: Value, right: Value) -> Value:
    total = left.numbers + right.numbers
    if left.is_exact:
        return Value(total)
    scale = left.scale + right.scale
    cancelled = np.abs(total) < ROUNDING * scale
    total[cancelled] = scale[cancelled] = 0
    return Value(total, scale)


def minus(left: Value, right: Value) -> Value:
    return plus(left, right.negated())


def add(left: Numbers, right: Numbers) -> Numbers:
    return plus(Value(left), Value(right)).numbers


def times(left: Value, right: Value) -> Value:
    product = left.numbers * right.numbers
    if left.carried is None and right.carried is None:
        return Value(product)
    return Value(product, left.scale * np.abs(right.numbers) + right.scale * np.abs(left.numbers))


def over(left: Value, right: Value) -> Value:
    quotient = left.numbers / right.numbers
    if left.carried is None and right.carried is None:
        return Value(quotient)
    return Value(quotient, (left.scale + right.scale * np.abs(quotient)) / np.abs(right.numbers))


def to_the_power(base: Value, exponent: Numbers) -> Value:
    """For floats. The relative error of the base is multiplied by the exponent."""
    if len(exponent) == 1 and exponent[0] == 2:
        return times(base, base)
    power = base.numbers**exponent
    growth = np.maximum(np.abs(exponent), 1)
    if base.carried is not None:
        growth = growth * base.carried / np.where(base.numbers == 0, 1, np.abs(base.numbers))
    return Value(power, growth * np.abs(power))


def either(first: Bools, left: Value, right: Value) -> Value:
    """`left` where `first` holds, and `right` elsewhere."""
    numbers = np.where(first, left.numbers, right.numbers)
    if left.carried is None and right.carried is None:
        return Value(numbers)
    return Value(numbers, np.where(first, left.scale, right.scale))


def tidied(value: Value) -> Numbers:
    """The numbers, with those that are whole but for rounding made whole."""
    if value.is_exact:
        return value.numbers
    whole = np.rint(value.numbers)
    return np.where(np.abs(value.numbers - whole) <= ROUNDING * value.scale, whole, value.numbers)
