"""Evaluate an expression for many rows at once, in floats or fractions."""

import operator
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import Bools, Ints, Number, Numbers, as_numbers, numbers
from mdpsolve.errors import InputError
from mdpsolve.readers.expressions.functions import FUNCTIONS, SAME, exact_root, tidied
from mdpsolve.readers.expressions.parser import Expression, out_of_range
from mdpsolve.readers.expressions.tables import Table

SIGN_TESTS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
LARGEST = 10.0**limits.DECIMAL_EXPONENT
LARGEST_CONSTANT = 10 ** (2 * limits.DECIMAL_EXPONENT)  # an int compares quickly with fractions
TOO_LARGE = "this number grows past the limit"
LEAVE_OUT_EXACT = "leave out --exact"


class Undefined(InputError):
    """An expression has no value in one of the rows."""

    def __init__(self, cause: str, row: int, advice: str = "") -> None:
        super().__init__(cause, advice)
        self.row = row


def has_value(variable: str) -> str:
    """The name of a column that is 0 in the rows where a variable was never given a value."""
    return f"{variable} has a value"


def add(left: Numbers, right: Numbers) -> Numbers:
    total: Numbers = left + right
    if total.dtype != object:
        total[np.abs(total) < SAME * np.abs(left)] = 0
    return total


