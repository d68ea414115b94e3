"""Tables. Columns that do not fit go to a further table, and a long, narrow one is folded."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from math import ceil
from typing import NamedTuple

from rich.segment import Segment

from mdpsolve.display.tables import Table
from mdpsolve.output.writers.terminal.page import (
    BOLD,
    DIM,
    GAP,
    NARROWEST,
    Alignment,
    Line,
    Lines,
    Page,
    longest_word,
    padded,
    width_of,
)

SCREEN_LINES = 24


class Column(NamedTuple):
    heading: str
    cells: list[str]
    width: int  # longer cells run on over more lines
    alignment: Alignment

    def narrowed(self, width: int) -> "Column":
        """As near to this width as whole words allow."""
        if self.width <= width:
            return self
        words = map(longest_word, [self.heading, *self.cells])
        return self._replace(width=max(width, *words))


def lay_out(table: Table, page: Page) -> Iterator[Line]:
    columns = []
    for column, texts in zip(table.shown, table.texts(page.digits), strict=True):
        heading, *cells = map(page.clean, texts)
        width = max(map(width_of, [heading, *cells]))
        alignment: Alignment = "left" if column.align == "l" else "right"
        columns.append(Column(heading, cells, width, alignment))
    gap = 2
    if squeezed := _squeezed_to_fold(columns, page):
        columns, gap = squeezed, 1
    widths, may_run_on = [each.width + gap for each in columns], columns[-1].alignment == "left"
    if may_run_on:
        widths[-1] = min(widths[-1], NARROWEST + gap)
    for index, part in enumerate(table.parts(widths, page.width + gap)):
        if index:
            yield []
        group = [columns[at] for at in part]
        if may_run_on and part[-1] == len(columns) - 1 > 0:
            group[-1] = group[-1].narrowed(page.width - _total_width(group[:-1], gap) - gap)
        yield from page.side_by_side([_drawn(fold, gap, page) for fold in _folds(group, gap, page)])


def _total_width(columns: Sequence[Column], gap: int) -> int:
    return sum(column.width + gap for column in columns) - gap


def _squeezed_to_fold(columns: list[Column], page: Page) -> list[Column] | None:
    """A long table that, with narrow gaps and a few rows run on, would fit on half the page."""
    half = (page.width - GAP) // 2
    *leading, last = columns
    if len(last.cells) < 2 * SCREEN_LINES or _total_width(columns, 2) <= half:
        return None
    room = half - _total_width(leading, 1) - 1
    overlong = sum(width_of(cell) > room for cell in last.cells)
    if overlong and (last.alignment == "right" or 4 * overlong > len(last.cells)):
        return None
    squeezed = [*leading, last.narrowed(room)]
    return squeezed if _total_width(squeezed, 1) <= half else None


def _folds(columns: list[Column], gap: int, page: Page) -> list[list[Column]]:
    """The rows, shared among as many tables as fit across the page."""
    last = columns[-1]
    across = (page.width + GAP) // (_total_width(columns, gap) + GAP)
    if across < 2:
        return [columns]
    heights = [len(page.wrap(cell, last.width)) for cell in last.cells]
    if sum(heights) <= SCREEN_LINES:
        return [columns]
    fold_height = ceil(sum(heights) / across)
    starts, filled = [0], 0
    for row, height in enumerate(heights):
        if filled >= fold_height:
            starts.append(row)
            filled = 0
        filled += height
    return [
        [column._replace(cells=column.cells[start:stop]) for column in columns]
        for start, stop in zip_longest(starts, starts[1:])
    ]


def _drawn(columns: list[Column], gap: int, page: Page) -> Lines:
    *leading, last = columns
    width, spaces = _total_width(columns, gap), " " * gap
    headings = "".join(
        padded(each.heading, each.width, each.alignment) + spaces for each in leading
    )
    *above, level = page.wrap(last.heading, last.width)
    indent = " " * (width - last.width)
    lines = [[Segment(indent + part, BOLD)] for part in above]
    lines.append([Segment(headings + padded(level, last.width, last.alignment), BOLD)])
    lines.append([Segment("─" * width, DIM)])
    for row, text in enumerate(last.cells):
        lead = "".join(
            [padded(each.cells[row], each.width, each.alignment) + spaces for each in leading]
        )
        for part in page.wrap(text, last.width):
            lines.append([Segment(lead + padded(part, last.width, last.alignment))])
            lead = indent
    return Lines(lines, width)
