"""Interval arithmetic: what an expression can be while one of its variables runs over a range.

It shows where `max(stock - demand, 0)` stops changing with the demand, without trying each one.
A range may be wider than the truth, and `varies` may be true where nothing does, but never the
other way round.
"""

from collections.abc import Mapping
from functools import reduce
from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import Bools, Numbers
from mdpsolve.errors import InputError
from mdpsolve.readers.expressions.evaluator import Scope
from mdpsolve.readers.expressions.functions import FUNCTIONS
from mdpsolve.readers.expressions.rounding import Value
from mdpsolve.readers.expressions.trees import (
    Arithmetic,
    Call,
    Comparison,
    Conditional,
    Expression,
    Logic,
    Membership,
    Name,
    Test,
    Unary,
)

# Ends that differ by less than this share of their size may be equal but for rounding.
DOUBT = 1e-9


class Range(NamedTuple):
    """For each row."""

    low: Numbers
    high: Numbers
    varies: Bools  # whether the value may change with the variable that runs

    @classmethod
    def between(cls, low: Numbers, high: Numbers, varies: Bools) -> "Range":
        """An end that is not a number, as inf - inf is not, says nothing."""
        low, high = np.where(low == low, low, -np.inf), np.where(high == high, high, np.inf)
        return cls(low, high, varies & (low != high))

    @classmethod
    def anything(cls, varies: Bools) -> "Range":
        return cls(np.full(len(varies), -np.inf), np.full(len(varies), np.inf), varies)

    def negated(self) -> "Range":
        return Range(-self.high, -self.low, self.varies)

    def size(self) -> "Range":
        nearest = np.maximum(np.maximum(self.low, -self.high), 0)
        return Range(nearest, np.maximum(self.high, -self.low), self.varies)

    @property
    def is_true(self) -> Bools:
        return self.size().low > 0

    @property
    def is_false(self) -> Bools:
        is_false: Bools = self.size().high == 0
        return is_false


def range_of(tree: Expression, scope: Scope, ranges: Mapping[str, Range]) -> Range:
    """The variables that have no range have their values in the scope."""
    fixed = np.zeros(scope.count, dtype=bool)
    if tree.names().isdisjoint(ranges):
        try:
            values = scope.value(tree)
        except InputError:  # in a branch that some rows do not take
            return Range.anything(fixed)
        return Range(values, values, fixed)
    if isinstance(tree, Name):
        return ranges[tree.head]
    inner: tuple[Expression, ...] = tree.parts
    if isinstance(tree, Membership):  # of a table, only the keys can change
        inner = (tree.parts[0], *tree.parts[1].parts)
    with np.errstate(all="ignore"):
        return _combined(tree, [range_of(part, scope, ranges) for part in inner])


def _combined(tree: Expression, parts: list[Range]) -> Range:
    first, last = parts[0], parts[-1]
    varies = reduce(np.logical_or, (part.varies for part in parts))
    match tree:
        case Unary("-"):
            return first.negated()
        case Unary("not"):
            return _truth(first.is_false, first.is_true, varies)
        case Arithmetic("+" | "-" as sign):
            other = last if sign == "+" else last.negated()
            return Range.between(first.low + other.low, first.high + other.high, varies)
        case Arithmetic("*" | "/" | "**" as operator):
            return _by_corners(operator, first, last)
        case Conditional():
            return _branch(*parts)
        case Logic(word):
            return _branch(first, last, first) if word == "and" else _branch(first, first, last)
        case Comparison(tests):
            each = map(_compared, tests, parts, parts[1:])
            return reduce(lambda left, right: _branch(left, right, left), each)
        case Call(function):
            return _called(function, parts)
    return Range.anything(varies)


def _by_corners(kind: str, left: Range, right: Range) -> Range:
    """These operations have their extremes at corners, unless 0 or a negative base lies within."""
    operation = {"*": np.multiply, "/": np.divide, "**": np.power}[kind]
    corners = np.array([operation(one, other) for one in left[:2] for other in right[:2]])
    if kind != "*":
        corners[:, ~right.is_true if kind == "/" else left.low < 0] = np.nan
    return Range.between(corners.min(axis=0), corners.max(axis=0), left.varies | right.varies)


def _branch(condition: Range, yes: Range, no: Range) -> Range:
    may_be_yes, may_be_no = ~condition.is_false, ~condition.is_true
    return Range.between(
        np.minimum(np.where(may_be_yes, yes.low, np.inf), np.where(may_be_no, no.low, np.inf)),
        np.maximum(np.where(may_be_yes, yes.high, -np.inf), np.where(may_be_no, no.high, -np.inf)),
        (may_be_yes & yes.varies)
        | (may_be_no & no.varies)
        | (may_be_yes & may_be_no & condition.varies),
    )


def _truth(surely: Bools, surely_not: Bools, varies: Bools) -> Range:
    return Range.between(surely.astype(float), (~surely_not).astype(float), varies)


def _is_below(left: Range, right: Range) -> Bools:
    is_below: Bools = left.high + DOUBT * (1 + np.abs(left.high)) < right.low
    return is_below


def _compared(test: Test, left: Range, right: Range) -> Range:
    below, above = _is_below(left, right), _is_below(right, left)
    never = np.zeros(len(below), dtype=bool)
    surely, surely_not = {
        "<": (below, above),
        "<=": (below, above),
        ">": (above, below),
        ">=": (above, below),
        "==": (never, below | above),
        "!=": (below | above, never),
    }[test]
    return _truth(surely, surely_not, left.varies | right.varies)


def _smaller(left: Range, right: Range) -> Range:
    varies = (left.varies & (left.low < right.high)) | (right.varies & (right.low < left.high))
    return Range.between(np.minimum(left.low, right.low), np.minimum(left.high, right.high), varies)


def _called(name: str, parts: list[Range]) -> Range:
    if name == "min":
        return reduce(_smaller, parts)
    if name == "max":
        return reduce(_smaller, map(Range.negated, parts)).negated()
    (only,) = parts
    if name == "abs":
        return only.size()
    low, high = (FUNCTIONS[name].of_floats(Value(end)).numbers for end in only[:2])
    return Range.between(low, high, only.varies)
