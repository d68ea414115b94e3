"""A document as lines of text, in colour on a terminal. Users' names are never read as markup."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import TextIO

from mdpsolve.output.document import (
    Bars,
    Block,
    Board,
    Boards,
    Cell,
    Paragraph,
    Sums,
    Table,
    printable,
)

Line = list[tuple[str, str]]  # pieces of text, each with its style

PLAIN = str.maketrans(
    dict(zip("↑↓←→↖↗↙↘○─│┌┐└┘█▄·−✓✗", "^v<>7913o-|++++#.*-+x", strict=True))
    | {"…": "...", "α": "alpha", "Σ": "sum", "±": "+/-"}
)
STYLES = {
    "title": "bold",
    "note": "bold magenta",
    "aside": "dim",
    "wall": "dim",
    "terminal": "bold",
    "changed": "bold reverse",
    "good": "bold green",
    "bad": "bold red",
}
# Pale backgrounds from orange to blue, under black text: legible on light and dark screens alike.
SHADES = [209, 216, 223, 230, 255, 195, 153, 117, 75]
GAP = 3
CHART_HEIGHT = 6
FOLD_ABOVE = 24


def can_encode(stream: TextIO) -> bool:
    try:
        "↑─█·−✓".encode(stream.encoding or "ascii")
    except UnicodeError:
        return False
    return True


def width_of(text: str) -> int:
    if text.isascii() or text.translate(PLAIN).isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def line_width(line: Line) -> int:
    return sum(width_of(text) for text, _ in line)


def padded(text: str, width: int, align: str) -> str:
    space = width - width_of(text)
    before = {"l": 0, "r": space, "c": space // 2}[align]
    return " " * before + text + " " * (space - before)


def wrap(text: str, width: int) -> list[str]:
    return textwrap.wrap(text, width, break_on_hyphens=False, break_long_words=False)


def as_text(lines: list[Line]) -> str:
    return "".join("".join(text for text, _ in line).rstrip() + "\n" for line in lines)


def print_in_colour(lines: list[Line], stream: TextIO) -> None:
    from rich.console import Console
    from rich.segment import Segment, Segments
    from rich.style import Style

    pieces = [piece for line in lines for piece in (*line, ("\n", ""))]
    segments = [Segment(text, Style.parse(style) if style else None) for text, style in pieces]
    Console(file=stream).print(Segments(segments), crop=False, end="")


class Page:
    def __init__(self, width: int, unicode: bool) -> None:
        self.width, self.unicode = max(width, 20), unicode

    def clean(self, text: str) -> str:
        text = printable(text)
        return text if self.unicode else text.translate(PLAIN)

    def lay_out(self, blocks: Sequence[Block]) -> list[Line]:
        lines: list[Line] = []
        for before, block in zip([None, *blocks], blocks, strict=False):
            if before and not (
                isinstance(block, Paragraph)
                and isinstance(before, Paragraph)
                and before.style != "title"
            ):
                lines.append([])
            if isinstance(block, Paragraph):
                lines += self.wrapped(block.text, STYLES.get(block.style, ""))
            elif isinstance(block, Boards):
                lines += self.side_by_side(
                    [panel for board in block.boards for panel in self.board(board)]
                )
            elif isinstance(block, Table):
                lines += self.wrapped(block.title, "bold") + self.table(block)
            elif isinstance(block, Bars):
                lines += self.wrapped(block.title, "bold") + self.bars(block)
            else:
                lines += self.wrapped(block.title, "bold") + self.sums(block)
        return lines

    def wrapped(self, text: str, style: str, indent: int = 0) -> list[Line]:
        lines = wrap(self.clean(text), max(self.width - indent, 20))
        return [[(" " * indent, ""), (line, style)] for line in lines]

    def side_by_side(self, panels: list[list[Line]]) -> list[Line]:
        shelves: list[list[tuple[list[Line], int]]] = []
        for panel in panels:
            width = max(map(line_width, panel))
            if not shelves or sum(used + GAP for _, used in shelves[-1]) + width > self.width:
                shelves.append([])
            shelves[-1].append((panel, width))
        lines: list[Line] = []
        for shelf in shelves:
            lines += [[]] * bool(lines)
            for parts in zip_longest(*(panel for panel, _ in shelf), fillvalue=None):
                line: Line = []
                for part, (_, width) in zip(parts, shelf, strict=True):
                    line += [*(part or []), (" " * (width + GAP - line_width(part or [])), "")]
                lines.append(line[:-1])
        return lines

    def board(self, board: Board) -> Iterator[list[Line]]:
        """One panel, or several where the board is wider than the page."""
        cells = [[cell._replace(text=self.clean(cell.text)) for cell in row] for row in board.cells]
        texts = [*(cell.text for row in cells for cell in row), *board.column_labels]
        size, margin = max(map(width_of, texts)), max(map(len, board.row_labels))
        numeric = any(cell.shade is not None for row in cells for cell in row)
        align, count = "r" if numeric else "c", len(board.column_labels)
        panels = -(-count // max((self.width - margin - 4) // (size + 1), 1))
        across = -(-count // panels)
        for first in range(0, count, across):
            labels = board.column_labels[first : first + across]
            rule = "─" * (len(labels) * (size + 1) + 1)
            axis: Line = [
                (
                    " " * (margin + 2)
                    + "".join(" " + padded(label, size, align) for label in labels),
                    "dim",
                )
            ]
            lines: list[Line] = [[(self.clean(f"{' ' * margin} ┌{rule}┐"), "dim")]]
            for label, row in zip(board.row_labels, cells, strict=True):
                inside = [self.cell(cell, size, align) for cell in row[first : first + across]]
                lines.append(
                    [
                        (self.clean(f"{label:>{margin}} │"), "dim"),
                        *inside,
                        (self.clean(" │"), "dim"),
                    ]
                )
            lines.append([(self.clean(f"{' ' * margin} └{rule}┘"), "dim")])
            title = self.wrapped(board.title + " (continued)" * bool(first), "bold")
            yield title + ([axis, *lines] if board.labels_on_top else [*lines, axis])

    def cell(self, cell: Cell, size: int, align: str) -> tuple[str, str]:
        text = "#" * size if cell.style == "wall" else padded(cell.text, size, align)
        if cell.shade is None or cell.style in ("good", "bad"):
            return " " + text, STYLES.get(cell.style, "")
        return " " + text, f"color(16) on color({SHADES[round((cell.shade + 1) * 4)]})"

    def table(self, table: Table) -> list[Line]:
        """Columns that do not fit go to a further table, and a long, narrow one is folded."""
        rows = [[self.clean(text) for text in row] for row in (table.header, *table.rows)]
        widths = [max(map(width_of, column)) for column in zip(*rows, strict=True)]
        gap, half = 2, (self.width - GAP) // 2
        lead = sum(widths[:-1]) + len(widths) - 1
        if len(rows) > 2 * FOLD_ABOVE and sum(widths) + 2 * len(widths) - 2 > half:
            overlong = sum(width_of(row[-1]) > half - lead for row in rows)
            if overlong == 0 or (table.align[-1] == "l" and 4 * overlong < len(rows)):
                gap, widths[-1] = 1, min(widths[-1], half - lead)  # squeezed, it folds in two
        groups = [[0]]
        for column in range(1, len(widths)):
            room = self.width - sum(widths[each] + gap for each in groups[-1])
            if column == len(widths) - 1 and table.align[column] == "l" and room >= 20:
                widths[column] = min(widths[column], room)
            elif widths[column] > room and len(groups[-1]) > 1:
                groups.append([0])
            groups[-1].append(column)
        lines: list[Line] = []
        for group in groups:
            laid = [
                self.row([(row[c], widths[c], table.align[c]) for c in group], gap) for row in rows
            ]
            total = sum(widths[each] + gap for each in group) - gap
            head: list[Line] = [[(text, "bold")] for text in laid[0]]
            head.append([(self.clean("─" * total), "dim")])
            body: list[Line] = [[(text, "")] for row in laid[1:] for text in row]
            folds = max((self.width + GAP) // (total + GAP), 1) if len(body) > FOLD_ABOVE else 1
            height = max(-(-len(body) // folds), 1)
            panels = [head + body[top : top + height] for top in range(0, len(body) or 1, height)]
            lines += [[]] * bool(lines) + self.side_by_side(panels)
        return lines

    def row(self, cells: list[tuple[str, int, str]], gap: int) -> list[str]:
        """Each cell is its text, width and alignment. The last may run on over more lines."""
        lead, (text, width, _) = (
            "".join(padded(*each) + " " * gap for each in cells[:-1]),
            cells[-1],
        )
        if width_of(text) <= width:
            return [lead + padded(*cells[-1])]
        first, *rest = wrap(text, width) or [""]
        return [lead + first, *(" " * width_of(lead) + more for more in rest)]

    def bars(self, bars: Bars) -> list[Line]:
        top, bottom = max(bars.heights), min(0, *bars.heights)
        margin = max(len(f"{top:g}"), len(f"{bottom:g}"))
        together = -(-len(bars.heights) // (self.width - margin - 2))
        heights = [
            max(bars.heights[i : i + together]) for i in range(0, len(bars.heights), together)
        ]
        halves = [
            -(-2 * CHART_HEIGHT * (height - bottom) // (top - bottom or 1)) for height in heights
        ]
        lines: list[Line] = []
        for level in range(CHART_HEIGHT, 0, -1):
            label = f"{top:g}" if level == CHART_HEIGHT else ""
            marks = "".join(
                "█" if half >= 2 * level else "▄" if half == 2 * level - 1 else " "
                for half in halves
            )
            lines.append([(self.clean(f"{label:>{margin}} │"), "dim"), (self.clean(marks), "")])
        first, last = str(bars.positions[0]), str(bars.positions[-1])
        lines.append([(self.clean(f"{bottom:>{margin}g} └{'─' * len(heights)}"), "dim")])
        tail = f"   (each bar is the highest of {together})" if together > 1 else ""
        axis = " " * (margin + 2) + first + " " + last.rjust(len(heights) - len(first) - 1)
        return [*lines, [(axis + tail * (len(axis + tail) <= self.width), "dim")]]

    def sums(self, block: Sums) -> list[Line]:
        labels = [self.clean(each.label) for each in block.sums]
        aligned = [label for label in labels if label.endswith(":")] or labels
        indent = min(max(map(width_of, aligned), default=0), self.width // 3)
        lines: list[Line] = []
        for label, each in zip(labels, block.sums, strict=True):
            line = "  " + padded(label, indent, "l")
            for index, term in enumerate(map(self.clean, each.terms)):
                mark = len(each.mark) + 3 if each.mark and index == len(each.terms) - 1 else 0
                if index and width_of(line) + 1 + width_of(term) + mark > self.width:
                    lines.append([(line, "")])
                    line = " " * (indent + 2)
                line += " " + term
            lines.append(
                [(line, ""), (self.clean(f" ← {each.mark}") if each.mark else "", STYLES["good"])]
            )
            lines += self.wrapped(each.remark, "dim", indent + 3)
        return lines
