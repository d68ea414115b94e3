"""A table as people keep one: perhaps a title, then a header, then rows with gaps and comments."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple, TypeAlias

from mdpsolve.errors import InputError, Place, blame, counted, listing, quote
from mdpsolve.readers.sheets.cells import Cell, holds_number, name_in, number_in, read_each, text_in
from mdpsolve.readers.syntax.cell_text import is_blank
from mdpsolve.readers.syntax.nodes import Text
from mdpsolve.readers.syntax.text import Origin

LINES_BEFORE_HEADER = 100


class Row(NamedTuple):
    line: int
    cells: list[Cell]

    @property
    def filled(self) -> list[Cell]:
        return [cell for cell in self.cells if cell != ""]


Columns: TypeAlias = list[Sequence[Cell]]
# How much a row looks like the header that a reader wants, given the rows below it, from 0 up.
Likeness: TypeAlias = Callable[[list[Cell], list[Row]], float]


class Sheet:
    """A reader calls `find_header`, and then takes the `columns`, or their `batches`.

    The rows of data are numbered from 0. `origin.place` takes a line, and the position of a cell.
    """

    def __init__(self, origin: Origin, rows: list[Row], is_file: bool = True) -> None:
        """Unless it is a file, the first row is the header, and no row is a comment."""
        self.origin, self.all_rows, self.is_file = origin, rows, is_file
        self.separator = ""
        self.header_line, self.header = -1, list[str]()
        # The columns that every row needs, if the reader says. They tell a row from a comment.
        self.needed: list[int] = []
        self.margin = 0  # the empty columns on the left
        self.ignored: list[Row] = []
        self.remarks: list[str] = []
        self._above: list[Row] = []
        self._lines = array("i")

    def _tops(self) -> Iterator[tuple[str, list[Row]]]:
        """The first rows that hold something, for each way to split them into cells."""
        yield "", self.all_rows[:LINES_BEFORE_HEADER]

    def find_header(
        self, likeness: Likeness, needed: Callable[[list[Cell]], list[int]] = lambda _: []
    ) -> float:
        """Take the first of the likeliest rows for the header, and give its likeness.

        `needed` finds, in a header, the columns that every row needs.
        """
        best = -1.0
        for separator, rows in self._tops():
            for at, row in enumerate(rows if self.is_file else rows[:1]):
                if (found := likeness(row.cells, rows[at + 1 :])) > best:
                    best, self.separator, self._above = found, separator, rows[:at]
                    self.header_line, self.header = row.line, row.cells
                    below = (each for each in rows[at:] if len(each.filled) > 1)
                    self.margin = min((r.cells.index(r.filled[0]) for r in below), default=0)
        if best > 0:
            self.header = read_each(name_in, self.header, lambda at: self.place(-1, at))
        self.needed = needed(self.header)
        return max(best, 0)

    def place(self, row: int, position: int = 0) -> Place:
        """Row -1 is the header."""
        return self.origin.place(self.line(row), position)

    def line(self, row: int) -> int:
        return self.header_line if row < 0 else self._lines[row]

    def error(self, cause: str, advice: str = "", row: int = -1, position: int = 0) -> InputError:
        return InputError(cause, advice, self.place(row, position))

    def node(self, row: int, position: int) -> Text:
        """A cell as a problem file would have it. A number's text has only one reading."""
        cell = self.header[position] if row < 0 else self.columns[position][row]
        if not isinstance(cell, str):
            with blame(lambda: self.place(row, position)):
                is_long = isinstance(cell, float) and len(repr(cell)) > 15
                cell = str(number_in(cell)) if is_long else name_in(cell)
        return Text(cell, self.origin, self.line(row), position)

    @cached_property
    def columns(self) -> Columns:
        """One for each heading."""
        parts = list(zip(*self.batches(), strict=True)) or [()] * len(self.header)
        return [list(chain.from_iterable(each)) for each in parts]

    def batches(self) -> Iterator[Columns]:
        """The columns, a few rows at a time, so that a large file is never held as cells."""
        self._lines, self.remarks = array("i"), []
        self.ignored = [row for row in self._above if not str(row.filled[0]).startswith("sep=")]
        for row in self._above if self.needed else ():
            if self.is_row(row.cells):
                cause = "this row stands above the header, so it would be ignored"
                raise InputError(cause, "move the header above it", self.origin.place(row.line))
        for lines, columns in self._batches():
            self._lines.extend(lines)
            if lines:
                yield columns

    def _batches(self) -> Iterator[tuple[Sequence[int], Columns]]:
        yield self._data(list(self.rows_as_typed()))

    def rows_as_typed(self) -> Iterator[Row]:
        """For a reader to which a spoilt row costs that row alone."""
        return (row for row in self.all_rows if row.line > self.header_line)

    def is_row(self, cells: list[Cell]) -> bool:
        """Whether these cells could be a row of data."""
        if not self.needed:
            return len(cells) >= len(self.header) > 1
        own = [cell for at in self.needed for cell in cells[at : at + 1] if cell != ""]
        return len(own) == len(self.needed) and any(map(holds_number, own))

    def _data(self, rows: list[Row]) -> tuple[Sequence[int], Columns]:
        """The lines and the columns of those rows that are no gaps, comments or headers."""
        width = len(self.header)
        kept = [row for row in rows if row.filled and (not self.is_file or self._is_data(row))]
        padded = (cells if len(cells) == width else self._fit(line, cells) for line, cells in kept)
        return [row.line for row in kept], list(zip(*padded, strict=True))

    def _is_data(self, row: Row) -> bool:
        first = str(row.filled[0])
        if row.cells == self.header or is_blank("|".join(map(str, row.cells))):
            return False
        if not first.startswith("#") or (first != "#" and first in self.header):  # as in a matrix
            return True
        if not (self.needed and self.is_row(row.cells)):
            self.ignored.append(row)
            return False
        if not self.remarks:
            self.remarks.append(f"{quote(first)} begins a full row, so it is no comment.")
        return True

    def _fit(self, line: int, cells: list[Cell]) -> list[Cell]:
        """A cell for each heading."""
        width, has_commas = len(self.header), self.separator == ","
        # After a split decimal, even an empty extra cell may have pushed a value aside.
        spills = len(cells) > width and (any(cells[width:]) or (has_commas and self.needed))
        if spills or len(cells) <= max(self.needed, default=0):
            advice = "give each row a cell for each column, and remove any notes below the table"
            if spills and has_commas:
                advice = "a decimal comma splits its cell, as any comma does: put it in quotes"
            cause = f"this row has {counted(len(cells), 'cell')}, but the header has {width}"
            raise InputError(cause, advice, self.origin.place(line))
        return (cells + [""] * width)[:width]

    def require_headings(self) -> None:
        """For a reader that uses every column."""
        for at, column in enumerate(self.columns):
            if at > self.margin and not self.header[at] and (filled := Row(0, [*column]).filled):
                advice = "give each column a name, and put a number with a decimal comma in quotes"
                raise self.error("this cell has no heading", advice, column.index(filled[0]), at)

    def notes(self) -> list[str]:
        """Known once the rows are read."""
        lines = [
            " ".join(map(str, row.filled)) for row in sorted(self.ignored, key=lambda row: row.line)
        ]
        return [*self.origin.notes, *ignored_notes(lines), *self.remarks]

    def as_lines(self) -> tuple[Origin, Iterable[Row]]:
        """For a reader that needs no header. A line of text is one cell, for it to split."""
        ends = (len(row.cells) - row.cells[::-1].index(row.filled[-1]) for row in self.all_rows)
        rows = zip(self.all_rows, ends, strict=True)
        return self.origin, (Row(row.line, row.cells[self.margin : end]) for row, end in rows)

    def as_text(self) -> Origin:
        """For a reader of free text: a line for each row, with tabs between the cells."""
        lines = [""] * (self.all_rows[-1].line + 1 if self.all_rows else 0)
        for line, cells in self.all_rows:
            lines[line] = "\t".join(map(text_in, cells))
        return Origin(self.origin.name, "\n".join(lines), self.origin.notes)


def ignored_notes(lines: list[str]) -> list[str]:
    if not lines:
        return []
    shown = listing(list(map(quote, lines[:3])), total=len(lines))
    return [f"Ignored {counted(len(lines), 'line')} of titles or comments: {shown}."]
