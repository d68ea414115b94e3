"""The sheet of a text whose cells are separated by commas, semicolons, tabs or bars."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice

from mdpsolve.errors import InputError, Place
from mdpsolve.model.names import without_apostrophe
from mdpsolve.readers.sheets.sheet import LINES_BEFORE_HEADER, Columns, Row, Sheet
from mdpsolve.readers.syntax import numbers
from mdpsolve.readers.syntax.text import Origin

# In a tie the comma comes last, since it may as well be a decimal comma.
SEPARATORS = ";\t|,"
ROWS_AT_ONCE = 1_000
LINES_IN_A_CELL = 100
LONGEST_HEADER = 1_000_000  # characters
csv_rows = partial(csv.reader, skipinitialspace=True)


class TextSheet(Sheet):
    def __init__(self, file: Origin, block: str | None = None, first_line: int = 0) -> None:
        """The table is the whole file, or else a `block` of it that begins on `first_line`."""
        super().__init__(file._replace(locate=self._locate), [])
        self._file, self._first_line = file, first_line
        self._text = file.text if block is None else block

    def as_lines(self) -> tuple[Origin, Iterable[Row]]:
        return self._file, (Row(at, [line]) for at, line in enumerate(self._text.split("\n")))

    def as_text(self) -> Origin:
        return self._file

    def _locate(self, line: int, position: int) -> Place:
        text = self._file.line(line)
        cells: list[str] = []
        with suppress(csv.Error):  # a cell is too long
            cells = next(csv_rows([text[:LONGEST_HEADER]], delimiter=self.separator or ","))
        *before, cell = cells[: position + 1] or [""]
        start = sum(len(each) + 1 for each in before)
        return self._file.place(line, max(text.find(cell, start), 0))

    def _text_lines(self, first: int) -> Iterator[str]:
        """From this line of the file on. A copy in bytes is far smaller than a list of lines."""
        lines = io.TextIOWrapper(io.BytesIO(self._text.encode()), "utf-8", newline="")
        return islice(lines, first - self._first_line, None)

    def _tops(self) -> Iterator[tuple[str, list[Row]]]:
        """The separator that splits the most rows comes first."""
        top = islice(self._text_lines(self._first_line), 2 * LINES_BEFORE_HEADER)
        lines = [line[:LONGEST_HEADER] for line in top]
        tops: dict[str, list[Row]] = {separator: [] for separator in SEPARATORS}
        for separator, rows in tops.items():
            reader, line = csv_rows(lines, delimiter=separator), self._first_line
            with suppress(csv.Error):  # a cell is too long, so this is hardly the separator
                for cells in reader:
                    rows.append(Row(line, [cell.strip() for cell in cells]))
                    line = self._first_line + reader.line_num
        for each in sorted(tops, key=lambda each: -sum(len(r.cells) > 1 for r in tops[each])):
            yield each, [row for row in tops[each] if row.filled]

    def _batches(self) -> Iterator[tuple[Sequence[int], Columns]]:
        first, has_apostrophes = self.header_line, "'" in self._text
        has_doubts = self.separator == ";" and numbers.points_are_in_doubt(self._text)
        reader = csv_rows(self._text_lines(first), delimiter=self.separator)
        list(self._rows([next(reader)], first))  # the header's quotes are checked like any others
        line = first + reader.line_num
        try:
            while batch := list(islice(reader, ROWS_AT_ONCE)):
                lines: Sequence[int] = range(line, first + reader.line_num)
                columns = self._plain_columns(batch) if line > first + ROWS_AT_ONCE else None
                if columns is None or len(lines) > len(batch):
                    lines, columns = self._data(list(self._rows(batch, line)))
                if has_apostrophes:
                    columns = [list(map(without_apostrophe, column)) for column in columns]
                if has_doubts:
                    columns = [list(map(numbers.doubted, column)) for column in columns]
                yield lines, columns
                line = first + reader.line_num
        except csv.Error as error:
            place = self._file.place(first + reader.line_num - 1)
            cause = f"this is not valid CSV: {error}"
            raise InputError(cause, "close the open quote above this line", place) from None

    def rows_as_typed(self) -> Iterator[Row]:
        """A quote that is left open, or that takes in other rows, is no quote."""
        lines, at = list(self._text_lines(self.header_line + 1)), 0
        while at < len(lines):
            cells, used = self._bare(lines[at]), 1
            reader = csv_rows(lines[at : at + LINES_IN_A_CELL], delimiter=self.separator)
            with suppress(csv.Error):  # a cell is too long
                quoted, spanned = next(reader), lines[at + 1 : at + reader.line_num]
                if not any(self.is_row(self._bare(each)) for each in spanned):
                    cells, used = quoted, reader.line_num
            yield Row(self.header_line + 1 + at, cells)
            at += used

    def _plain_columns(self, batch: list[list[str]]) -> Columns | None:
        """The fast way through a long file, for rows among which is nothing to pass over."""
        if set(map(len, batch)) != {len(self.header)}:
            return None
        columns: Columns = list(zip(*batch, strict=True))
        for at, column in enumerate(columns):
            if len("".join((".", *column, ".")).split(maxsplit=1)) > 1:  # which is rare
                columns[at] = list(map(str.strip, column))
        firsts = columns[self.margin]
        is_plain = all(firsts) and self.header[self.margin] not in firsts
        return columns if is_plain and "#" not in "".join([*columns[0], *firsts]) else None

    def _rows(self, batch: list[list[str]], line: int) -> Iterator[Row]:
        """A cell in quotes may span lines, but not lines that are rows of the table."""
        for cells in batch:
            spanned = self.separator.join(cells).split("\n")
            if len(spanned) > 1 and sum(self.is_row(self._bare(each)) for each in spanned) > 1:
                raise InputError(
                    "a quote that opens on this line takes in the rows below it",
                    'close the quote, or remove it; inside quotes, write "" for one "',
                    self._file.place(line, max(self._file.line(line).rfind('"'), 0)),
                )
            yield Row(line, [cell.strip() for cell in cells])
            line += len(spanned)

    def _bare(self, line: str) -> list[str]:
        return [cell.strip() for cell in line.replace('"', "").split(self.separator)]
