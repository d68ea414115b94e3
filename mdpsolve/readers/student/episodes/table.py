"""Episodes as a sheet with a row for each step."""

from collections.abc import Container, Sequence
from itertools import accumulate, chain, islice, pairwise

from mdpsolve.errors import keyword, listing, quote
from mdpsolve.model.python.objects import name_of
from mdpsolve.readers.sheets import headings
from mdpsolve.readers.sheets.cells import Cell, holds_number
from mdpsolve.readers.sheets.sheet import LINES_BEFORE_HEADER, Row, Sheet
from mdpsolve.readers.student.episodes.layouts import HEADINGS, Layout
from mdpsolve.readers.student.episodes.transcript import Steps, Transcript
from mdpsolve.readers.student.episodes.words import split_words

REQUIRED = ("state", "reward", "next_state")
CLOCKS = {"time": ("t time timestep step",)}
HOW_TO_USE = {
    headings.FLAGS: "if it says that the episode ended, name it done, and write true and false; if "
    "that it was cut short, truncated",
    headings.COUNTS: "repeat each row as often as it happened, and remove the column",
    headings.MODEL: "remove it if it is no part of the steps",
}


def is_header(cells: list[Cell], layout: Layout | None) -> bool:
    # The episode `s, a, 1, r` has the names of columns in it, but a number too.
    if str(cells[0]).startswith("#") or any(map(holds_number, cells)):
        return False
    found = headings.known_columns(cells, HEADINGS)
    if layout and "state" in found and "state" in cells[found["state"][0]].lower():
        return True
    # States alone may well be s, r and p.
    return (
        "state" in found and len(found) >= len(REQUIRED) and (not layout or "reward" in layout.at)
    )


def table_between_spaces(text: Sheet) -> Sheet | None:
    """A table as it is copied from a page, with a full header.

    Over wider rows such a header is only a title of whole episodes, unless it has the time.
    """

    def is_full_header(cells: list[Cell], _: object = None) -> bool:
        return is_header(cells, None) and headings.known_columns(cells).keys() >= set(REQUIRED)

    origin, lines = text.as_lines()
    split = (Row(at, split_words(str(cells[0]))) for at, cells in lines if len(cells) == 1)
    rows = (row for row in split if row.cells)
    top = list(islice(rows, LINES_BEFORE_HEADER))
    if not any(is_full_header(row.cells) for row in top):
        return None
    sheet = Sheet(origin, [*top, *rows])
    sheet.find_header(is_full_header)
    below = (row.cells for row in sheet.all_rows if row.line > sheet.header_line)
    widths = {len(cells) for cells in below if not cells[0].startswith("#")}
    is_timed = headings.known_columns(sheet.header, CLOCKS)
    return sheet if is_timed or max(widths, default=0) == len(sheet.header) else None


def read_table(
    sheet: Sheet, given: Layout | None, known: Container[str], labels: Sequence[int] = ()
) -> Transcript:
    """`labels` has each row's episode, where that is known from outside the sheet."""
    positions = _positions(sheet, given)
    sheet.needed = [positions[field] for field in REQUIRED if field in positions]
    columns = {field: sheet.columns[at] for field, at in positions.items()}
    lines = list(map(sheet.line, range(len(columns["state"]))))
    if labels:
        columns["episode"] = [labels[line] for line in lines]
    (clock, *_) = headings.known_columns(sheet.header, CLOCKS).get("time", [len(sheet.header)])
    if clock < positions["state"] and all(name_of(t).isdecimal() for t in sheet.columns[clock]):
        positions = positions | {"time": clock}
        times = [int(name_of(t)) for t in sheet.columns[clock]]
        restarts = [later <= earlier for earlier, later in pairwise(times)]
        if any(restarts):  # each begins an episode
            columns.setdefault("episode", list(accumulate(restarts, initial=1)))
    transcript = Steps(columns, lines, sheet.origin.place, positions).transcript(known)
    if not (given and given.width == len(sheet.header)):  # which sets the other columns aside
        why = {
            at: _why_it_matters(sheet, at, positions, transcript, "episode" in columns)
            for at, column in enumerate(sheet.columns)
            if at not in positions.values() and (sheet.header[at] or set(column) - {""})
        }
        headings.pass_over(sheet, why, HOW_TO_USE)
    return transcript._replace(notes=sheet.notes() + transcript.notes)


def _positions(sheet: Sheet, given: Layout | None) -> dict[str, int]:
    """A given layout names every column, or else the same fields as the header does."""
    if given and given.width == len(sheet.header):
        return given.at
    found = headings.known_columns(sheet.header, HEADINGS)
    if given and found.keys() - {"episode"} != given.at.keys() - {"episode"}:
        raise sheet.error(
            f"{keyword('layout')} names {given.width} fields, but the table has the "
            f"{len(sheet.header)} columns {listing(list(map(quote, sheet.header)), 20)}",
            "name each column in turn, with - for one to set aside",
        )
    if "probability" in found:
        raise sheet.error(
            "this table has probabilities, so it holds a model and not episodes",
            "remove that column, or solve the table with `mdpsolve solve`",
        )
    if not given and (missing := [name for name in REQUIRED if name not in found]):
        raise sheet.error(
            f"the header has no column for {listing(missing)}",
            f"name the columns {listing(REQUIRED)}, with action and episode if there are any; "
            f"or name each in turn with {keyword('layout')}",
        )
    return headings.one_of_each(sheet, found)


def _why_it_matters(
    sheet: Sheet, at: int, positions: dict[str, int], transcript: Transcript, is_labelled: bool
) -> str | None:
    """Two different values may be yes and no, in any language."""
    column, distinct = sheet.columns[at], set(sheet.columns[at])
    if _numbers_the_steps(column, transcript) and (at < positions["state"] or len(distinct) > 2):
        return None
    if why := headings.why_it_matters(sheet.header[at], distinct):
        return why
    if len(distinct) > 1 and not is_labelled and all(map(holds_number, distinct)):
        # Beside a list of outcomes, in which no step is repeated, amounts may be their counts.
        steps = [step[:4] for step in chain.from_iterable(transcript.episodes)]
        if len({step[:2] for step in steps}) < len(steps) == len(set(steps)):
            return headings.COUNTS
    return headings.FLAGS if len(distinct) == 2 else None


def _numbers_the_steps(column: Sequence[Cell], transcript: Transcript) -> bool:
    """Whether the cells count up from 0 or 1, through the table or within each episode."""
    within = [count for episode in transcript.episodes for count in range(len(episode))]
    return any(
        all(
            name_of(cell) == str(first + count) for cell, count in zip(column, counts, strict=False)
        )
        for counts in (range(len(column)), within if any(within) else [-1])
        for first in (0, 1)
    )
