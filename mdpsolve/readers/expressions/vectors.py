"""Write out vectors and loops, so that only single variables are left in an expression.

A vector `site` of 3 entries is the variables `site_0`, `site_1` and `site_2`.
"""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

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


def entry_name(vector: str, index: int) -> str:
    return f"{vector}_{index}"


class Expander(NamedTuple):
    # The value of an expression that reads no variable, and else None.
    constant: Callable[[Expression], Fraction | None]
    tables: Mapping[str, Table]
    vectors: Mapping[str, int]  # each one's count of entries
    indices: Mapping[str, int]  # of the loops that we are in
    entry: int | None = None  # that a bare vector stands for, as in `set: {dice: kept + faces}`
    repeats: int = 1  # how often the loops that we are in write this part out

    def expanded(self, tree: Expression) -> Expression:
        match tree:
            case Name(name) if name in self.indices:
                return numeral(self.indices[name])
            case Name(name) if name in self.vectors:
                if self.entry is None or self.entry >= self.vectors[name]:
                    cause = f"{quote(name)} is a vector of {self.vectors[name]} entries"
                    raise InputError(cause, f"write one entry, as in {name}[0], or sum({name})")
                return Name(entry_name(name, self.entry))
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
                if self.indices and not condition.names():
                    return self.expanded(yes if self.constant(condition) else no)
                return Conditional("if", (condition, self.expanded(yes), self.expanded(no)))
        return tree.with_each_part(self.expanded) if tree.parts else tree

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
        return Index((vector, count), (index,))

    def _entry(self, vector: str, index: int | Index) -> Expression:
        if isinstance(index, int):
            return Name(entry_name(vector, index))
        entries = [Name(entry_name(vector, each)) for each in range(self.vectors[vector])]
        return _chosen(index, entries, 0)

    def steps_of(self, low: Expression, high: Expression) -> range:
        first, last = (self.constant(self.expanded(end)) for end in (low, high))
        if first is None or last is None or first.denominator != 1 or last.denominator != 1:
            raise InputError(
                "the ends of a `for` must be whole numbers that no variable changes",
                "loop over the widest range, and leave terms out with `if`",
            )
        limits.require(self.repeats * int(last - first + 1), limits.LOOP_TERMS, "terms of loops")
        return range(int(first), int(last) + 1)

    def _terms(self, function: str, argument: Expression, call: Call) -> list[Expression]:
        """What one argument of `sum` or its kin stands for."""
        match argument:
            case Loop(name, (term, low, high, condition)):
                steps, terms = self.steps_of(low, high), list[Expression]()
                for step in steps:
                    inner = self._replace(
                        indices={**self.indices, name: step}, repeats=self.repeats * len(steps)
                    )
                    terms += inner._kept_terms(function, term, inner.expanded(condition), call)
                return terms
            case Name(name) if name in self.vectors and len(call.parts) == 1:
                return [Name(entry_name(name, each)) for each in range(self.vectors[name])]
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
