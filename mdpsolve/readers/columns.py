"""The columns of a table of transitions, read a batch of cells at a time: names and numbers."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import count

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import Ints, Number, Numbers
from mdpsolve.errors import InputError, Place, blame, quote, suggest
from mdpsolve.readers.expressions.context import Context
from mdpsolve.readers.sheets.cells import Cell, name_in, number_in, read_each, refuse_brackets
from mdpsolve.readers.syntax import numbers
from mdpsolve.readers.syntax.nodes import Node, Text
from mdpsolve.readers.syntax.text import Origin

OR_REMOVE = "or remove the row if it holds totals, units or a note"


def listed_names(node: Node, what: str) -> list[str]:
    names: dict[str, None] = {}
    for item in node.as_list(f"a list of {what}s"):
        name = item.as_name(f"the name of {what}")
        if name in names:
            raise item.error(f"the {what} {quote(name)} is listed twice")
        names[name] = None
    return list(names)


class NameColumn:
    """A code for each cell, so that each different cell is held once."""

    def __init__(self, what: str, place: Callable[[int], Place]) -> None:
        self.what, self._place = what, place
        self._cells: defaultdict[Cell, int] = defaultdict(count().__next__)
        self._codes: list[Ints] = []

    def add(self, cells: Sequence[Cell]) -> None:
        self._codes.append(np.fromiter(map(self._cells.__getitem__, cells), np.int32, len(cells)))

    def _first_place(self, code: int) -> Place:
        return self._place(int(np.argmax(np.concatenate(self._codes) == code)))

    def names(self) -> list[str]:
        if set(map(type, self._cells)) == {str}:
            return list(self._cells)
        return read_each(name_in, self._cells, self._first_place)

    def numbers(self, index: dict[str, int], is_closed: bool, spelling: Mapping[str, str]) -> Ints:
        """Each row's number in the index, which takes in new names unless it is closed."""
        found = []
        for code, name in enumerate(self.names()):
            name = spelling.get(name, name)
            if not name:
                cause = f"the {self.what} is missing here"
                raise InputError(cause, f"name one, {OR_REMOVE}", self._first_place(code))
            if is_closed and name not in index:
                cause = f"{quote(name)} is not in the list of {self.what.split()[-1]}s"
                raise InputError(cause, suggest(name, list(index)), self._first_place(code))
            found.append(index.setdefault(name, len(index)))
        return np.array(found, dtype=np.int32).take(np.concatenate(self._codes))


class NumberColumn:
    def __init__(self, place: Callable[[int], Place], context: Context, chances: bool) -> None:
        self._place, self.context, self.chances = place, context, chances
        self.has_commas = self.has_points = False
        self.grouped: tuple[int, str] | None = None  # the first such as 1.500, and its row
        self._parts: list[Numbers] = []
        self._known: dict[str, Number] = {}
        self._rows = 0

    def numbers(self) -> Numbers:
        parts, self._parts = self._parts, []
        return np.concatenate(parts)

    def add(self, cells: Sequence[Cell]) -> None:
        values = self._plain_floats(cells)
        if values is None or self.context.exact:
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
            known[key] if (key := repr(cells[row])) in known else self._read(cells[row], row)
            for row in unread
        ]
        self._parts.append(values)
        self._rows += len(cells)

    def _read(self, cell: Cell, row: int) -> Number:
        read = self.context.probability if self.chances else self.context.reward
        try:
            text = cell.strip() if isinstance(cell, str) else str(number_in(cell))
            refuse_brackets(text)
            is_one = self.chances and text == "1,000"  # a probability cannot be a thousand
            value = read(Text("1" if is_one else text, Origin("")))
        except InputError as error:
            error.place = self._place(self._rows + row)
            error.advice = error.advice if cell != "" else f"give one, {OR_REMOVE}"
            raise
        self._known[repr(cell)] = value if self.context.exact else float(value)
        return self._known[repr(cell)]

    def _plain_floats(self, cells: Sequence[Cell]) -> Numbers | None:
        """The fast way for many different numbers, if all are floats or plain decimals."""
        try:
            joined, texts = "\n".join(cells), cells
        except TypeError:
            if set(map(type, cells)) <= {int, float} and max(map(abs, cells)) < 1e300:
                return np.array(cells, dtype=float)
            texts = [cell if isinstance(cell, str) else "" for cell in cells]
            joined = "\n".join(texts)
        self.has_commas |= "," in joined
        self.has_points |= "." in joined
        if not (self.chances or self.grouped):
            row = numbers.first_grouped_by_point(texts)
            self.grouped = None if row is None else (self._rows + row, texts[row])
        if "_" in joined or not joined.isascii() or joined.count("\n") != len(cells) - 1:
            return None
        if "," in joined:
            if numbers.may_group_thousands(joined):
                return None
            texts = numbers.with_point(joined, surely_decimal=True).split("\n")
        try:
            return np.fromiter(map(float, texts), np.float64, len(cells))
        except ValueError:
            return None

    def refuse_grouped(self, chances: "NumberColumn") -> None:
        """A probability cannot be a thousand, so a point in one is a decimal point."""
        if self.grouped:
            row, text = self.grouped
            is_in_doubt = isinstance(text, numbers.MaybeThousands) and not chances.has_points
            if is_in_doubt or self.has_commas or chances.has_commas:
                with blame(self._place(row)):
                    raise numbers.grouped_by_point_error(text)
