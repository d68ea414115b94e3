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
from mdpsolve.readers.expressions import rounding
from mdpsolve.readers.expressions.functions import FUNCTIONS, exact_root
from mdpsolve.readers.expressions.parser import out_of_range
from mdpsolve.readers.expressions.rounding import Value, scale_of, tidied
from mdpsolve.readers.expressions.tables import Table
from mdpsolve.readers.expressions.trees import (
    Arithmetic,
    Call,
    Comparison,
    Conditional,
    Entry,
    Expression,
    Index,
    Label,
    Listing,
    Logic,
    Loop,
    Membership,
    Name,
    Numeral,
    Test,
    Unary,
)

SIGN_TESTS: dict[Test, Callable[[Any, Any], Any]] = {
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
# A branch that fewer than this share of the rows take is quicker with those rows picked out.
FEW_ROWS = 1 / 16
LEAVE_OUT_EXACT = "leave out --exact"


class Undefined(InputError):
    """An expression has no value in one of the rows."""

    def __init__(self, cause: str, row: int, advice: str = "") -> None:
        super().__init__(cause, advice)
        self.row = row
        self.names_its_round = False


def has_value(variable: str) -> str:
    """The name of a column that is 0 in the rows where a variable was never given a value."""
    return f"{variable} has a value"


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
        return self.with_scale(tree).numbers

    def with_scale(self, tree: Expression) -> Value:
        with np.errstate(all="ignore"):
            value = self._value(tree, None)
            numbers = value.numbers if value.carried is None else tidied(value)
        if not self.exact and tree.parts:
            self._require_in_range(numbers, None)
        scale = None if value.carried is None else self._in_every_row(value.carried)
        return Value(self._in_every_row(numbers), scale)

    def _in_every_row(self, values: Numbers) -> Numbers:
        return values if len(values) == self.count else np.repeat(values, self.count)

    def _refuse(
        self, bad: Bools, rows: Ints | None, cause: str | Callable[[int], str], advice: str = ""
    ) -> None:
        if bad.any():
            first = int(np.argmax(bad))
            cause = cause if isinstance(cause, str) else cause(first)
            raise Undefined(cause, first if rows is None else int(rows[first]), advice)

    def _constant(self, value: Number) -> Value:
        if abs(value) > LARGEST_CONSTANT:
            raise out_of_range()
        return Value(numbers([value], self.exact))

    def _truth(self, holds: Bools) -> Value:
        return Value(as_numbers(holds.view(np.int8), self.exact))

    def _value(self, tree: Expression, rows: Ints | None) -> Value:
        if tree.constant is not None:
            return self._constant(tree.constant)
        try:
            match tree:
                case Numeral(value):
                    return self._constant(value)
                case Label(text):
                    return self._constant(self.labels.index(text))
                case Name(name) if name in self.variables:
                    return self._variable(name, rows)
                case Name(name) if name in self.constants:
                    return self._constant(self.constants[name])
                case Name() | Entry():
                    return Value(self._entry(tree, rows))
                case Conditional() | Logic():
                    return self._branch(tree, rows)
                case Membership(_, (item, among)):
                    return self._truth(self._is_among(self._value(item, rows), among, rows))
                case Unary(sign, (operand,)):
                    part = self._value(operand, rows)
                    return part.negated() if sign == "-" else self._truth(part.numbers == 0)
                case Comparison():
                    return self._truth(self._compared(tree, rows))
                case Call(function, arguments):
                    values = [self._value(each, rows) for each in arguments]
                    return self._not_too_long(self._call(function, values, rows), rows)
                case Arithmetic():
                    return self._not_too_long(self._arithmetic(tree, rows), rows)
                case Index((vector, count), (index,)):
                    keys = _as_key(self._value(index, rows))
                    self._refuse(
                        (keys < 0) | (keys >= count) | (not index.is_whole and keys != keys // 1),
                        rows,
                        lambda row: f"there is no entry {vector}[{spelt(keys[row])}]",
                        f"its entries run from 0 to {count - 1}",
                    )
                    return Value(keys)
                case Listing() | Loop():
                    raise AssertionError("none is left in an expression that was checked")
        except Undefined as error:
            if tree.round and not error.names_its_round:
                error.cause, error.names_its_round = f"{error.cause} (for {tree.round})", True
            raise

    def _not_too_long(self, result: Value, rows: Ints | None) -> Value:
        if self.exact:
            too_long = [_bits(each) > limits.EXPRESSION_BITS for each in result.numbers]
            self._refuse(np.array(too_long), rows, TOO_LARGE)
        return result

    def _terms(self, tree: Arithmetic | Comparison, rows: Ints | None) -> list[Value]:
        """The parts of a sum or a comparison. A whole number among them brings no rounding."""
        values = [self._value(part, rows) for part in tree.parts]
        if self.exact or all(part.is_whole for part in tree.parts):
            return values
        pairs = zip(tree.parts, values, strict=True)
        return [rounding.unrounded(value) if part.is_whole else value for part, value in pairs]

    def _require_in_range(self, floats: Numbers, rows: Ints | None) -> None:
        """An overflow shows in the result of a formula, unless a comparison hides it."""
        if not max(floats.max(initial=0), -floats.min(initial=0)) <= LARGEST**2:
            self._refuse(~(np.abs(floats) <= LARGEST**2), rows, TOO_LARGE)

    def _compared(self, tree: Comparison, rows: Ints | None) -> Bools:
        tests, values = [], self._terms(tree, rows)
        for test, left, right in zip(tree.head, values, values[1:], strict=False):
            if self.exact or all(part.is_whole for part in tree.parts):
                tests.append(SIGN_TESTS[test](left.numbers, right.numbers))
            else:
                self._require_in_range(left.numbers - right.numbers, rows)
                tests.append(SIGN_TESTS[test](rounding.minus(left, right).numbers, 0))
        holds: Bools = reduce(np.logical_and, tests)
        return holds

    def _column(self, name: str, rows: Ints | None) -> Numbers:
        return self.variables[name] if rows is None else self.variables[name].take(rows)

    def _variable(self, name: str, rows: Ints | None) -> Value:
        if has_value(name) in self.variables:
            cause = f"{name} has no value, since the step that gives it one did not happen"
            advice = "give it a value in an earlier step as well"
            self._refuse(self._column(has_value(name), rows) == 0, rows, cause, advice)
        has_scale = scale_of(name) in self.variables
        scale = self._column(scale_of(name), rows) if has_scale else None
        return Value(self._column(name, rows), scale)

    def _entry(self, tree: Name | Entry, rows: Ints | None) -> Numbers:
        table = self.tables[tree.head]
        keys = np.broadcast_arrays(*(_as_key(self._value(part, rows)) for part in tree.parts))
        found: Ints = np.zeros(len(keys[0]) if keys else 1, dtype=np.int64)
        for depth, (key, level) in enumerate(zip(keys, table.levels, strict=False)):
            entries = level.entries(found, level.keys.positions(key))
            if entries.min(initial=0) < 0:
                first = int(np.argmin(entries))
                shown = ""
                for each, above in zip(keys[: depth + 1], table.levels, strict=False):
                    shown += f"[{spelt(each[first], self.labels if above.keys.is_named else ())}]"
                cause = f"there is no entry {tree.head}{shown}"
                advice = level.describe(found[first])
                if table.key_heading and depth == 0:
                    advice = f"rows go by the first column, '{table.key_heading}', and {advice}"
                self._refuse(entries < 0, rows, cause, advice)
            found = entries
        if len(keys) < len(table.levels):
            return as_numbers(found, self.exact)
        return table.values.at(found, self.exact)

    def _is_among(self, item: Value, among: Expression, rows: Ints | None) -> Bools:
        if isinstance(among, Name | Entry):
            table, key = self.tables[among.head], _as_key(item)
            if (level := table.levels[-1]).is_list:
                return table.values.positions(key) >= 0
            row = self._entry(among, rows).astype(np.int64)
            return level.entries(*np.broadcast_arrays(row, level.keys.positions(key))) >= 0
        tests = (rounding.minus(item, self._value(part, rows)).numbers == 0 for part in among.parts)
        is_among: Bools = reduce(np.logical_or, tests)
        return is_among

    def _branch(self, tree: Conditional | Logic, rows: Ints | None) -> Value:
        """Each branch is evaluated only in the rows that take it."""
        first = self._value(tree.parts[0], rows)
        holds = first.numbers != 0
        if self._is_quicker_in_every_row(tree, holds):
            later = [self._value(part, rows).numbers for part in tree.parts[1:]]
            yes, no = {"if": later, "and": [*later, first.numbers], "or": [first.numbers, *later]}[
                tree.head
            ]
            return Value(np.where(holds, yes, no))
        takers = {"if": [holds, ~holds], "and": [holds], "or": [~holds]}[tree.head]
        result, scale = first.numbers.copy(), None if first.carried is None else first.scale.copy()
        for branch, taken in zip(tree.parts[1:], takers, strict=True):
            chosen = np.flatnonzero(taken)
            if len(chosen) == len(result):
                return self._value(branch, rows)
            if len(chosen):
                value = self._value(branch, chosen if rows is None else rows[chosen])
                result[chosen] = value.numbers
                if scale is not None or value.carried is not None:
                    scale = np.abs(result) if scale is None else scale
                    scale[chosen] = value.scale
        return Value(result, scale)

    def _is_quicker_in_every_row(self, tree: Conditional | Logic, holds: Bools) -> bool:
        """Picking rows out takes longer than a little arithmetic in all, unless few are left."""
        cannot_fail = tree.is_whole and all(part.cannot_fail for part in tree.parts[1:])
        if self.exact or not cannot_fail or len(holds) == 1:
            return False
        share = np.count_nonzero(holds) / len(holds)
        return bool(
            {"if": min(share, 1 - share), "and": share, "or": 1 - share}[tree.head] > FEW_ROWS
        )

    def _call(self, name: str, arguments: list[Value], rows: Ints | None) -> Value:
        function, first = FUNCTIONS[name], arguments[0].numbers
        if function.accepts:
            self._refuse(
                ~function.accepts(first),
                rows,
                lambda row: f"{name} needs {function.needs}, but gets {spelt(first[row])}",
            )
        if not self.exact:
            return function.of_floats(*arguments)
        columns = np.broadcast_arrays(*(each.numbers for each in arguments))
        results = list(map(function.of_fractions, *columns))
        return Value(self._fractions(results, rows, lambda row: f"{name}({spelt(first[row])})"))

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

    def _arithmetic(self, tree: Arithmetic, rows: Ints | None) -> Value:
        kind = tree.head
        if kind in ("+", "-"):
            left, right = self._terms(tree, rows)
            if tree.is_whole:
                return Value((np.add if kind == "+" else np.subtract)(left.numbers, right.numbers))
            return rounding.plus(left, right) if kind == "+" else rounding.minus(left, right)
        left, right = (self._value(part, rows) for part in tree.parts)
        if kind == "*":
            return rounding.times(left, right)
        if kind == "**":
            return self._power(left, tidied(right), rows)
        self._refuse(right.numbers == 0, rows, "division by zero")
        quotient = rounding.over(left, right)
        if kind == "/":
            return quotient
        if self.exact:
            floor = numbers(left.numbers // right.numbers, True)
        else:
            lost = np.abs(left.numbers) > 2.0**53
            lost |= np.abs(quotient.numbers) > 0.1 / rounding.ROUNDING
            self._refuse(lost, rows, f"this number has too many digits for {kind} to be exact")
            floor = np.floor(quotient.numbers if tree.is_whole else tidied(quotient))
        if kind == "//":
            return Value(floor)
        if tree.is_whole:
            return Value(left.numbers - floor * right.numbers)
        return rounding.minus(left, rounding.times(Value(floor), right))

    def _power(self, value: Value, exponent: Numbers, rows: Ints | None) -> Value:
        base = value.numbers
        if (exponent < 0).any():
            self._refuse((base == 0) & (exponent < 0), rows, "division by zero")
        if (is_root := exponent != exponent // 1).any():
            self._refuse((base < 0) & is_root, rows, "a root of a negative number")
        if not self.exact:
            return rounding.to_the_power(value, exponent)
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
        return Value(numbers(map(pow, base, exponent), True))


def _as_key(value: Value) -> Numbers:
    return value.numbers if value.carried is None else tidied(value)


def spelt(value: Number, labels: Sequence[str] = ()) -> str:
    """A value in a message. With `labels`, it is the code of a name."""
    if labels:
        return labels[int(value)]
    return f"{float(value):.10g}" if abs(value) < 1e300 else "a vast number"


def _bits(number: Fraction) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())
