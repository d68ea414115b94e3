"""Boards: framed cells in the shape of the world, with the axes outside the frame."""

from collections.abc import Iterator, Sequence
from math import ceil
from typing import NamedTuple

from rich import box
from rich.segment import Segment
from rich.style import Style
from rich.table import Column, Table
from rich.text import Text

from mdpsolve.display.document import Board, Boards, Cell
from mdpsolve.output.writers.terminal.page import (
    DIM,
    STYLES,
    Alignment,
    Line,
    Lines,
    Page,
    padded,
    width_of,
)

# Pale backgrounds from orange to blue, under black text: legible on light and dark screens alike.
SHADES = [
    Style(color="color(16)", bgcolor=f"color({number})")
    for number in (209, 216, 223, 230, 255, 195, 153, 117, 75)
]
FRAME_WIDTH = 4  # both edges, a space before the first and a space before the second


class Part(NamedTuple):
    """As many of a board's columns as fit across the page."""

    rows: list[list[Segment]]  # a segment for each cell
    row_labels: Sequence[str]
    cell_width: int  # with the space before it, so that shades touch
    alignment: Alignment


def lay_out(block: Boards, page: Page) -> Iterator[Line]:
    return page.side_by_side([panel for board in block.boards for panel in _panels(board, page)])


def _panels(board: Board, page: Page) -> Iterator[Lines]:
    """One panel, or several where the board is wider than the page."""
    texts = {cell.text for row in board.cells for cell in row}
    cleaned = {text: page.clean(text) for text in texts}
    column_labels = list(map(page.clean, board.column_labels))
    text_width = max(map(width_of, [*cleaned.values(), *column_labels]))
    row_labels = list(map(page.clean, board.row_labels))
    margin = max(map(width_of, row_labels))
    row_labels = [padded(label, margin, "right") for label in row_labels]
    numeric = any(cell.shade is not None for row in board.cells for cell in row)
    alignment: Alignment = "right" if numeric else "center"

    def segment(cell: Cell) -> Segment:
        text = "#" * text_width if cell.style == "wall" else cleaned[cell.text]
        return Segment(" " + text, _style(cell))

    count = len(board.column_labels)
    most_across = max((page.width - margin - FRAME_WIDTH) // (text_width + 1), 1)
    across = ceil(count / ceil(count / most_across))  # parts of equal width
    for first in range(0, count, across):
        columns = slice(first, first + across)
        rows = [[segment(cell) for cell in row[columns]] for row in board.cells]
        part = Part(rows, row_labels, text_width + 1, alignment)
        framed = _framed_plainly(part) if page.is_long else page.drawn(_framed(part))
        labels = [padded(label, text_width, alignment) for label in column_labels[columns]]
        axis = [Segment(" " * (margin + 3) + " ".join(labels), DIM)]
        title = page.paragraph(f"{board.title} (continued)" if first else board.title, "title")
        lines = [axis, *framed.lines] if board.labels_on_top else [*framed.lines, axis]
        yield Lines(title + lines, max([framed.width, *map(Segment.get_line_length, title)]))


def _style(cell: Cell) -> Style | None:
    if cell.shade is None or cell.style in ("good", "bad"):
        return STYLES.get(cell.style)
    return SHADES[round((cell.shade + 1) / 2 * (len(SHADES) - 1))]


def _framed(part: Part) -> Table:
    cells = Table.grid()
    for _ in part.rows[0]:
        cells.add_column(width=part.cell_width, justify=part.alignment, no_wrap=True)
    for row in part.rows:
        cells.add_row(*(Text(cell.text, cell.style or "") for cell in row))
    # With every width given, rich need not measure the cells before it draws them.
    margin = width_of(part.row_labels[0]) + 1
    inside = len(part.rows[0]) * part.cell_width
    frame = Table(
        Column(width=inside + 1), box=box.SQUARE, border_style=DIM, show_header=False, padding=0
    )
    frame.add_row(cells)
    board = Table.grid(Column(width=margin), Column(width=inside + FRAME_WIDTH - 1))
    board.add_row(Text("\n".join(["", *part.row_labels]), DIM), frame)
    return board


def _framed_plainly(part: Part) -> Lines:
    margin = " " * width_of(part.row_labels[0])
    rule = "─" * (len(part.rows[0]) * part.cell_width + 1)
    top, bottom = f"{margin} ┌{rule}┐", f"{margin} └{rule}┘"
    lines = [[Segment(top, DIM)]]
    for label, row in zip(part.row_labels, part.rows, strict=True):
        cells = [
            Segment(padded(cell.text, part.cell_width, part.alignment), cell.style) for cell in row
        ]
        lines.append([Segment(f"{label} │", DIM), *cells, Segment(" │", DIM)])
    return Lines([*lines, [Segment(bottom, DIM)]], len(top))
