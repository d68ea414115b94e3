"""A table of data for expressions, such as prices by age. Its first column names the rows."""

import csv
import re
from typing import NamedTuple

from mdpsolve import limits
from mdpsolve.errors import InputError, counted, listing, quote, suggest
from mdpsolve.readers.expressions.context import is_number
from mdpsolve.readers.formats.csv_header import LINES_BEFORE_HEADER, split_line
from mdpsolve.readers.syntax import numbers
from mdpsolve.readers.syntax.nodes import Entries, Node, Text

# In a tie the comma comes last, since it may as well be a decimal comma.
SEPARATORS = ";\t|,"


class Row(NamedTuple):
    line: int
    cells: list[str]  # up to the last that is filled

    @property
    def has_number(self) -> bool:
        return any(map(is_number, self.cells[:20]))


class CsvSheet:
    def __init__(self, name: str, source: Text) -> None:
        """The text of `source` begins on its line."""
        self.name, self.source = name, source
        lines = source.text.split("\n")
        self.separator = max(SEPARATORS, key=lambda each: _rows_split_by(each, lines))
        self.ignored: list[Row] = []
        self.used: set[int] = set()
        self.header, self.rows = self._header_and_rows(self._filled_rows(lines))
        cells = "\n".join(cell for row in self.rows for cell in row.cells)
        self.has_decimal_commas = numbers.shows_decimal_commas(cells)
        self._check_rows()

    @property
    def key_heading(self) -> str:
        return self.header.cells[0]

    def _node(self, row: Row, position: int = 0) -> Text:
        column = sum(len(cell) + 1 for cell in row.cells[:position])
        return Text(row.cells[position], self.source.origin, row.line, self.source.column + column)

    def _filled_rows(self, lines: list[str]) -> list[Row]:
        with self.source.blamed():
            cell_count = len(lines) + self.source.text.count(self.separator)
            limits.require(cell_count, limits.TABLE_CELLS, "cells in a table")
        rows, line = [], self.source.line
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        try:
            for typed in reader:
                cells = [cell.strip() for cell in typed]
                while cells and not cells[-1]:
                    cells.pop()
                if cells:
                    rows.append(Row(line, cells))
                line = self.source.line + reader.line_num
        except csv.Error as error:
            place = self.source.origin.place(line)
            raise InputError(f"this is not valid CSV: {error}", "check its quotes", place) from None
        margin = min((list(map(bool, row.cells)).index(True) for row in rows), default=0)
        if margin:  # empty columns on the left
            return [Row(row.line, row.cells[margin:]) for row in rows]
        return rows

    def _header_and_rows(self, filled: list[Row]) -> tuple[Row, list[Row]]:
        rows: list[Row] = []
        for row in filled:
            first = row.cells[0]
            if first.lower().startswith("sep="):
                continue
            is_comment = first.startswith("# ") or (first.startswith("#") and bool(rows))
            if is_comment or (len(row.cells) == 1 and not (rows and is_number(first))):
                self.ignored.append(row)
            elif not rows or row.cells != rows[0].cells:
                rows.append(row)
        # A title may have a separator in it, and is then told by the header that follows it.
        top = 0
        if len(rows) > 2 and rows[-1].has_number:
            while (
                top + 2 < len(rows) and not rows[top + 1].has_number and self._is_title(rows, top)
            ):
                top += 1
        self.ignored += rows[:top]
        if len(rows) < 2 or all(map(is_number, rows[top].cells)):
            raise (self._node(rows[top]) if rows else self.source).error(
                f"the table {quote(self.name)} needs a header, and rows below it",
                "name each column on the first line, as in: age,price",
            )
        return rows[top], rows[top + 1 :]

    @staticmethod
    def _is_title(rows: list[Row], index: int) -> bool:
        """Unless the next row is one of data, with a mistyped number or only names."""
        return len(rows[index + 1].cells) >= len(rows[-1].cells) and (
            is_number(rows[-1].cells[0]) or len(rows[index].cells) < len(rows[-1].cells)
        )

    def _check_rows(self) -> None:
        width = len(self.header.cells)
        numbered = sum(is_number(row.cells[0]) for row in self.rows[:100])
        for row in self.rows:
            if len(row.cells) > width:
                advice = "give each column a name"
                if self.separator == ",":
                    advice = "a decimal comma splits its cell: write a point, or put it in quotes"
                cause = f"this row has {len(row.cells)} cells, but the header has {width}"
                raise self._node(row).error(cause, advice)
            if not row.cells[0]:
                raise self._node(row).error("the first cell of this row, its key, is empty")
            if 2 * numbered > min(len(self.rows), 100) and not is_number(self._cell(row, 0).text):
                raise self._node(row).error(
                    f"the other rows begin with a number, but this one with {quote(row.cells[0])}",
                    "write one number, or remove the row if it holds totals, units or a note",
                )

    def _cell(self, row: Row, position: int) -> Text:
        cell = self._node(row, position)
        if self.has_decimal_commas and numbers.has_three_decimals(cell.text):
            with cell.blamed():
                if numbers.first_grouped_by_point([cell.text]) is not None:
                    raise numbers.grouped_by_point_error(cell.text)
            cell.text = numbers.with_point(cell.text, surely_decimal=True)
        return cell

    def part(self, column: str | None) -> Node:
        """A mapping from the first column to another, or with None to whole rows.

        An empty cell has no entry, so it is a fault only if it is looked up.
        """
        if column is not None:
            position = self._position(column)
            self.used.add(position)
            filled = [row for row in self.rows if any(row.cells[position : position + 1])]
            pairs = [(self._cell(row, 0), self._cell(row, position)) for row in filled]
            return Entries(list(pairs), self.source.origin, self.header.line)
        self.used.update(range(len(self.header.cells)))
        rows = [(self._cell(row, 0), self._whole(row)) for row in self.rows if len(row.cells) > 1]
        return Entries(list(rows), self.source.origin, self.header.line)

    def _whole(self, row: Row) -> Entries:
        filled = [at for at in range(1, len(row.cells)) if row.cells[at]]
        pairs = [(self._cell(self.header, at), self._cell(row, at)) for at in filled]
        return Entries(list(pairs), self.source.origin, row.line)

    def _position(self, column: str) -> int:
        """`trade_in` finds the heading `Trade-in` too."""
        headings = self.header.cells
        spellings = [re.sub(r"\W+", "_", heading.lower()).strip("_") for heading in headings]
        found = [at for at, each in enumerate(headings) if each == column]
        found = found or [at for at, each in enumerate(spellings) if each == column.lower()]
        if not found:
            advice = suggest(column, [each for each in spellings if each])
            raise InputError(f"the table {quote(self.name)} has no column {quote(column)}", advice)
        if len(found) > 1:
            cause = f"the column {quote(column)} stands twice"
            raise self._node(self.header, found[1]).error(cause, "remove or rename one")
        if not headings[0] and len(headings) > 2 and self.rows[0].cells[0] in ("0", "1"):
            raise self._node(self.header).error(
                "the first column has no name, and may only count the rows",
                "remove it, or name it if it holds the keys",
            )
        return found[0]

    def notes(self) -> list[str]:
        if not self.used:
            return [f"Nothing uses the table {quote(self.name)}."]
        notes = list(self.source.origin.notes)
        unused = [
            quote(heading)
            for at, heading in enumerate(self.header.cells)
            if at and heading and at not in self.used
        ]
        if unused:
            notes.append(f"Nothing uses these columns of {quote(self.name)}: {listing(unused)}.")
        if self.ignored:
            lines = [quote(" ".join(row.cells)) for row in sorted(self.ignored)[:3]]
            shown, count = listing(lines, total=len(self.ignored)), len(self.ignored)
            notes.append(f"Ignored {counted(count, 'line')} of {quote(self.name)}: {shown}.")
        return notes


def _rows_split_by(separator: str, lines: list[str]) -> int:
    first_lines = lines[: 2 * LINES_BEFORE_HEADER]
    return sum(len(split_line(line, separator)) > 1 for line in first_lines)