class Scope:
    """Along the way, a value that is the same in every row is an array of one element."""

    def __init__(
        self,
        count: int,
        exact: bool,
        constants: Mapping[str, Fraction],
        variables: Mapping[str, Numbers] | None = None,
        labels: Sequence[str] = (),
        tables: Mapping[str, Table] | None = None,
    ) -> None:
        self.count, self.exact, self.labels = count, exact, labels
        self.constants, self.variables, self.tables = constants, variables or {}, tables or {}

    def value(self, tree: Expression) -> Numbers:
        """For a row of a table, such as `luck[z]`, its number among the rows of its level."""
        with np.errstate(all="ignore"):
            values = self._value(tree, None)
        return values if len(values) == self.count else np.repeat(values, self.count)

    def _refuse(
        self, bad: Bools, rows: Ints | None, cause: str | Callable[[int], str], advice: str = ""
    ) -> None:
        if bad.any():
            first = int(np.argmax(bad))
            cause = cause if isinstance(cause, str) else cause(first)
            raise Undefined(cause, first if rows is None else int(rows[first]), advice)

    def _constant(self, value: Number) -> Numbers:
        if abs(value) > LARGEST_CONSTANT:
            raise out_of_range()
        return numbers([value], self.exact)

    def _truth(self, holds: Bools) -> Numbers:
        return as_numbers(holds.astype(np.int8), self.exact)

    def _value(self, tree: Expression, rows: Ints | None) -> Numbers:
        kind, parts = tree.kind, tree.parts
        if kind == "number":
            return self._constant(tree.value)
        if kind == "text":
            return self._constant(self.labels.index(tree.value))
        if kind == "name" and tree.value in self.variables:
            return self._variable(tree.value, rows)
        if kind == "name" and tree.value in self.constants:
            return self._constant(self.constants[tree.value])
        if kind in ("name", "index"):
            return self._entry(tree, rows)
        if kind in ("if", "and", "or"):
            return self._branch(tree, rows)
        if kind == "in":
            return self._truth(self._is_among(self._value(parts[0], rows), parts[1], rows))
        values = [self._value(part, rows) for part in parts]
        if kind == "negate":
            return 0 - values[0]
        if kind == "not":
            return self._truth(values[0] == 0)
        if kind == "compare":
            pairs = zip(tree.value, values, values[1:], strict=False)
            if all(part.is_whole for part in parts):
                tests = [SIGN_TESTS[test](left, right) for test, left, right in pairs]
            else:
                tests = [SIGN_TESTS[test](add(left, -right), 0) for test, left, right in pairs]
            return self._truth(reduce(np.logical_and, tests))
        if tree.is_whole and kind in ("+", "-"):
            return values[0] + values[1] if kind == "+" else values[0] - values[1]
        if kind == "call":
            return self._bounded(self._call(tree.value, values, rows), rows)
        return self._bounded(self._arithmetic(kind, values[0], values[1], rows), rows)

    def _bounded(self, result: Numbers, rows: Ints | None) -> Numbers:
        if self.exact:
            self._refuse(
                np.array([_bits(each) > limits.EXPRESSION_BITS for each in result]), rows, TOO_LARGE
            )
        elif not max(result.max(initial=0), -result.min(initial=0)) <= LARGEST**2:
            self._refuse(~(np.abs(result) <= LARGEST**2), rows, TOO_LARGE)
        return result

    def _variable(self, name: str, rows: Ints | None) -> Numbers:
        if has_value(name) in self.variables:
            cause = f"{name} has no value, since the step that gives it one did not happen"
            advice = "give it a value in an earlier step as well"
            self._refuse(self._variable(has_value(name), rows) == 0, rows, cause, advice)
        return self.variables[name] if rows is None else self.variables[name].take(rows)

    def _entry(self, tree: Expression, rows: Ints | None) -> Numbers:
        table = self.tables[tree.value]
        keys = np.broadcast_arrays(*(self._value(part, rows) for part in tree.parts))
        found: Ints = np.zeros(len(keys[0]) if keys else 1, dtype=np.int64)
        for depth, (key, level) in enumerate(zip(keys, table.levels, strict=False)):
            entries = level.entries(found, level.keys.positions(key))
            if entries.min(initial=0) < 0:
                first = int(np.argmin(entries))
                shown = ""
                for each, above in zip(keys[: depth + 1], table.levels, strict=False):
                    shown += f"[{spelt(each[first], self.labels if above.keys.is_named else ())}]"
                cause = f"there is no entry {tree.value}{shown}"
                advice = level.describe(found[first])
                if table.key_heading and depth == 0:
                    advice = f"rows go by the first column, '{table.key_heading}', and {advice}"
                self._refuse(entries < 0, rows, cause, advice)
            found = entries
        if len(keys) < len(table.levels):
            return as_numbers(found, self.exact)
        return table.values.at(found, self.exact)

    def _is_among(self, item: Numbers, among: Expression, rows: Ints | None) -> Bools:
        if among.kind != "list":
            return self.tables[among.value].values.positions(item) >= 0
        tests = (add(item, -self._value(part, rows)) == 0 for part in among.parts)
        is_among: Bools = reduce(np.logical_or, tests)
        return is_among

    def _branch(self, tree: Expression, rows: Ints | None) -> Numbers:
        """Each branch is evaluated only in the rows that take it."""
        first = self._value(tree.parts[0], rows)
        holds = first != 0
        takers = {"if": [holds, ~holds], "and": [holds], "or": [~holds]}[tree.kind]
        result = first.copy()
        for branch, taken in zip(tree.parts[1:], takers, strict=True):
            chosen = np.flatnonzero(taken)
            if len(chosen) == len(first):
                return self._value(branch, rows)
            if len(chosen):
                result[chosen] = self._value(branch, chosen if rows is None else rows[chosen])
        return result

    def _call(self, name: str, arguments: list[Numbers], rows: Ints | None) -> Numbers:
        function, first = FUNCTIONS[name], arguments[0]
        if function.accepts:
            self._refuse(
                ~function.accepts(first),
                rows,
                lambda row: f"{name} needs {function.needs}, but gets {spelt(first[row])}",
            )
        if not self.exact:
            return function.of_floats(*arguments)
        results = list(map(function.of_fractions, *np.broadcast_arrays(*arguments)))
        return self._fractions(results, rows, lambda row: f"{name}({spelt(first[row])})")

    def _fractions(
        self,
        results: Sequence[Fraction | int | None],
        rows: Ints | None,
        what: Callable[[int], str],
    ) -> Numbers:
        self._refuse(
            np.array([each is None for each in results]),
            rows,
            lambda row: f"{what(row)} is not a fraction, so it cannot be exact",
            LEAVE_OUT_EXACT,
        )
        return numbers(results, True)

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
        base, exponent = np.broadcast_arrays(base, exponent)
        roots = [
            each if power.denominator == 1 else exact_root(each, power.denominator)
            for each, power in zip(base, exponent, strict=True)
        ]
        base = self._fractions(roots, rows, lambda _: "a root")
        exponent = np.array([power.numerator for power in exponent], dtype=object)
        growth = np.array([_bits(each) - 1 for each in base], dtype=object) * np.abs(exponent)
        self._refuse(
            (growth > limits.EXPRESSION_BITS) | (np.abs(exponent) > 10**9), rows, TOO_LARGE
        )
        return numbers((each**power for each, power in zip(base, exponent, strict=True)), True)


def spelt(value: Number, labels: Sequence[str] = ()) -> str:
    """A value in a message. With `labels`, it is the code of a name."""
    if labels:
        return labels[int(value)]
    return f"{float(value):.10g}" if abs(value) < 1e300 else "a vast number"


def _bits(number: Fraction) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())
