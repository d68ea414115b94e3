"""Boards: framed cells in the shape of the world, with the axes outside the frame."""

from collections.abc import Iterator
from math import ceil

from rich.segment import Segment
from rich.style import Style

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


def lay_out(block: Boards, page: Page) -> Iterator[Line]:
    return page.side_by_side([panel for board in block.boards for panel in _panels(board, page)])


def _panels(board: Board, page: Page) -> Iterator[Lines]:
    """One panel, or several where the board is wider than the page."""
    cleaned = {text: page.clean(text) for text in {c.text for row in board.cells for c in row}}
    column_labels = list(map(page.clean, board.column_labels))
    width = max(map(width_of, [*cleaned.values(), *column_labels]))
    row_labels = ["", *map(page.clean, board.row_labels), ""]
    margin = max(map(width_of, row_labels))
    labels = [Segment(padded(label, margin, "right") + " ", DIM) for label in row_labels]
    numeric = any(cell.shade is not None for row in board.cells for cell in row)
    alignment: Alignment = "right" if numeric else "center"

    def segment(cell: Cell) -> Segment:
        """With the space before it, so that shades touch."""
        text = "#" * width if cell.style == "wall" else cleaned[cell.text]
        return Segment(padded(" " + text, width + 1, alignment), _style(cell))

    count = len(column_labels)
    most_across = max((page.width - margin - FRAME_WIDTH) // (width + 1), 1)
    across = ceil(count / ceil(count / most_across))  # parts of equal width
    for first in range(0, count, across):
        columns = slice(first, first + across)
        framed = _framed([list(map(segment, row[columns])) for row in board.cells])
        body = [[label, *line] for label, line in zip(labels, framed, strict=False)]
        ticks = " ".join(padded(label, width, alignment) for label in column_labels[columns])
        axis = [Segment(" " * (margin + 3) + ticks, DIM)]
        title = page.paragraph(f"{board.title} (continued)" if first else board.title, "title")
        lines = [axis, *body] if board.labels_on_top else [*body, axis]
        yield Lines(title + lines, max(map(Segment.get_line_length, [*title, body[0]])))


def _style(cell: Cell) -> Style | None:
    if cell.shade is None or cell.style in ("good", "bad"):
        return STYLES.get(cell.style)
    return SHADES[round((cell.shade + 1) / 2 * (len(SHADES) - 1))]


def _framed(rows: list[Line]) -> list[Line]:
    rule = "─" * (Segment.get_line_length(rows[0]) + 1)
    lines = [[Segment("│", DIM), *row, Segment(" │", DIM)] for row in rows]
    return [[Segment(f"┌{rule}┐", DIM)], *lines, [Segment(f"└{rule}┘", DIM)]]
