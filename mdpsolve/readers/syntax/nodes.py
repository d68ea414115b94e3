"""The values of a file as they were typed, each of which knows its place."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager

from mdpsolve.arrays import simplest_fraction
from mdpsolve.errors import InputError, Place, blame, closest, listing, quote
from mdpsolve.readers.syntax.text import Origin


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
            raise self.error(f"{quote(word)} is not allowed here", _choose(word, choices))
        return word.lower()

    def as_flag(self) -> bool:
        return self.as_word(("true", "false", "yes", "no", "on", "off")) in ("true", "yes", "on")

    @property
    def is_empty(self) -> bool:
        return isinstance(self, Text) and not self.text


class Text(Node):
    __slots__ = ("style", "text")

    def __init__(
        self, text: str, origin: Origin, line: int = -1, column: int = 0, style: str | None = ""
    ) -> None:
        self.text, self.style = text, style
        self.origin, self.line, self.column = origin, line, column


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
        """The values under fixed keys, which may be typed in any letter case."""
        found: dict[str, Node] = {}
        for key, value in self.pairs:
            if (name := key.text.lower()) not in known:
                advice = _choose(name, known)
                if ":" in name:
                    advice = "put a space after the colon"
                raise key.error(f"{whose} has no key {quote(key.text)}", advice)
            if name in found:
                raise key.error(f"the key {quote(name)} is repeated", "remove one of the two")
            found[name] = value
        for name in required:
            if name not in found:
                raise self.error(f"{whose} needs the key {quote(name)}")
        return found


def as_node(value: object, source: str) -> Node:
    """A value from the command line or from Python, as if it were typed in a file."""
    origin = Origin(source)
    if isinstance(value, Node):
        return value
    if isinstance(value, Mapping):
        return Entries(
            [(Text(str(key), origin), as_node(each, source)) for key, each in value.items()], origin
        )
    if isinstance(value, list | tuple):
        return Items([as_node(each, source) for each in value], origin)
    if isinstance(value, float) and abs(value) < 1e100:
        value = simplest_fraction(value)
    return Text(str(value), origin)


def assignments(node: Node) -> Entries:
    """Text such as `down=0.7,right=0.3` as a mapping."""
    # A comma starts a new entry only before `name=`, which leaves decimal commas alone.
    parts = re.split(r"[,;]\s*(?=(?:\([^()]*\)|[^,;=()]+)=)", node.as_text("NAME=CHANCE"))
    place = (node.origin, node.line, node.column)
    pairs = [part.rpartition("=") for part in parts]
    return Entries(
        [(Text(key.strip(), *place), Text(value, *place)) for key, _, value in pairs], *place
    )


def _choose(word: str, choices: Collection[str]) -> str:
    match = closest(word, choices)
    return f"did you mean {quote(match)}?" if match else f"choose from {', '.join(choices)}"
