"""Episodes as a table with a row for each step, as a spreadsheet or a program saves it."""

import csv
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from mdpsolve import progress
from mdpsolve.errors import InputError, blame, listing, quote
from mdpsolve.model.decisions import END_NAME
from mdpsolve.model.names import without_apostrophe
from mdpsolve.readers.expressions.context import is_number
from mdpsolve.readers.formats.csv_header import (
    LINES_BEFORE_HEADER,
    SEPARATORS,
    bare_heading,
    known_columns,
    split_line,
)
from mdpsolve.readers.formats.csv_table import YES
from mdpsolve.readers.formats.unused import sounds_like_the_model
from mdpsolve.readers.student.episodes.transcript import (
    Transcript,
    TypedStep,
    chained,
    chaining_notes,
    ignored_notes,
    reward_in,
)
from mdpsolve.readers.syntax import numbers
from mdpsolve.readers.syntax.cell_text import is_blank
from mdpsolve.readers.syntax.text import Origin

REQUIRED = ("state", "reward", "next_state")
# Beside those of a table of transitions.
HEADINGS = {
    "episode": "episode ep episodes episodeid episodeno episodenumber trial run trajectory",
    "done": "done terminal terminated isdone isterminal",
    "truncated": "truncated",
}
NO = ("", "0", "false", "f", "no", "n", "falsch", "faux", "falso")


class Header(NamedTuple):
    separator: str
    line: int
    cells: list[str]
    position: dict[str, int]


def find_header(origin: Origin) -> Header | None:
    """None if the file is no table."""
    lines = origin.text.split("\n", LINES_BEFORE_HEADER)[:LINES_BEFORE_HEADER]
    for number, line in enumerate(lines):
        if line.lstrip().startswith("#"):
            continue
        for separator in SEPARATORS:
            cells = [cell.strip() for cell in split_line(line, separator)]
            found = _columns(cells)
            # The episode `s, a, 1, r` has the names of columns in it, but a number too.
            if len(found) < 3 or "state" not in found or any(map(is_number, cells)):
                continue
            with blame(origin.place(number)):
                _check_columns(found, cells)
            return Header(separator, number, cells, {name: at for name, (at,) in found.items()})
    return None


def _columns(cells: list[str]) -> dict[str, list[int]]:
    found, bare = known_columns(cells), list(map(bare_heading, cells))
    for name, spellings in HEADINGS.items():
        if positions := [at for at, cell in enumerate(bare) if cell in spellings.split()]:
            found[name] = positions
    return found


def _check_columns(found: dict[str, list[int]], cells: list[str]) -> None:
    if "probability" in found:
        raise InputError(
            "this table has probabilities, so it holds a model and not episodes",
            "remove that column, or solve the table with `mdpsolve solve`",
        )
    if missing := [name for name in REQUIRED if name not in found]:
        raise InputError(
            f"the header has no column for {listing(missing)}",
            f"name the columns {listing(REQUIRED)}; action and episode are optional",
        )
    for positions in found.values():
        if len(positions) > 1:
            twins = " and ".join(quote(cells[at]) for at in positions[:2])
            raise InputError(f"a column stands twice, as {twins}", "remove or rename one")
    used = {at for (at,) in found.values()}
    for at, cell in enumerate(cells):
        if at not in used and sounds_like_the_model(cell):
            raise InputError(
                f"the column {quote(cell)} would be ignored, though it may matter",
                "remove it or, if it is only a note, name it so",
            )


def read_table(origin: Origin, header: Header) -> Transcript:
    return _Table(origin, header).transcript()


