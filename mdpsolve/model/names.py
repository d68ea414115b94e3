"""Names of states and actions, made on demand so that a million states cost no strings."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import SupportsIndex, overload

from mdpsolve.errors import InputError, listing, quote

CHAIN_ACTION = "step"  # a model needs an action, so every state of a chain gets this one
ESCAPED_FORMULA = re.compile(r"'['\s]*[=+\-@]")
ESCAPED_CONTROL = re.compile(r"\\(?:[tnr]|x[0-9a-f]{2}|u[0-9a-f]{4})")


class Names(Sequence[str]):
    def __init__(self, count: int, name_of: Callable[[int], str]) -> None:
        self._count = count
        self._name_of = name_of

    @classmethod
    def listed(cls, names: Sequence[str]) -> "Names":
        return cls(len(names), names.__getitem__)

    @classmethod
    def numbered(cls, count: int, first: int = 0) -> "Names":
        return cls(count, lambda index: str(first + index))

    def __reduce__(self) -> tuple[object, ...]:
        return Names.listed, (list(self),)

    def __len__(self) -> int:
        return self._count

    @overload
    def __getitem__(self, index: SupportsIndex) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: SupportsIndex | slice) -> str | list[str]:
        everything = range(self._count)
        if isinstance(index, slice):
            return [self._name_of(each) for each in everything[index]]
        return self._name_of(everything[index])

    def __iter__(self) -> Iterator[str]:
        return map(self._name_of, range(self._count))

    def __repr__(self) -> str:
        return f"Names({self[:6]}{f' and {self._count - 6} more' if self._count > 6 else ''})"

    @cached_property
    def spelt_out(self) -> list[str]:
        """All of them, kept for the next table that is written."""
        return list(self)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self)}

    def find(self, text: str) -> int | None:
        """The position of a name. `1,1` and `(1, 1)` are ways to type `(1,1)`."""
        if text in self._positions:
            return self._positions[text]
        text = composed(text)
        bare = "".join(text.split()).strip("()[]").replace("−", "-")
        for spelling in (text, text.strip(), f"({bare})", bare, *_before_escaping(text.strip())):
            if spelling in self._positions:
                return self._positions[spelling]
        return None

    def checked_position(self, position: int) -> int:
        if not 0 <= position < self._count:
            raise InputError(
                f"there is no state at position {position}: they run from 0 to {self._count - 1}",
                f"a whole number is a position; for a name, write '{position}' in quotes",
            )
        return position


def composed(text: str) -> str:
    """Unicode spells é as one character or as two. Names are compared in the first form."""
    return unicodedata.normalize("NFC", text)


def without_apostrophe(cell: str) -> str:
    """A name without the apostrophe that keeps a spreadsheet from running it as a formula."""
    return cell[1:] if ESCAPED_FORMULA.match(cell) else cell


def _before_escaping(cell: str) -> tuple[str, str]:
    """What a name may have been before it was made safe for a spreadsheet and a terminal."""
    name = without_apostrophe(cell)
    return name, ESCAPED_CONTROL.sub(lambda code: code[0].encode().decode("unicode_escape"), name)


def pair_name(state: str, action: str) -> str:
    return f"state {quote(state)}, action {quote(action)}"


def case_notes(names: Iterable[str], what: str) -> list[str]:
    """A note if some names differ only in letter case, since they may be meant as one."""
    first_spelling: dict[str, str] = {}
    twins = []
    for name in names:
        first = first_spelling.setdefault(name.casefold(), name)
        if first != name:
            twins.append(f"{quote(first)} and {quote(name)}")
    if not twins:
        return []
    return [f"These {what} differ only in letter case, and were kept apart: {listing(twins, 3)}."]
