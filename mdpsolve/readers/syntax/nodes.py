"""The values of a file as they were typed, each of which knows its place."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from copy import copy
from typing import Any, cast

import numpy as np

from mdpsolve.arrays import simplest_fraction
from mdpsolve.errors import InputError, Place, blame, listing, quote
from mdpsolve.model.names import composed
from mdpsolve.model.python.labels import by_label, is_pandas
from mdpsolve.readers.syntax.text import Origin
from mdpsolve.readers.syntax.words import repair


class Node:
    __slots__ = ("column", "line", "origin")
    origin: Origin
    line: int
    column: int

    @property
    def place(self) -> Place:
        return self.origin.place(self.line, self.column)

    def error(self, cause: str, advice: str = "") -> InputError:
        return InputError(cause, advice, self.place)

    def blamed(self) -> AbstractContextManager[None]:
        return blame(lambda: self.place)

    def _expected(self, what: str) -> InputError:
        found = "a list" if isinstance(self, Items) else "a mapping"
        if isinstance(self, Text):
            found = quote(self.text) if self.text else "nothing"
            if ":" in self.text.rstrip(":") and ": " not in self.text:
                return self.error(f"expected {what}, found {found}", "put a space after each colon")
        return self.error(f"expected {what}, found {found}")

    def as_text(self, what: str) -> str:
        if isinstance(self, Text) and self.text:
            return self.text
        raise self._expected(what)

    def as_name(self, what: str) -> str:
        """Text, where a list such as [1, 2] stands for the name (1,2)."""
        if isinstance(self, Items) and self.items:
            return "(" + ",".join(item.as_text(what) for item in self.items) + ")"
        return self.as_text(what)

    def as_cell(self, what: str) -> str:
        """A name or a number in a table, whose reader will tell of an empty one."""
        return self.text if isinstance(self, Text) else self.as_name(what)

    def as_list(self, what: str) -> list["Node"]:
        if isinstance(self, Items):
            return self.items
        if self.is_empty:
            return []
        raise self._expected(what)

    def as_mapping(self, what: str) -> "Entries":
        if isinstance(self, Entries):
            return self
        if self.is_empty:
            return Entries([], self.origin, self.line, self.column)
        raise self._expected(what)

    def as_word(self, choices: Collection[str]) -> str:
        word = self.as_text(f"one of {listing(list(choices), 12)}")
        if word.lower() not in choices:
            raise self.error(f"{quote(word)} is not allowed here", repair(word, choices))
        return word.lower()

    def as_flag(self) -> bool:
        return self.as_word(("true", "false", "yes", "no", "on", "off")) in ("true", "yes", "on")

    @property
    def is_empty(self) -> bool:
        return isinstance(self, Text) and not self.text

    @property
    def is_null(self) -> bool:
        """Whether this is how a program writes that there is no value."""
        return isinstance(self, Text) and not self.style and self.text in ("null", "~")


class Text(Node):
    __slots__ = ("style", "text")

    def __init__(
        self, text: str, origin: Origin, line: int = -1, column: int = 0, style: str | None = ""
    ) -> None:
        self.text, self.style = text, style
        self.origin, self.line, self.column = origin, line, column


class WholeNumber(Text):
    """An integer from Python. Where it stands for a state, it is the state's position."""

    __slots__ = ()


class Items(Node):
    __slots__ = ("items",)

    def __init__(self, items: list[Node], origin: Origin, line: int = -1, column: int = 0) -> None:
        self.items = items
        self.origin, self.line, self.column = origin, line, column


class Entries(Node):
    __slots__ = ("pairs",)

    def __init__(
        self, pairs: list[tuple[Text, Node]], origin: Origin, line: int = -1, column: int = 0
    ) -> None:
        self.pairs = pairs
        self.origin, self.line, self.column = origin, line, column

    def by_name(self) -> dict[str, Node]:
        return {key.text: value for key, value in self.pairs}

    def fields(
        self, whose: str, known: Sequence[str], required: Sequence[str] = ()
    ) -> dict[str, Node]:
        """The values under fixed keys, which may be typed in any letter case.

        A key that is not required counts as absent if its value is null.
        """
        found: dict[str, Node] = {}
        for key, value in self.pairs:
            if (name := key.text.lower()) not in known:
                advice = repair(name, known)
                if ":" in name:
                    advice = "put a space after the colon"
                raise key.error(f"{whose} has no key {quote(key.text)}", advice)
            if name in found:
                raise key.error(f"the key {quote(name)} is repeated", "remove one of the two")
            found[name] = value
        for name in required:
            if name not in found:
                raise self.error(f"{whose} needs the key {quote(name)}")
        return {name: each for name, each in found.items() if name in required or not each.is_null}


NOTHING = Text("", Origin(""))  # stands in for an absent key: an empty list or mapping


def with_origin(node: Node, origin: Origin) -> Node:
    """A copy, of all that is below it too."""
    moved = copy(node)
    moved.origin = origin
    if isinstance(moved, Items):
        moved.items = [with_origin(item, origin) for item in moved.items]
    elif isinstance(moved, Entries):
        moved.pairs = [
            (cast(Text, with_origin(key, origin)), with_origin(value, origin))
            for key, value in moved.pairs
        ]
    return moved


def as_node(value: Any, source: str, positions: bool = True) -> Node:
    """A value from the command line or from Python, as if it were typed in a file.

    With `positions`, a whole number that is given for a state is its position, and not its name.
    """
    origin = Origin(source)
    if isinstance(value, Node):
        return value
    if value is None:
        return Text("null", origin)
    if isinstance(value, Mapping):
        pairs = [
            (Text(_name(key), origin), as_node(each, source, positions))
            for key, each in value.items()
            if each is not None
        ]
        return Entries(pairs, origin)
    if is_pandas(value):
        return as_node(by_label(value, source), source, positions)
    if isinstance(value, np.ndarray) or is_pandas(value, "Index"):
        return as_node(value.tolist(), source, positions)
    if isinstance(value, list | tuple | range):
        return Items([as_node(each, source, positions) for each in value], origin)
    if positions and isinstance(value, int | np.integer) and not isinstance(value, bool):
        return WholeNumber(str(value), origin)
    if isinstance(value, float) and 1e-100 < abs(value) < 1e100:
        value = simplest_fraction(value)
    if isinstance(value, str) and "\n" in value:  # a block of text, such as a map or a matrix
        return Text(_name(value), origin, style="|")
    return Text(_name(value), origin)


def _name(value: object) -> str:
    return composed(str(value))


def assignments(node: Node) -> Entries:
    """Text such as `down=0.7,right=0.3` as a mapping."""
    # A comma starts a new entry only before `name=`, which leaves decimal commas alone.
    parts = re.split(r"[,;]\s*(?=(?:\([^()]*\)|[^,;=()]+)=)", node.as_text("NAME=CHANCE"))
    place = (node.origin, node.line, node.column)
    pairs = [part.rpartition("=") for part in parts]
    return Entries(
        [(Text(key.strip(), *place), Text(value, *place)) for key, _, value in pairs], *place
    )
