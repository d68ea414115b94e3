"""Evaluate an expression for many rows at once, in floats or fractions."""

import operator
from collections.abc import Callable, Collection, Mapping, Sequence
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import Bools, Ints, Number, Numbers, numbers
from mdpsolve.errors import InputError, closest, quote, suggest
from mdpsolve.readers.expressions.parser import Expression, out_of_range

FUNCTIONS = ("min", "max", "abs")
SIGN_TESTS: dict[str, Callable[[Any, int], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
LARGEST = 10.0**limits.DECIMAL_EXPONENT
LARGEST_CONSTANT = 10 ** (2 * limits.DECIMAL_EXPONENT)  # an int compares quickly with fractions
MOST_BITS = 10_000
# Floats this close, relative to their size, stand for the same number: 0.1*3 is 0.3.
SAME = 2e-15


class Undefined(InputError):
    """An expression has no value in one of the rows."""

    def __init__(self, cause: str, row: int, advice: str = "") -> None:
        super().__init__(cause, advice)
        self.row = row


def check(tree: Expression, known: Collection[str], labels: Sequence[str] = ()) -> None:
    """Refuse unknown names, functions and text, even in a branch that is never taken."""
    if tree.kind == "name" and tree.value not in known:
        match = closest(tree.value, known)
        raise InputError(
            f"{quote(tree.value)} is not a number, nor a name that is defined here",
            f"did you mean {quote(match)}?" if match else "define it under `parameters`",
        )
    if tree.kind == "text" and tree.value not in labels:
        raise InputError(
            f"there is no action {quote(tree.value)} here", suggest(tree.value, labels)
        )
    if tree.kind == "call":
        if tree.value not in FUNCTIONS:
            raise InputError(
                f"there is no function {quote(tree.value)}", suggest(tree.value, FUNCTIONS)
            )
        if (tree.value == "abs") != (len(tree.parts) == 1):
            raise InputError("abs takes one argument, and min and max take two or more")
    for part in tree.parts:
        check(part, known, labels)


def add(left: Numbers, right: Numbers) -> Numbers:
    total: Numbers = left + right
    if total.dtype != object:
        total[np.abs(total) < SAME * np.abs(left)] = 0
    return total


def tidied(values: Numbers) -> Numbers:
    """Floats that are whole numbers but for rounding, made whole."""
    if values.dtype == object:
        return values
    whole = np.rint(values)
    return np.where(np.abs(values - whole) <= SAME * np.abs(whole), whole, values)


class Scope:
    def __init__(
        self,
        count: int,
        exact: bool,
        constants: Mapping[str, Fraction],
        variables: Mapping[str, Numbers] | None = None,
        labels: Sequence[str] = (),
    ) -> None:
        self.count, self.exact, self.labels = count, exact, labels
        self.constants, self.variables = constants, variables or {}

    def value(self, tree: Expression) -> Numbers:
        with np.errstate(all="ignore"):
            return self._value(tree, None)

    def _size(self, rows: Ints | None) -> int:
        return self.count if rows is None else len(rows)

    def _refuse(self, bad: Bools, rows: Ints | None, cause: str) -> None:
        if bad.any():
            first = int(np.argmax(bad))
            raise Undefined(cause, first if rows is None else int(rows[first]))

    def _constant(self, value: Number, rows: Ints | None) -> Numbers:
        if abs(value) > LARGEST_CONSTANT:
            raise out_of_range()
        return np.broadcast_to(numbers([value], self.exact), self._size(rows))

    def _truth(self, holds: Bools) -> Numbers:
        truth: Numbers = numbers([0, 1], self.exact)[holds.astype(np.int8)]
        return truth

    def _value(self, tree: Expression, rows: Ints | None) -> Numbers:
        kind, parts = tree.kind, tree.parts
        if kind == "number":
            return self._constant(tree.value, rows)
        if kind == "text":
            return self._constant(self.labels.index(tree.value), rows)
        if kind == "name":
            if tree.value not in self.variables:
                return self._constant(self.constants[tree.value], rows)
            return self.variables[tree.value] if rows is None else self.variables[tree.value][rows]
        if kind in ("if", "and", "or"):
            return self._branch(tree, rows)
        values = [self._value(part, rows) for part in parts]
        if kind == "negate":
            return 0 - values[0]
        if kind == "not":
            return self._truth(values[0] == 0)
        if kind == "compare":
            pairs = zip(tree.value, values, values[1:], strict=False)
            tests = (SIGN_TESTS[test](add(left, -right), 0) for test, left, right in pairs)
            return self._truth(reduce(np.logical_and, tests))
        if kind == "call" and tree.value == "abs":
            return np.abs(values[0])
        if kind == "call":
            return reduce(np.minimum if tree.value == "min" else np.maximum, values)
        result = self._arithmetic(kind, values[0], values[1], rows)
        if self.exact:
            too_large = np.array([_bits(each) > MOST_BITS for each in result], dtype=bool)
        else:
            too_large = ~(np.abs(result) <= LARGEST**2)
        self._refuse(too_large, rows, "this number grows past the limit")
        return result

    def _branch(self, tree: Expression, rows: Ints | None) -> Numbers:
        """Each branch is evaluated only in the rows that take it."""
        first = self._value(tree.parts[0], rows)
        result, holds = first.copy(), first != 0
        takers = {"if": [holds, ~holds], "and": [holds], "or": [~holds]}[tree.kind]
        for branch, taken in zip(tree.parts[1:], takers, strict=True):
            if taken.any():
                result[taken] = self._value(
                    branch, np.flatnonzero(taken) if rows is None else rows[taken]
                )
        return result

    def _arithmetic(self, kind: str, left: Numbers, right: Numbers, rows: Ints | None) -> Numbers:
        if kind in "+-":
            return add(left, right if kind == "+" else -right)
        if kind == "*":
            return left * right
        if kind == "**":
            return self._power(left, tidied(right), rows)
        self._refuse(right == 0, rows, "division by zero")
        if kind == "/":
            return left / right
        if not self.exact:
            lost = (np.abs(left) > 2.0**53) | (np.abs(left / right) > 0.1 / SAME)
            self._refuse(lost, rows, f"this number has too many digits for {kind} to be exact")
        floor = numbers(left // right, True) if self.exact else np.floor(tidied(left / right))
        return floor if kind == "//" else add(left, -floor * right)

    def _power(self, base: Numbers, exponent: Numbers, rows: Ints | None) -> Numbers:
        self._refuse((base == 0) & (exponent < 0), rows, "division by zero")
        self._refuse((base < 0) & (exponent % 1 != 0), rows, "a root of a negative number")
        if not self.exact:
            return base**exponent
        self._refuse(exponent % 1 != 0, rows, "a root is not a fraction, so it cannot be exact")
        growth = np.array([_bits(each) - 1 for each in base], dtype=object) * np.abs(exponent)
        self._refuse(
            (growth > MOST_BITS) | (np.abs(exponent) > 10**9),
            rows,
            "this number grows past the limit",
        )
        return numbers((a ** int(b) for a, b in zip(base, exponent, strict=True)), True)


def _bits(number: Fraction) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())
