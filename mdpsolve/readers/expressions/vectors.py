"""Write out vectors and loops, so that only single variables are left in an expression.

A vector `site` of 3 entries is the variables `site_0`, `site_1` and `site_2`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

from mdpsolve import limits
from mdpsolve.errors import InputError, quote
from mdpsolve.readers.expressions.tables import Table
from mdpsolve.readers.expressions.trees import (
    Arithmetic,
    Call,
    Comparison,
    Conditional,
    Entry,
    Expression,
    Index,
    Logic,
    Loop,
    Name,
    Unary,
    numeral,
)

# The functions of many terms, with the term that changes nothing, where there is one.
OF_MANY = {"sum": numeral(0), "any": numeral(0), "all": numeral(1), "min": None, "max": None}
LoopRange = tuple[str, Expression, Expression]  # an index, and its ends as they were written


def entry_name(vector: str, index: int) -> str:
    return f"{vector}_{index}"


class Position(NamedTuple):
    """The entry that bare vectors stand for, as in `set: {dice: kept + faces}`."""

    vector: str  # whose length they must all have
    length: int
    entry: int


class Expander(NamedTuple):
    # The value of an expression that reads no variable, and else None.
    constant: Callable[[Expression], Fraction | None]
    tables: Mapping[str, Table]
    # Told each loop, and its ends, so that a range that never counts upwards can be noted.
    check_range: Callable[[LoopRange, int, int], None]
    vectors: Mapping[str, int] = {}  # each one's count of entries
    indices: Mapping[str, int] = {}  # of the loops that we are in
    at: Position | None = None
    repeats: int = 1  # how often the loops that we are in write this part out
    round: str = ""  # the indices of those loops that are inside the expression, for messages

    def expanded(self, tree: Expression) -> Expression:
        match tree:
            case Name(name) if name in self.indices:
                return numeral(self.indices[name])
            case Name(name) if name in self.vectors:
                return self._bare(name)
            case Entry(name, keys) if name in self.vectors:
                return self._entry(name, self.position(name, keys))
            case Call(function, arguments) if function in OF_MANY:
                terms = [term for each in arguments for term in self._terms(function, each, tree)]
                return _combined(function, terms, is_list=terms != list(arguments))
            case Loop():
                raise InputError("`for` can stand only inside sum, min, max, any or all")
            case Conditional(_, (condition, yes, no)):
                # In a loop, one of the two branches often names an entry that does not exist.
                condition = self.expanded(condition)
                may_vary = (isinstance(each, Name | Entry | Index) for each in condition.walk())
                if self.indices and not any(may_vary):
                    return self.expanded(yes if self.constant(condition) else no)
                return Conditional("if", (condition, self.expanded(yes), self.expanded(no)))
        parts: Any = tuple(map(self.expanded, tree.parts))
        if not parts or (parts == tree.parts and not self.round):
            return tree
        return replace(tree, parts=parts, round=tree.round or self.round)

    def bare_vector(self, tree: Expression) -> str | None:
        """The first vector that stands with no index, and that no `sum` or its kin reduces."""
        match tree:
            case Name(name) if name in self.vectors:
                return name
            case Call(function, (only,)) if function in OF_MANY and not isinstance(only, Loop):
                return None
        return next(filter(None, map(self.bare_vector, tree.parts)), None)

    def for_each_entry(self, vector: str, length: int) -> list["Expander"]:
        return [self._replace(at=Position(vector, length, entry)) for entry in range(length)]

    def _bare(self, name: str) -> Name:
        cause = f"{quote(name)} is a vector of {self.vectors[name]} entries"
        if self.at is None:
            raise InputError(cause, f"write one entry, as in {name}[0], or sum({name})")
        if self.at.length != self.vectors[name]:
            raise InputError(
                f"{cause}, but {quote(self.at.vector)} has {self.at.length}",
                "vectors that are taken entry by entry must have the same length",
            )
        return Name(entry_name(name, self.at.entry))

    def position(self, vector: str, keys: Sequence[Expression]) -> int | Index:
        """A number if it is known already, and is in range.

        Any other is checked where it is used.
        """
        if len(keys) != 1:
            raise InputError(f"{quote(vector)} takes one index, but has {len(keys)}")
        index, count = self.expanded(keys[0]), self.vectors[vector]
        known = self.constant(index)
        if known is not None and known.denominator == 1 and 0 <= known < count:
            return int(known)
        return Index((vector, count), (index,), round=self.round)

    def _entry(self, vector: str, index: int | Index) -> Expression:
        if isinstance(index, int):
            return Name(entry_name(vector, index))
        entries = [Name(entry_name(vector, each)) for each in range(self.vectors[vector])]
        return _chosen(index, entries, 0)

    def steps_of(self, name: str, low: Expression, high: Expression) -> range:
        first, last = (self.constant(self.expanded(end)) for end in (low, high))
        if first is None or last is None or first.denominator != 1 or last.denominator != 1:
            raise InputError(
                "the ends of a `for` must be whole numbers that no variable changes",
                "loop over the widest range, and leave terms out with `if`",
            )
        self.check_range((name, low, high), int(first), int(last))
        limits.require(self.repeats * int(last - first + 1), limits.LOOP_TERMS, "terms of loops")
        return range(int(first), int(last) + 1)

    def _terms(self, function: str, argument: Expression, call: Call) -> list[Expression]:
        """What one argument of `sum` or its kin stands for."""
        match argument:
            case Loop(name, (term, low, high, condition)):
                steps, terms = self.steps_of(name, low, high), list[Expression]()
                for step in steps:
                    inner = self._replace(
                        indices={**self.indices, name: step},
                        repeats=self.repeats * len(steps),
                        round=f"{self.round}, {name} = {step}".removeprefix(", "),
                    )
                    terms += inner._kept_terms(function, term, inner.expanded(condition), call)
                return terms
            case _ if len(call.parts) == 1 and (vector := self.bare_vector(argument)):
                length = self.vectors[vector]
                limits.require(self.repeats * length, limits.LOOP_TERMS, "terms of loops")
                entries = self._replace(repeats=self.repeats * length).for_each_entry(
                    vector, length
                )
                return [each.expanded(argument) for each in entries]
            case Name(name) if name in self.tables and len(call.parts) == 1:
                if self.tables[name].levels[0].is_list:
                    count = len(self.tables[name].levels[0].keys)
                    limits.require(self.repeats * count, limits.LOOP_TERMS, "terms of loops")
                    return [Entry(name, (numeral(each),)) for each in range(count)]
        return [self.expanded(argument)]

    def _kept_terms(
        self, function: str, term: Expression, condition: Expression, call: Call
    ) -> list[Expression]:
        """One round of `term for j in a..b if condition`."""
        holds, neutral = self.constant(condition), OF_MANY[function]
        if holds == 0:
            return []
        terms = (
            self._terms(function, term, call) if isinstance(term, Loop) else [self.expanded(term)]
        )
        if holds is not None:
            return terms
        if neutral is None:
            raise InputError(
                f"in {function}, no variable may decide which terms there are",
                "write `x if condition else y`, with a y that cannot win",
            )
        return [Conditional("if", (condition, each, neutral)) for each in terms]


def _chosen(index: Index, entries: Sequence[Expression], first: int) -> Expression:
    """The entry with this index, by halving. The entries given begin at `first`."""
    half = (len(entries) + 1) // 2
    if len(entries) == 1 and index.head[1] > 1:
        return entries[0]
    is_early = Comparison(("<",), (index, numeral(first + half)))
    if len(entries) == 1:  # which still has its index checked
        return Conditional("if", (is_early, entries[0], entries[0]))
    halves = _chosen(index, entries[:half], first), _chosen(index, entries[half:], first + half)
    return Conditional("if", (is_early, *halves))


def _combined(function: str, terms: list[Expression], is_list: bool) -> Expression:
    """`is_list` says that the terms came from a loop or a vector, which may have only one."""
    neutral = OF_MANY[function]
    if neutral is None:
        if not terms:
            raise InputError(f"this {function} has no terms")
        return terms[0] if is_list and len(terms) == 1 else Call(function, tuple(terms))
    joined = _joined(function, terms or [neutral])
    return joined if function == "sum" else Unary("not", (Unary("not", (joined,)),))


def _joined(function: str, terms: list[Expression]) -> Expression:
    """In halves, which keeps the tree shallow."""
    if len(terms) == 1:
        return terms[0]
    half = len(terms) // 2
    parts = _joined(function, terms[:half]), _joined(function, terms[half:])
    if function == "sum":
        return Arithmetic("+", parts)
    return Logic("or" if function == "any" else "and", parts)
