"""The columns of a table of transitions, read a batch of cells at a time: names and numbers."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import count

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import Ints, Number, Numbers
from mdpsolve.errors import InputError, quote, suggest
from mdpsolve.readers.expressions.context import Context
from mdpsolve.readers.syntax.nodes import Node, Text
from mdpsolve.readers.syntax.numbers import may_group_thousands, with_point
from mdpsolve.readers.syntax.text import Origin

BRACKETED = re.compile(r"\s*\([0-9.,\s]+\)\s*")


class Numbering:
    """Number names in their order of first appearance, or in that of a list given for them."""

    def __init__(self, what: str, listed: Node | None, tidy: Callable[[str], str]) -> None:
        self.what, self.tidy = what, tidy
        self.closed = listed is not None  # whether the list has all the names that there are
        self.index: dict[str, int] = {}
        if listed is not None:
            self.index = {name: at for at, name in enumerate(listed_names(listed, what))}

    def unknown(self, name: str, node: Node) -> InputError:
        if not name:
            return node.error(f"the {self.what} is missing here")
        return node.error(
            f"{quote(name)} is not in the list of {self.what}s", suggest(name, list(self.index))
        )

    def numbers(self, column: "NameColumn", cell: Callable[[int], Node]) -> Ints:
        """The number of the name in each row of the column."""
        codes, numbers = np.concatenate(column.codes), []
        for code, name in enumerate(map(self.tidy, column.spellings)):
            if not name or (self.closed and name not in self.index):
                raise self.unknown(name, cell(int(np.argmax(codes == code))))
            numbers.append(self.index.setdefault(name, len(self.index)))
        return np.array(numbers, dtype=np.int32).take(codes)


def listed_names(node: Node, what: str) -> list[str]:
    names: dict[str, None] = {}
    for item in node.as_list(f"a list of {what}s"):
        name = item.as_name(f"the name of {what}")
        if name in names:
            raise item.error(f"the {what} {quote(name)} is listed twice")
        names[name] = None
    return list(names)


class NameColumn:
    """A code for each cell, so that each spelling is held once."""

    def __init__(self) -> None:
        self.spellings: defaultdict[str, int] = defaultdict(count().__next__)
        self.codes: list[Ints] = []

    def add(self, cells: Sequence[str]) -> None:
        codes = map(self.spellings.__getitem__, cells)
        self.codes.append(np.fromiter(codes, np.int32, len(cells)))


class NumberColumn:
    def __init__(self, cell: Callable[[int], Node], context: Context, chances: bool) -> None:
        self.cell, self.context, self.chances = cell, context, chances
        self._parts: list[Numbers] = []
        self._known: dict[str, Number] = {}
        self._rows = 0

    def numbers(self) -> Numbers:
        return np.concatenate(self._parts)

    def add(self, cells: Sequence[str]) -> None:
        values = None if self.context.exact else _plain_floats(cells)
        if values is None:
            values = np.empty(len(cells), dtype=object if self.context.exact else float)
            unread = list(range(len(cells)))
        else:
            # Zeros are read again too, since they may have underflowed.
            usual = (values != 0) & (np.abs(values) <= 10.0**limits.DECIMAL_EXPONENT)
            if self.chances:
                usual &= (values > 0) & (values <= 1)
            unread = np.flatnonzero(~usual).tolist()
        known = self._known
        values[unread] = [
            known[cells[row]] if cells[row] in known else self._read(cells[row], row)
            for row in unread
        ]
        self._parts.append(values)
        self._rows += len(cells)

    def _read(self, text: str, row: int) -> Number:
        read = self.context.probability if self.chances else self.context.reward
        try:
            if BRACKETED.fullmatch(text):
                raise InputError(
                    f"{quote(text)} could be an accountant's negative number",
                    "write it with no brackets, and with a minus sign if it is negative",
                )
            value = read(Text(text.strip(), Origin("")))
        except InputError as error:
            error.place = self.cell(self._rows + row).place
            raise
        self._known[text] = value if self.context.exact else float(value)
        return self._known[text]


def _plain_floats(cells: Sequence[str]) -> Numbers | None:
    """The fast way for many different numbers, if all are plain decimals."""
    joined = "\n".join(cells)
    if "_" in joined or not joined.isascii() or joined.count("\n") != len(cells) - 1:
        return None
    if "," in joined:
        if may_group_thousands(joined):
            return None
        cells = with_point(joined, surely_decimal=True).split("\n")
    try:
        return np.fromiter(map(float, cells), np.float64, len(cells))
    except ValueError:
        return None
