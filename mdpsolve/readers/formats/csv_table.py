"""A table of transitions as a spreadsheet saves it: any separator, a title, empty rows."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from mdpsolve.errors import InputError, listing, quote
from mdpsolve.readers.syntax.nodes import Node, Text
from mdpsolve.readers.syntax.text import Origin
from mdpsolve.readers.table import ACTION, COLUMNS, PROBABILITY, REWARD, Table

SEPARATORS = ",;\t|"
LINES_BEFORE_HEADER = 100
ROWS_AT_ONCE = 1_000
HEADINGS = {
    "state": ("state", "s", "from", "fromstate", "currentstate"),
    "action": ("action", "a"),
    "next_state": ("nextstate", "next", "s'", "to", "tostate", "sprime", "successor"),
    "probability": ("probability", "prob", "p"),
    "reward": ("reward", "r"),
}
COLUMN_OF = {spelling: name for name, spellings in HEADINGS.items() for spelling in spellings}
# Ignoring one of these would change the answer.
MEANINGFUL = ("done", "terminal", "terminated", "cost", "discount", "gamma")
MAYBE_GROUPED = re.compile(r"\n-?[1-9][0-9]{0,2}\.[0-9]{3} *\n")
ESCAPED_FORMULA = re.compile(r"'+[=+\-@]")


def parse(origin: Origin) -> Table:
    sheet = _Sheet(origin)
    return Table(sheet.batches, sheet.cell, _tidy)


class _Sheet:
    def __init__(self, origin: Origin) -> None:
        self.origin = origin
        self.separator, self.header_line, self.header, self.positions = _header(origin)

    def _reader(self) -> Any:
        lines = io.TextIOWrapper(io.BytesIO(self.origin.text.encode()), "utf-8", newline="")
        below = islice(lines, self.header_line + 1, None)
        return csv.reader(below, delimiter=self.separator, skipinitialspace=True)

    def _is_data(self, row: list[str]) -> bool:
        filled = [cell for cell in row if cell.strip()]
        return (
            bool(filled)
            and row != self.header
            and not (len(filled) < 5 and filled[0].startswith("#"))
        )

    def _row(self, index: int) -> tuple[int, list[str]]:
        """The line and the cells of a row of data. Only messages need it, so it reads afresh."""
        rows = self._reader()
        row = next(islice(filter(self._is_data, rows), index, None))
        return self.header_line + rows.line_num, row

    def cell(self, index: int, column: int) -> Node:
        (line, row), position = self._row(index), self.positions[column]
        before = sum(len(each) + 1 for each in row[:position])
        return Text(
            "", self.origin, line, max(self.origin.line(line).find(row[position], before), 0)
        )

    def batches(self) -> Iterator[list[Sequence[str]]]:
        rows, done = self._reader(), 0
        decimal_commas, doubtful = False, None
        try:
            while batch := list(islice(rows, ROWS_AT_ONCE)):
                columns = self._columns(batch, done)
                chances, rewards = (
                    "\n".join(("", *columns[each], "")) for each in (PROBABILITY, REWARD)
                )
                if "1,000" in chances:  # a probability cannot be a thousand
                    columns[PROBABILITY] = [
                        "1" if c.strip() == "1,000" else c for c in columns[PROBABILITY]
                    ]
                decimal_commas |= "," in chances or "," in rewards
                if not doubtful and (match := MAYBE_GROUPED.search(rewards)):
                    doubtful = done + rewards.count("\n", 0, match.start()), match[0].strip()
                done += len(columns[0])
                yield columns
        except csv.Error as error:
            place = self.origin.place(self.header_line + rows.line_num)
            raise InputError(
                f"this is not valid CSV: {error}", "close the open quote", place
            ) from None
        if not done:
            raise InputError(
                "the table has no rows below its header", "", self.origin.place(self.header_line)
            )
        if decimal_commas and doubtful:
            index, text = doubtful
            raise self.cell(min(index, done - 1), REWARD).error(
                f"among decimal commas, the point in {text} could be a thousands separator",
                f"write {text.replace('.', '')} or {text.replace('.', ',')}0",
            )

    def _columns(self, batch: list[list[str]], done: int) -> list[Sequence[str]]:
        width = len(self.header)
        if set(map(len, batch)) == {width}:
            everything = list(zip(*batch, strict=True))
            position = self.positions[ACTION]
            odd = {"", self.header[position].strip()} & set(
                map(str.strip, set(everything[position]))
            )
            if not odd and "#" not in "".join(everything[0]):
                return [everything[position] for position in self.positions]
        batch = list(filter(self._is_data, batch))
        for index, row in enumerate(batch):
            # After a split decimal, even an empty extra cell may have pushed a value aside.
            spills = len(row) > width and (self.separator == "," or any(row[width:]))
            if spills or len(row) <= max(self.positions):
                advice = (
                    "give each row a cell for each column, and remove any notes below the table"
                )
                if spills and self.separator == ",":
                    advice = (
                        "a decimal comma splits its cell here: write a point, or put the "
                        "cell in quotes"
                    )
                cause = f"this row has {len(row)} cells, but the header has {width}"
                raise InputError(cause, advice, self.origin.place(self._row(done + index)[0]))
            if not row[self.positions[ACTION]].strip():
                advice = "name one, or remove the row if it holds totals, units or a note"
                raise self.cell(done + index, ACTION).error("this row has no action", advice)
        return [[row[position] for row in batch] for position in self.positions]


def _tidy(cell: str) -> str:
    """A name without the padding, or the apostrophe that keeps a spreadsheet from running it."""
    name = cell.strip()
    return name[1:] if ESCAPED_FORMULA.match(name) else name


def _header(origin: Origin) -> tuple[str, int, list[str], list[int]]:
    """The separator, the header's line, its cells, and where each of our columns stands."""
    nearest: tuple[int, int, list[str]] = (0, 0, list(COLUMNS))
    for number, line in enumerate(
        origin.text.split("\n", LINES_BEFORE_HEADER)[:LINES_BEFORE_HEADER]
    ):
        for separator in SEPARATORS:
            cells = next(
                csv.reader([line[:20_000]], delimiter=separator, skipinitialspace=True), []
            )
            plain = [re.sub(r"[\s_\-#]", "", cell.lower()).replace("’", "'") for cell in cells]
            names = [COLUMN_OF.get(each) for each in plain]
            missing = [name for name in COLUMNS if name not in names]
            if missing:
                nearest = max(nearest, (5 - len(missing), -number, missing))
                continue
            for cell, bare, name in zip(cells, plain, names, strict=True):
                if bare in MEANINGFUL or (name and names.count(name) > 1):
                    cause = "stands twice" if name else "would be ignored, though it may matter"
                    advice = f"keep only {listing(COLUMNS)}; --terminal and --gamma give the rest"
                    raise InputError(
                        f"the column {quote(cell)} {cause}", advice, origin.place(number)
                    )
            return separator, number, cells, [names.index(name) for name in COLUMNS]
    if not origin.text.strip():
        raise InputError("the file is empty", "", origin.place(-1))
    found, line_number, missing = nearest
    raise InputError(
        f"the header has no column for {listing(missing)}"
        if found > 2
        else "the table has no header",
        f"name the columns {listing(COLUMNS)}, in any order, on a line above the rows",
        origin.place(-line_number if found > 2 else 0),
    )