class _Table:
    def __init__(self, origin: Origin, header: Header) -> None:
        self.origin, self.header, self.position = origin, header, header.position
        self.lines = origin.text.split("\n")
        self.ignored: list[str] = []
        self.unused = {at for at, cell in enumerate(header.cells) if cell}

    def transcript(self) -> Transcript:
        self._note_titles()
        rows = list(self._rows())
        decimal_commas = self._has_decimal_commas(rows)
        episodes: list[list[TypedStep]] = [[]]
        labels: dict[str, None] = {}
        for line, cells in rows:
            progress.report("reading the episodes", line, len(self.lines))
            try:
                if self._begins_episode(cells, labels):
                    episodes.append([])
                episodes[-1].append(self._step(line, cells, decimal_commas))
                if self._is_set("truncated", cells):
                    episodes.append([])
            except InputError as error:
                error.place = self.origin.place(line)
                raise
        episodes, notes = list(filter(None, episodes)), self._notes()
        if not labels:
            episodes = [episode for steps in episodes for episode in chained(steps)]
            notes += chaining_notes(len(rows), len(episodes))
        return Transcript(self.origin, episodes, notes)

    def _note_titles(self) -> None:
        separator, reward_at = self.header.separator, self.position["reward"]
        for number, line in enumerate(self.lines[: self.header.line]):
            cells = split_line(line, separator)
            if len(cells) > max(self.position.values()) and is_number(cells[reward_at]):
                raise InputError(
                    "this row stands above the header, so it would be ignored",
                    "move the header above it",
                    self.origin.place(number),
                )
            title = line.strip(f' "{separator}')
            if title and not title.lower().startswith("sep="):
                self.ignored.append(title)

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """The line and the cells of each step."""
        header, width = self.header, len(self.header.cells)
        below = (line + "\n" for line in self.lines[header.line + 1 :])
        reader = csv.reader(below, delimiter=header.separator, skipinitialspace=True)
        line = header.line + 1
        try:
            for row in reader:
                cells = [cell.strip() for cell in row]
                filled = [cell for cell in cells if cell]
                if len(filled) < len(REQUIRED) and filled and filled[0].startswith("#"):
                    self.ignored.append(" ".join(filled))
                elif filled and cells != header.cells and not is_blank(self.lines[line]):
                    with blame(partial(self.origin.place, line)):
                        self._check_row(cells)
                    yield line, cells + [""] * (width - len(cells))
                line = header.line + 1 + reader.line_num
        except csv.Error as error:
            cause = f"this is not valid CSV: {error}"
            raise InputError(cause, "close any open quote", self.origin.place(line)) from None

    def _check_row(self, cells: list[str]) -> None:
        separator, width = self.header.separator, len(self.header.cells)
        if any("\n" in cell and separator in cell.partition("\n")[2] for cell in cells):
            raise InputError(
                "a quote that opens on this line takes in the rows below it", "close the quote"
            )
        spills = len(cells) > width and (separator == "," or any(cells[width:]))
        if spills or len(cells) <= max(self.position[name] for name in REQUIRED):
            advice = "give each row a cell for each column, and remove any notes below the table"
            if spills and separator == ",":
                advice = "a comma in a number or a name splits its cell: put the cell in quotes"
            raise InputError(f"this row has {len(cells)} cells, but the header has {width}", advice)
        self.unused.update(at for at, cell in enumerate(cells) if cell)

    def _has_decimal_commas(self, rows: list[tuple[int, list[str]]]) -> bool:
        rewards = [cells[self.position["reward"]] for _, cells in rows]
        joined = "\n".join(rewards)
        if "," in joined and (at := numbers.first_grouped_by_point(rewards)) is not None:
            with blame(self.origin.place(rows[at][0])):
                raise numbers.grouped_by_point_error(rewards[at])
        return numbers.shows_decimal_commas(joined)

    def _begins_episode(self, cells: list[str], labels: dict[str, None]) -> bool:
        """An empty cell goes on with the episode above it, as under merged cells."""
        label = cells[self.position["episode"]] if "episode" in self.position else ""
        if not label or label == next(reversed(labels), None):
            return False
        if label in labels:
            raise InputError(
                f"episode {quote(label)} goes on here, after another has begun",
                "keep each episode's rows together, in the order in which they happened",
            )
        labels[label] = None
        return True

    def _step(self, line: int, cells: list[str], decimal_commas: bool) -> TypedStep:
        def given(column: str) -> str:
            if not (cell := cells[self.position[column]]):
                raise InputError(f"this row has no {column}", "fill it in, or remove the row")
            return without_apostrophe(cell)

        state = given("state")
        action = given("action") if "action" in self.position else None
        next_state = without_apostrophe(cells[self.position["next_state"]])
        if not next_state or self._is_set("done", cells):
            next_state = END_NAME
        return TypedStep(
            state, action, reward_in(given("reward"), decimal_commas), next_state, line
        )

    def _is_set(self, column: str, cells: list[str]) -> bool:
        if column not in self.position:
            return False
        cell = cells[self.position[column]].lower().removesuffix(".0")
        if cell not in ("1", *YES, *NO):
            raise InputError(f"{column} must be true or false, not {quote(cell)}")
        return cell not in NO

    def _notes(self) -> list[str]:
        notes, cells = ignored_notes(self.ignored), self.header.cells
        unused = sorted(self.unused - set(self.position.values()))
        if unused:
            names = [quote(cells[at]) if cells[at] else f"column {at + 1}" for at in unused]
            notes.append(f"These columns were ignored: {listing(names, 100)}.")
        return notes
