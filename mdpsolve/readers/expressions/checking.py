"""Refuse unknown names, and names used as numbers, even in a branch that is never taken."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from mdpsolve import limits
from mdpsolve.errors import InputError, closest, counted, listing, quote, suggest
from mdpsolve.readers.expressions.evaluator import Scope
from mdpsolve.readers.expressions.functions import FUNCTIONS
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
    Membership,
    Name,
    Numeral,
    Unary,
)

# The names, such as slow and fast, that a variable or an expression can be. A number has none.
Labels = frozenset[str]
NUMERIC = Labels()
OTHER_SPELLINGS = {"ln": "log", "int": "floor", "ceiling": "ceil"}


class Checker(NamedTuple):
    constants: Collection[str]
    variables: Mapping[str, Labels]
    tables: Mapping[str, Table]
    labels: Sequence[str]  # every name that a variable or a table has

    def knows(self, name: str) -> bool:
        return name in self.variables or name in self.constants or name in self.tables

    def resolved(self, tree: Expression) -> Expression:
        """With quotes round each bare word that can only be one of the labels."""
        if isinstance(tree, Name) and not self.knows(tree.head) and tree.head in self.labels:
            return Label(tree.head)
        return tree.with_each_part(self.resolved) if tree.parts and self.labels else tree

    def labels_of(self, tree: Expression) -> Labels:
        """Names are held as codes, so nothing but comparing and looking up may be done to them."""
        match tree:
            case Label(text):
                if text not in self.labels:
                    advice = suggest(text, self.labels)
                    raise InputError(f"no variable here can be {quote(text)}", advice)
                return Labels([text])
            case Name(name) if name not in self.tables:
                self._require_known(name)
                return self.variables.get(name, NUMERIC)
            case Name() | Entry():
                return self._table(tree, keys_left=0).values.names
            case Listing():
                advice = "give it a name under `parameters`, and write name[i]"
                raise InputError("a list cannot stand here", advice)
            case Membership(_, (item, among)):
                self._check_membership(item, among)
                return NUMERIC
            case Call(function, arguments):
                _check_call(function, len(arguments))
        parts = [self.labels_of(part) for part in tree.parts]
        if isinstance(tree, Conditional) and not parts[0] and parts[1] and parts[2]:
            return parts[1] | parts[2]
        if isinstance(tree, Comparison) and set(tree.head) <= {"==", "!="}:
            _require_comparable(parts)
            return NUMERIC
        for labels in parts:
            require_number(labels)
        return NUMERIC

    def row(self, tree: Expression) -> Table:
        """The table of an expression that must be one list or mapping, such as `luck[z]`."""
        if not isinstance(tree, Name | Entry):
            raise InputError("expected a list or a mapping from `parameters` or `tables`")
        return self._table(tree, keys_left=1)

    def _require_known(self, name: str) -> None:
        if not self.knows(name):
            match = closest(name, [*self.variables, *self.constants, *self.tables, *self.labels])
            raise InputError(
                f"{quote(name)} is not a number, nor a name that is defined here",
                f"did you mean {quote(match)}?" if match else "define it under `parameters`",
            )

    def _table(self, tree: Name | Entry, keys_left: int) -> Table:
        name = tree.head
        self._require_known(name)
        if name not in self.tables:
            raise InputError(f"{quote(name)} is a single value, not a list or a mapping")
        table = self.tables[name]
        wanted = len(table.levels) - keys_left
        if len(tree.parts) != wanted:
            raise InputError(
                f"here {quote(name)} needs {counted(wanted, 'key')}, but has {len(tree.parts)}",
                f"write {name}{'[...]' * wanted}",
            )
        for key, level in zip(tree.parts, table.levels, strict=False):
            if bool(self.labels_of(key)) != level.keys.is_named:
                sort = "names" if level.keys.is_named else "numbers"
                raise InputError(
                    f"the keys of {quote(name)} are {sort} ({level.keys.describe()}), "
                    "but this one is not",
                    "" if level.keys.is_named else "to go by name, write it as a mapping",
                )
        return table

    def _check_membership(self, item: Expression, among: Expression) -> None:
        labels = self.labels_of(item)
        if isinstance(among, Listing):
            for part in among.parts:
                _require_comparable([labels, self.labels_of(part)])
            return
        table = self.row(among)
        if not (level := table.levels[-1]).is_list:
            _require_comparable([labels, level.keys.names])
        elif among.parts:
            raise InputError("`in` needs a mapping, or a list that is written out or has a name")
        else:
            _require_comparable([labels, table.values.names])


def analysed(tree: Expression, whole_names: Collection[str], constants: Scope) -> Expression:
    """With `is_whole`, `cannot_fail` and `constant` set where the text and parameters show them.

    A constant is worked out in fractions, so that it is rounded only once.
    """
    names = (each.head for each in tree.walk() if isinstance(each, Name | Entry))
    is_known = (name in constants.constants or name in constants.tables for name in names)
    if tree.parts and not isinstance(tree, Listing) and all(is_known):
        with suppress(InputError):  # it is no fraction, or stands in a branch that is never taken
            value = constants.value(tree)[0]
            return replace(
                tree, constant=value, is_whole=_is_whole(value), cannot_fail=_is_whole(value)
            )
    tree = tree.with_each_part(lambda part: analysed(part, whole_names, constants))
    has_whole_parts = all(part.is_whole for part in tree.parts)
    match tree:
        case Numeral(value):
            is_whole = _is_whole(value)
        case Name(name) | Entry(name):
            is_whole = name in whole_names
        case Call("min" | "max" | "abs") | Unary("-") | Logic() | Conditional():
            is_whole = has_whole_parts
        case Call(function):
            is_whole = FUNCTIONS[function].gives_whole
        case Arithmetic(operator):
            is_whole = has_whole_parts and operator not in ("/", "**")
        case _:
            is_whole = not isinstance(tree, Listing)
    may_fail = isinstance(tree, Entry | Index | Membership) or tree.head in ("//", "%")
    cannot_fail = is_whole and not may_fail and all(part.cannot_fail for part in tree.parts)
    is_false = tree.head == "and" and cannot_fail and any(part.constant == 0 for part in tree.parts)
    return replace(
        tree, is_whole=is_whole, cannot_fail=cannot_fail, constant=Fraction(0) if is_false else None
    )


def _is_whole(value: Fraction) -> bool:
    return value.denominator == 1 and abs(value) <= limits.WHOLE_NUMBER


def require_number(labels: Labels) -> None:
    if labels:
        raise InputError(
            f"a name ({listing(sorted(labels))}) is used as a number here",
            f"compare it with another name, as in == '{min(labels)}'",
        )


def _require_comparable(sides: list[Labels]) -> None:
    if not all(sides):
        for labels in sides:
            require_number(labels)
    elif not Labels.intersection(*sides):
        shown = " and ".join(f"[{listing(sorted(labels))}]" for labels in sides)
        raise InputError(f"this compares {shown}, which are never equal")


def _check_call(name: str, count: int) -> None:
    if name not in FUNCTIONS:
        advice = suggest(name, [*FUNCTIONS, "sum", "any", "all"])
        if name in OTHER_SPELLINGS:
            advice = f"write {OTHER_SPELLINGS[name]}"
        raise InputError(f"there is no function {quote(name)}", advice)
    if FUNCTIONS[name].of_several and count < 2:
        raise InputError(f"{name} takes two or more arguments")
    if not FUNCTIONS[name].of_several and count > 1:
        raise InputError(
            f"{name} takes one argument, but has {count}",
            "a comma separates arguments, so write decimals with a point here",
        )
