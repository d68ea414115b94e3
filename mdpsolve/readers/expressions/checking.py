"""Refuse unknown names, and names used as numbers, even in a branch that is never taken."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from mdpsolve import limits
from mdpsolve.errors import InputError, closest, counted, listing, quote, suggest
from mdpsolve.readers.expressions.functions import FUNCTIONS
from mdpsolve.readers.expressions.parser import Expression
from mdpsolve.readers.expressions.tables import Table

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
        if tree.kind == "name" and not self.knows(tree.value) and tree.value in self.labels:
            return Expression("text", value=tree.value)
        if not tree.parts or not self.labels:
            return tree
        return tree._replace(parts=tuple(map(self.resolved, tree.parts)))

    def labels_of(self, tree: Expression) -> Labels:
        """Names are held as codes, so nothing but comparing and looking up may be done to them."""
        kind = tree.kind
        if kind == "text":
            if tree.value not in self.labels:
                advice = suggest(tree.value, self.labels)
                raise InputError(f"no variable here can be {quote(tree.value)}", advice)
            return Labels([tree.value])
        if kind == "name" and tree.value not in self.tables:
            self._require_known(tree.value)
            return self.variables.get(tree.value, NUMERIC)
        if kind in ("name", "index"):
            return self._table(tree, keys_left=0).values.names
        if kind == "list":
            raise InputError(
                "a list cannot stand here", "give it a name under `parameters`, and write name[i]"
            )
        if kind == "in":
            self._check_membership(*tree.parts)
            return NUMERIC
        if kind == "call":
            _check_call(tree)
        parts = [self.labels_of(part) for part in tree.parts]
        if kind == "if" and not parts[0] and parts[1] and parts[2]:
            return parts[1] | parts[2]
        if kind == "compare" and set(tree.value) <= {"==", "!="}:
            _require_comparable(parts)
            return NUMERIC
        for labels in parts:
            require_number(labels)
        return NUMERIC

    def row(self, tree: Expression) -> Table:
        """The table of an expression that must be one list or mapping, such as `luck[z]`."""
        if tree.kind not in ("name", "index"):
            raise InputError("expected a list or a mapping from `parameters` or `tables`")
        return self._table(tree, keys_left=1)

    def _require_known(self, name: str) -> None:
        if not self.knows(name):
            match = closest(name, [*self.variables, *self.constants, *self.tables, *self.labels])
            raise InputError(
                f"{quote(name)} is not a number, nor a name that is defined here",
                f"did you mean {quote(match)}?" if match else "define it under `parameters`",
            )

    def _table(self, tree: Expression, keys_left: int) -> Table:
        name = tree.value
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
        if among.kind == "list":
            for part in among.parts:
                _require_comparable([labels, self.labels_of(part)])
            return
        table = self.row(among)
        if among.parts or not table.levels[0].is_list:
            raise InputError("`in` needs a list, written out or named under `parameters`")
        _require_comparable([labels, table.values.names])


def marked_whole(tree: Expression, whole_names: Collection[str]) -> Expression:
    """With `is_whole` set wherever the text alone shows it."""
    parts = tuple(marked_whole(part, whole_names) for part in tree.parts)
    if tree.kind == "number":
        is_whole = tree.value.denominator == 1 and tree.value <= limits.WHOLE_NUMBER
    elif tree.kind in ("name", "index"):
        is_whole = tree.value in whole_names
    elif tree.kind == "call":
        keeps_whole = tree.value in ("min", "max", "abs") and all(part.is_whole for part in parts)
        is_whole = keeps_whole or FUNCTIONS[tree.value].gives_whole
    elif tree.kind in ("+", "-", "*", "//", "%", "negate", "if", "and", "or"):
        is_whole = all(part.is_whole for part in parts)
    else:
        is_whole = tree.kind in ("text", "compare", "not", "in")
    return tree._replace(parts=parts, is_whole=is_whole)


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


def _check_call(tree: Expression) -> None:
    name, count = tree.value, len(tree.parts)
    if name not in FUNCTIONS:
        advice = suggest(name, list(FUNCTIONS))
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
