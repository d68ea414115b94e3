"""The types of column. A column's type says how each format writes its cells."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from mdpsolve.arrays import Ints
from mdpsolve.display.document import printable
from mdpsolve.display.numerals import Numerals, datum
from mdpsolve.model.names import Names

FORMULA = r"['\s]*[=+\-@]"
NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
MOST_DIGITS = 17


@dataclass(frozen=True, eq=False, repr=False)
class Column:
    """Cells that every format takes as they are, such as counts. Other types change some."""

    name: str  # in CSV and in frames
    cells: Any = ()  # an array, a list or Names
    rows: Ints | None = None  # which cell each row has, or -1 for none; by default, each in turn
    key: str = ""  # in JSON, if not the name
    heading: str = ""  # for people, if not the name
    title: str = ""  # where the column is drawn by itself, as a board is
    shown: bool = True  # whether people get it, as well as programs
    constant: bool = False  # whether its one cell stands for every row
    follows: bool = False  # whether a split table keeps it beside the column before it
    align: ClassVar[str] = "r"

    @classmethod
    def repeating(cls, name: str, value: Any, exact: bool = False) -> Self:
        cells = np.array([value], dtype=object if exact else None)
        return cls(name, cells, shown=False, constant=True)

    def __len__(self) -> int:
        return len(self.cells if self.rows is None else self.rows)

    @property
    def label(self) -> str:
        return self.heading or self.name

    def take(self, rows: Ints) -> Self:
        if self.constant:
            return self
        return replace(self, rows=rows if self.rows is None else self.rows[rows])

    def data(self) -> list[Any]:
        """For JSON."""
        return self._by_row(self._data, None)

    def entries(self, keys: list[str]) -> dict[str, Any]:
        """For JSON, where the rows have names."""
        cells = self.data()
        named = cells[0] if self.constant else dict(zip(keys, cells, strict=True))
        return {self.key or self.name: named}

    def records(self) -> list[Any]:
        """For CSV and TSV."""
        return self._by_row(self._records, None)

    def series(self) -> Any:
        """For a frame."""
        return self.cells[0] if self.constant else self._by_row(self._series, None)

    def texts(self, digits: int) -> list[str]:
        """For people."""
        return self._by_row(lambda cells: self._texts(cells, digits), "-")

    def _data(self, cells: Any) -> list[Any]:
        if isinstance(cells, Names):
            return cells.spelt_out
        return cells.tolist() if isinstance(cells, np.ndarray) else list(cells)

    def _records(self, cells: Any) -> list[Any]:
        return self._data(cells)

    def _series(self, cells: Any) -> Any:
        return self._data(cells)

    def _texts(self, cells: Any, digits: int) -> list[str]:
        return list(map(str, self._data(cells)))

    def _by_row(self, write: Callable[[Any], list[Any]], missing: Any) -> list[Any]:
        """No cell is written twice, and a few rows of a long column cost little."""
        cells, rows = self.cells, self.rows
        if rows is None:
            return write(cells)
        if len(rows) < len(cells):
            is_array = isinstance(cells, np.ndarray)
            cells = cells[rows] if is_array else [cells[row] for row in rows.tolist()]
            rows = np.where(rows < 0, -1, np.arange(len(rows)))
        written = [*write(cells), missing]
        return [written[row] for row in rows.tolist()]


class Words(Column):
    """Text that a user may have written, such as the names of states."""

    align = "l"

    def _records(self, cells: Any) -> list[Any]:
        return harmless(self._data(cells))


class VariableValues(Column):
    """Numbers or names, as the variable has them."""

    def _records(self, cells: Any) -> list[Any]:
        values = self._data(cells)
        return harmless(values) if values and isinstance(values[0], str) else values


class Flags(Column):
    def _records(self, cells: Any) -> list[Any]:
        return ["true" if flag else "false" for flag in self._data(cells)]


class Amounts(Column):
    """An array of floats or of fractions. People get the same decimals in every row."""

    def numerals(self, digits: int) -> Numerals:
        return Numerals(digits, self.cells.dtype == object)

    def _data(self, cells: Any) -> list[Any]:
        exact = cells.dtype == object
        if exact or not np.isfinite(cells).all():
            return [datum(value, exact) for value in cells.tolist()]
        return super()._data(cells + 0.0)  # which turns -0.0 into 0.0

    def _series(self, cells: Any) -> Any:
        return cells

    def _texts(self, cells: Any, digits: int) -> list[str]:
        return list(map(self.numerals(digits).for_table(self.cells), cells.tolist()))


class Chances(Amounts):
    """Probabilities and shares. More of them is not worse, even where costs are minimised."""


class Estimates(Amounts):
    """Each with no more decimals than it needs."""

    def _texts(self, cells: Any, digits: int) -> list[str]:
        return list(map(self.numerals(digits).short, cells.tolist()))


class Givens(Amounts):
    """The problem's own probabilities and rewards, as they were typed."""

    def _texts(self, cells: Any, digits: int) -> list[str]:
        return list(map(self.numerals(digits).given, cells.tolist()))


class Settings(Amounts):
    """The values that a parameter was given, which are never rounded."""

    def _texts(self, cells: Any, digits: int) -> list[str]:
        return [f"{each:.12g}" if isinstance(each, float) else str(each) for each in cells.tolist()]


class Figures(Amounts):
    """Amounts of different things, so that each has a format of its own."""

    def _texts(self, cells: Any, digits: int) -> list[str]:
        text = self.numerals(digits).for_table
        return [text(cells[[row]])(cell) for row, cell in enumerate(cells.tolist())]


class Thresholds(Amounts):
    """With as many decimals as it takes to tell them apart."""

    def _texts(self, cells: Any, digits: int) -> list[str]:
        everything = Amounts("", self.cells)
        while digits < MOST_DIGITS and len(set(everything.texts(digits))) < len(everything):
            digits += 1
        return super()._texts(cells, digits)


def harmless(names: Sequence[str]) -> list[str]:
    """Users' names, in a form that neither a spreadsheet nor a terminal will act on."""
    if "".join(names).isprintable() and not re.search("\0" + FORMULA, "\0".join(["", *names])):
        return list(names)
    is_formula, is_number = re.compile(FORMULA).match, re.compile(NUMBER).fullmatch
    return [
        "'" + name if is_formula(name) and not is_number(name) else name
        for name in map(printable, names)
    ]
