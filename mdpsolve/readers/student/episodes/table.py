"""Episodes as a table with a row for each step, from a file or a frame."""

from collections.abc import Container, Sequence
from itertools import chain
from typing import NamedTuple

from mdpsolve import progress
from mdpsolve.errors import InputError, blame, keyword, listing, quote
from mdpsolve.readers.expressions.context import is_number
from mdpsolve.readers.formats import unused
from mdpsolve.readers.student.episodes.layouts import UNUSED, Layout, fields_in
from mdpsolve.readers.student.episodes.transcript import (
    PlaceOf,
    Transcript,
    TypedStep,
    by_label,
    transcript_of,
)
from mdpsolve.readers.syntax import numbers

REQUIRED = ("state", "reward", "next_state")
HOW_TO_USE = {
    "flags": "if yes means that the episode ended, name it done; if it was cut short, truncated",
    "counts": "repeat each row as often as it happened, and remove the column",
    "model": "remove it if it is no part of the steps",
}


class StepTable(NamedTuple):
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]  # each has a cell for each heading, which is "" if empty
    lines: Sequence[int]  # where each row stands
    header_line: int
    place: PlaceOf
    labels: Sequence[str] = ()  # each row's episode, where that is known from outside the table


def read_table(table: StepTable, given: Layout | None, known: Container[str]) -> Transcript:
    with blame(table.place(table.header_line)):
        layout = _layout_of(table.headings, given)
    steps = _steps(table, layout)
    labels = table.labels or [cell for row in table.rows for cell in layout.column("episode", row)]
    runs = by_label(labels, steps, table.place) if any(labels) else []
    transcript = transcript_of(runs or [steps], table.place, not runs, known)
    if layout is given:  # whoever wrote it has set the other columns aside
        return transcript
    with blame(table.place(table.header_line)):
        others = (at for at, field in enumerate(layout.fields) if field == UNUSED)
        is_a_log = 0 < len(runs) < len(steps)  # labelled episodes, and no mere list of steps
        names = [_unused(table, at, transcript, is_a_log) for at in others]
    if names := list(filter(None, names)):
        transcript.notes.append(f"These columns were ignored: {listing(names, 100)}.")
    return transcript


def _layout_of(headings: Sequence[str], given: Layout | None) -> Layout:
    """A given layout names every column, or else the same fields as the header does."""
    found = fields_in(headings)
    if given and found.keys() - {"episode"} != given.at.keys() - {"episode"}:
        if given.width == len(headings):
            return given
        raise InputError(
            f"{keyword('layout')} names {given.width} fields, but the table has the "
            f"{len(headings)} columns {listing(list(map(quote, headings)), 20)}",
            "name each column in turn, with - for one to set aside",
        )
    if given and given.width == len(headings):
        return given
    if "probability" in found:
        raise InputError(
            "this table has probabilities, so it holds a model and not episodes",
            "remove that column, or solve the table with `mdpsolve solve`",
        )
    if not given and (missing := [name for name in REQUIRED if name not in found]):
        raise InputError(
            f"the header has no column for {listing(missing)}",
            f"name the columns {listing(REQUIRED)}, with action and episode if there are any; "
            f"or name each in turn with {keyword('layout')}",
        )
    fields = [UNUSED] * len(headings)
    for field, positions in found.items():
        if len(positions) > 1:
            twins = " and ".join(quote(headings[at]) for at in positions[:2])
            raise InputError(f"a column stands twice, as {twins}", "remove or rename one")
        fields[positions[0]] = field
    return Layout(fields)


def _steps(table: StepTable, layout: Layout) -> list[TypedStep]:
    rewards = [row[layout.at["reward"]] for row in table.rows] if "reward" in layout.at else []
    joined = "\n".join(rewards)
    if "," in joined and (at := numbers.first_grouped_by_point(rewards)) is not None:
        with blame(table.place(table.lines[at])):
            raise numbers.grouped_by_point_error(rewards[at])
    decimal_commas = numbers.shows_decimal_commas(joined)
    steps: list[TypedStep] = []
    with blame(lambda: table.place(table.lines[len(steps)])):
        for line, row in zip(table.lines, table.rows, strict=True):
            progress.report("reading the episodes", len(steps), len(table.rows))
            steps += layout.steps(row, line, decimal_commas)
    return steps


def _unused(table: StepTable, at: int, transcript: Transcript, is_a_log: bool) -> str:
    """The column's name for a note, or "" if it is empty. One that matters is refused."""
    heading, cells = table.headings[at], [row[at] for row in table.rows]
    if not (unused.sounds_like_a_counter(heading) and _numbers_the_steps(cells, transcript)):
        why = unused.why_it_matters(heading, set(cells))
        if why is None and not is_a_log and _could_be_tallies(heading, cells, transcript):
            why = "counts"
        if why:
            raise unused.refusal(heading, at, why, HOW_TO_USE[why])
    return unused.column_name(heading, at) if heading or any(cells) else ""


def _numbers_the_steps(cells: list[str], transcript: Transcript) -> bool:
    """Whether the cells count up from 0 or 1, through the table or within each episode."""
    within = [count for episode in transcript.episodes for count in range(len(episode))]
    return any(
        all(cell == str(first + count) for cell, count in zip(cells, counts, strict=False))
        for counts in (range(len(cells)), within if any(within) else [-1])
        for first in (0, 1)
    )


def _could_be_tallies(heading: str, cells: list[str], transcript: Transcript) -> bool:
    """Whatever its heading: amounts beside a list of outcomes, in which no step is repeated."""
    amounts = set(cells)
    if len(amounts) < 2 or unused.is_set_aside(heading) or unused.sounds_like_a_counter(heading):
        return False
    steps = [step[:4] for step in chain.from_iterable(transcript.episodes)]
    lists_outcomes = len({step[:2] for step in steps}) < len(steps) == len(set(steps))
    return lists_outcomes and all(is_number(cell) and cell[0] != "-" for cell in amounts)
