"""A table of transitions as a spreadsheet saves it: any separator, a title, empty rows."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import islice
from typing import Any

from mdpsolve.errors import InputError, blame, counted, listing, quote
from mdpsolve.model.names import without_apostrophe
from mdpsolve.readers.expressions.context import is_number, number
from mdpsolve.readers.formats import unused
from mdpsolve.readers.formats.csv_header import find_header, split_line
from mdpsolve.readers.formats.csv_names import respellings
from mdpsolve.readers.syntax import numbers
from mdpsolve.readers.syntax.nodes import Node, Text
from mdpsolve.readers.syntax.text import Origin
from mdpsolve.readers.table import ACTION, COLUMNS, NEXT, PROBABILITY, REWARD, STATE, Table

ROWS_AT_ONCE = 1_000
# An unused column is judged by about this many of its different cells.
CELLS_TO_JUDGE = 1_000
HOW_TO_USE = {
    "flags": "let a row that ends the episode lead to a state of its own, such as end, and give "
    "that with --terminal",
    "counts": "divide each count by the total of its state and action, and give that as the "
    "probability",
    "model": f"keep only {listing(COLUMNS)}; --terminal and --gamma give the rest",
}


def parse(origin: Origin) -> Table:
    sheet = _Sheet(origin)
    return Table(sheet.batches, sheet.cell, sheet.tidy, sheet.notes)


class _Sheet:
    def __init__(self, origin: Origin) -> None:
        self.origin = origin
        self.separator, self.header_line, self.header, self.positions = find_header(origin)
        others = (at for at in range(len(self.header)) if at not in self.positions)
        self.unused: dict[int, set[str]] = {at: set() for at in others}  # and what each holds
        self.spelling: dict[str, str] = {}  # 1 for 1.0, once all the names are known
        self.comments: list[str] = []
        self.name_like_a_comment = ""
        self.titles = self._titles()

    def tidy(self, cell: str) -> str:
        name = without_apostrophe(cell.strip())
        return self.spelling.get(name, name)

    def _titles(self) -> list[str]:
        """What stands above the header."""
        titles = []
        for index, line in enumerate(self.origin.text.split("\n", self.header_line)[:-1]):
            if self._is_row(line):
                raise InputError(
                    "this row stands above the header, so it would be ignored",
                    "move the header above it",
                    self.origin.place(index),
                )
            title = line.strip(f' "{self.separator}')
            if title and not title.lower().startswith("sep="):
                titles.append(title)
        return titles

    def _is_row(self, line: str) -> bool:
        """Whether a line by itself has a probability and a reward, even with a stray quote."""
        for spelling in (line, line.replace('"', "")):
            cells = split_line(spelling, self.separator)
            if len(cells) > max(self.positions) and self._holds_numbers(cells):
                return True
        return False

    def _holds_numbers(self, cells: list[str]) -> bool:
        """One of the two may be an expression with parameters, which are not known here."""
        chance, reward = (cells[self.positions[column]] for column in (PROBABILITY, REWARD))
        return bool(chance.strip() and reward.strip()) and (is_number(chance) or is_number(reward))

    def notes(self) -> list[str]:
        notes = list(self.origin.notes)
        columns = [
            unused.column_name(self.header[at], at)
            for at, cells in self.unused.items()
            if self.header[at].strip() or any(map(str.strip, cells))
        ]
        if columns:
            notes.append(f"These columns were ignored: {listing(columns, 100)}.")
        for lines, where in ((self.titles, "above the header"), (self.comments, "after a #")):
            if lines:
                shown = listing(list(map(quote, lines[:3])), total=len(lines))
                notes.append(f"Ignored {counted(len(lines), 'line')} {where}: {shown}.")
        if self.name_like_a_comment:
            notes.append(
                f"{quote(self.name_like_a_comment)} begins a full row, so it was read as a state "
                "and not as a comment."
            )
        return notes

    def _reader(self) -> Any:
        lines = io.TextIOWrapper(io.BytesIO(self.origin.text.encode()), "utf-8", newline="")
        below = islice(lines, self.header_line + 1, None)
        return csv.reader(below, delimiter=self.separator, skipinitialspace=True)

    def _is_data(self, row: list[str]) -> bool:
        return any(map(str.strip, row)) and row != self.header and not _is_comment(row)

    def _row(self, index: int) -> tuple[int, list[str]]:
        """The line and the cells of a row of data. Only messages need it, so it reads afresh."""
        rows = self._reader()
        row = next(islice(filter(self._is_data, rows), index, None))
        return self.header_line + rows.line_num, row

    def cell(self, index: int, column: int) -> Node:
        line, row = self._row(index)
        position = self.positions[column]
        before = sum(len(each) + 1 for each in row[:position])
        start = self.origin.line(line).find(row[position], before)
        return Text("", self.origin, line, max(start, 0))

    def _rows_in_batches(self) -> Iterator[list[list[str]]]:
        rows, lines_read = self._reader(), 0
        try:
            while batch := list(islice(rows, ROWS_AT_ONCE)):
                if rows.line_num - lines_read > len(batch):
                    self._refuse_swallowed_rows(batch, self.header_line + 1 + lines_read)
                lines_read = rows.line_num
                yield batch
        except csv.Error as error:
            place = self.origin.place(self.header_line + rows.line_num)
            cause = f"this is not valid CSV: {error}"
            raise InputError(cause, "close the open quote above this line", place) from None

    def _refuse_swallowed_rows(self, batch: list[list[str]], line: int) -> None:
        """A cell in quotes may span lines, but not lines that are rows of the table."""
        for row in batch:
            line_count = 1 + "".join(row).count("\n")
            if line_count > 1 and sum(map(self._is_row, self._lines[line : line + line_count])) > 1:
                raise InputError(
                    "a quote that opens on this line takes in the rows below it",
                    'close the quote, or remove it; inside quotes, write "" for one "',
                    self.origin.place(line, max(self._lines[line].rfind('"'), 0)),
                )
            line += line_count

    @cached_property
    def _lines(self) -> list[str]:
        return self.origin.text.split("\n")

    def batches(self) -> Iterator[list[Sequence[str]]]:
        self.comments = []
        done, decimal_commas = 0, False
        grouped: tuple[int, str] | None = None  # the first reward such as 1.500, and its row
        states, actions = set[str](), set[str]()
        for batch in self._rows_in_batches():
            everything = self._columns(batch, done)
            if not everything:
                continue
            for at, cells in self.unused.items():
                cells.update(everything[at] if len(cells) < CELLS_TO_JUDGE else ())
            columns = [everything[position] for position in self.positions]
            states.update(columns[STATE], columns[NEXT])
            actions.update(columns[ACTION])
            chances, rewards = "".join(columns[PROBABILITY]), "".join(columns[REWARD])
            if "1,000" in chances:  # a probability cannot be a thousand
                columns[PROBABILITY] = [
                    "1" if cell.strip() == "1,000" else cell for cell in columns[PROBABILITY]
                ]
            decimal_commas |= "," in chances or "," in rewards
            if grouped is None:
                row = numbers.first_grouped_by_point(columns[REWARD])
                grouped = None if row is None else (done + row, columns[REWARD][row].strip())
            done += len(columns[STATE])
            yield columns
        if not done:
            place = self.origin.place(self.header_line)
            raise InputError("the table has no rows below its header", "", place)
        if decimal_commas and grouped:
            row, reward = grouped
            with self.cell(row, REWARD).blamed():
                raise numbers.grouped_by_point_error(reward)
        self.spelling = _one_spelling(set(map(str.strip, states)), set(map(str.strip, actions)))
        self._judge_unused(done)

    def _judge_unused(self, row_count: int) -> None:
        """Refuse a column that would change the model, by its name or by what it holds."""
        for at, cells in self.unused.items():
            heading = self.header[at].strip()
            why = unused.why_it_matters(heading, cells)
            # Two rows that are numbered 0 and 1 only look like flags.
            is_numbered = len(cells) == row_count and all(each.isdigit() for each in cells)
            if why == "flags" and is_numbered and unused.sounds_like_a_counter(heading):
                continue
            if why and not (why == "counts" and self._gave_the_probabilities(at)):
                with blame(self.origin.place(self.header_line)):
                    raise unused.refusal(heading, at, why, HOW_TO_USE[why])

    def _gave_the_probabilities(self, at: int) -> bool:
        """Whether each probability is its count's share, as in the table that `learn` writes."""
        state, action, chance = (self.positions[each] for each in (STATE, ACTION, PROBABILITY))
        rows = [(*row, *[""] * at) for row in filter(self._is_data, self._reader())]
        amount = cache(lambda cell: float(number(cell.strip())))
        totals: dict[tuple[str, str], float] = defaultdict(float)
        try:
            for row in rows:
                totals[row[state], row[action]] += amount(row[at])
            return all(
                abs(amount(row[at]) / totals[row[state], row[action]] - amount(row[chance])) < 1e-4
                for row in rows
            )
        except (InputError, ZeroDivisionError):
            return False

    def _columns(self, batch: list[list[str]], done: int) -> list[Sequence[str]]:
        """Every column of the rows of data in a batch; none if there are no such rows."""
        width, action_at = len(self.header), self.positions[ACTION]
        if set(map(len, batch)) == {width}:
            columns: list[Sequence[str]] = list(zip(*batch, strict=True))
            actions = set(map(str.strip, set(columns[action_at])))
            if not actions & {"", self.header[action_at].strip()} and "#" not in "".join(
                columns[0]
            ):
                return columns
        self.comments += [" ".join(row).strip() for row in batch if _is_comment(row)]
        batch = list(filter(self._is_data, batch))
        for index, row in enumerate(batch, done):
            self._require_cells(row, index)
            if row[0].startswith("#") and self.positions[STATE] == 0:
                self.name_like_a_comment = self.name_like_a_comment or row[0]
        return list(zip(*((row + [""] * width)[:width] for row in batch), strict=True))

    def _require_cells(self, row: list[str], index: int) -> None:
        width = len(self.header)
        # After a split decimal, even an empty extra cell may have pushed a value aside.
        spills = len(row) > width and (self.separator == "," or any(row[width:]))
        if spills or len(row) <= max(self.positions):
            advice = "give each row a cell for each column, and remove any notes below the table"
            if spills and self.separator == ",":
                advice = (
                    "a decimal comma splits its cell here: write a point, or put the cell in quotes"
                )
            line, _ = self._row(index)
            cause = f"this row has {len(row)} cells, but the header has {width}"
            raise InputError(cause, advice, self.origin.place(line))
        if not row[self.positions[ACTION]].strip():
            advice = "name one, or remove the row if it holds totals, units or a note"
            raise self.cell(index, ACTION).error("this row has no action", advice)


def _one_spelling(states: set[str], actions: set[str]) -> dict[str, str]:
    """A column that only ever has 1.0 keeps it, since other files name it so. Then 1 means 1.0."""
    spelling: dict[str, str] = {}
    for names in (actions, states):
        whole = respellings(names)
        if whole and len({whole.get(name, name) for name in names}) < len(names):
            spelling |= whole
        else:
            spelling |= {
                n: name for name, n in whole.items() if n not in states and n not in actions
            }
    return spelling


def _is_comment(row: list[str]) -> bool:
    filled = [cell for cell in row if cell.strip()]
    return 0 < len(filled) < len(COLUMNS) and filled[0].startswith("#")
