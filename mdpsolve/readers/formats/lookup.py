"""A table of data for expressions, such as prices by age. Its first column names the rows."""

import re

from mdpsolve import limits
from mdpsolve.errors import InputError, blame, listing, quote, suggest
from mdpsolve.readers.sheets.cells import Cell, holds_number
from mdpsolve.readers.sheets.sheet import Row, Sheet
from mdpsolve.readers.syntax import numbers
from mdpsolve.readers.syntax.nodes import Entries, Node, Text


def _is_header(cells: list[Cell], below: list[Row]) -> bool:
    """A title may have a separator in it, and is then told by the header that follows it."""
    filled = Row(0, cells).filled
    rows = [row.filled for row in below if len(row.filled) > 1 and row.cells != cells]
    if (len(filled) < 2 and cells[0] != "") or str(filled[0]).lower().startswith(("# ", "sep=")):
        return False
    if len(rows) < 2 or any(map(holds_number, rows[0][:20])):
        return True
    # The next row has no number. It may be data all the same, mistyped or with only names.
    is_title = len(rows[0]) >= len(rows[-1]) and any(map(holds_number, rows[-1][:20]))
    return not (is_title and (holds_number(rows[-1][0]) or len(filled) < len(rows[-1])))


class Lookup:
    def __init__(self, name: str, sheet: Sheet) -> None:
        self.name, self.sheet = name, sheet
        self.used: set[int] = set()
        has_header = sheet.find_header(_is_header) and not all(map(holds_number, sheet.header))
        self.key_at, self.rows = sheet.margin, self._rows() if has_header else []
        if not self.rows:
            cause = f"the table {quote(name)} needs a header, and rows below it"
            raise sheet.error(cause, "name each column on the first line, as in: age,price")
        sheet.require_headings()
        texts = (cell for column in sheet.columns for cell in column if isinstance(cell, str))
        self.has_decimal_commas = numbers.shows_decimal_commas("\n".join(texts))
        self._check_keys()

    @property
    def key_heading(self) -> str:
        return self.sheet.header[self.key_at]

    def _rows(self) -> list[int]:
        """A name that is alone in its row is a note, such as the table's source."""
        sheet, rows, text = self.sheet, [], self.sheet.origin.text
        with blame(sheet.origin.place(-1)):
            count = text.count(sheet.separator) + text.count("\n")
            limits.require(count, limits.TABLE_CELLS, "cells in a table")
        for number, cells in enumerate(zip(*sheet.columns, strict=True)):
            row, key = Row(sheet.line(number), list(cells)), cells[sheet.margin]
            if row.filled == [key] and not holds_number(key):
                sheet.ignored.append(row)
            else:
                rows.append(number)
        return rows

    def _check_keys(self) -> None:
        first = [self.sheet.columns[self.key_at][row] for row in self.rows[:100]]
        are_numbers = 2 * sum(map(holds_number, first)) > len(first)
        for row in self.rows:
            key = self.cell(row, self.key_at)
            if key.is_empty:
                raise key.error("the first cell of this row, its key, is empty")
            if are_numbers and not holds_number(key.text):
                raise key.error(
                    f"the other rows begin with a number, but this one with {quote(key.text)}",
                    "write one number, or remove the row if it holds totals, units or a note",
                )

    def cell(self, row: int, position: int) -> Text:
        cell = self.sheet.node(row, position)
        typed = cell.text if row < 0 else self.sheet.columns[position][row]
        is_in_doubt = self.has_decimal_commas or isinstance(typed, numbers.MaybeThousands)
        if is_in_doubt and isinstance(typed, str) and numbers.has_three_decimals(typed):
            with cell.blamed():
                if numbers.first_grouped_by_point([typed]) is not None:
                    raise numbers.grouped_by_point_error(typed)
            cell.text = numbers.with_point(typed, surely_decimal=True)
        return cell

    def part(self, column: str | None) -> Node:
        """A mapping from the first column to another, or with None to whole rows.

        An empty cell has no entry, so it is a fault only if it is looked up.
        """
        others = range(self.key_at + 1, len(self.sheet.header))
        positions = others if column is None else [self._position(column)]
        self.used.update(positions)
        origin, columns, pairs = self.sheet.origin, self.sheet.columns, list[tuple[Text, Node]]()
        headings = {at: self.cell(-1, at) for at in positions}
        for row in self.rows:
            own = [(headings[at], self.cell(row, at)) for at in positions if columns[at][row] != ""]
            if own:
                value = own[0][1] if column else Entries(list(own), origin, self.sheet.line(row))
                pairs.append((self.cell(row, self.key_at), value))
        return Entries(pairs, origin, self.sheet.header_line)

    def _position(self, column: str) -> int:
        """`trade_in` finds the heading `Trade-in` too."""
        sheet, headings = self.sheet, self.sheet.header
        spellings = [re.sub(r"\W+", "_", heading.lower()).strip("_") for heading in headings]
        found = [at for at, each in enumerate(headings) if each == column]
        found = found or [at for at, each in enumerate(spellings) if each == column.lower()]
        if not found:
            advice = suggest(column, [each for each in spellings if each])
            raise InputError(f"the table {quote(self.name)} has no column {quote(column)}", advice)
        if len(found) > 1:
            cause = f"the column {quote(column)} stands twice"
            raise sheet.error(cause, "remove or rename one", position=found[1])
        may_count = self.cell(self.rows[0], self.key_at).text in ("0", "1")
        if may_count and not self.key_heading and sum(map(bool, headings)) > 1:
            raise sheet.error(
                "the first column has no name, and may only count the rows",
                "remove it, or name it if it holds the keys",
            )
        return found[0]

    def notes(self) -> list[str]:
        if not self.used:
            return [f"Nothing uses the table {quote(self.name)}."]
        notes = [f"In the table {quote(self.name)}: {note}" for note in self.sheet.notes()]
        headings = list(enumerate(self.sheet.header))[self.key_at + 1 :]
        if unused := [quote(each) for at, each in headings if each and at not in self.used]:
            notes.append(f"Nothing uses these columns of {quote(self.name)}: {listing(unused)}.")
        return notes
