"""The page that blocks are laid out on: its width, its alphabet and its styles."""

import io
import shutil
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Literal, NamedTuple, TypeAlias

from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text

from mdpsolve.display.document import printable

Line: TypeAlias = list[Segment]
Alignment: TypeAlias = Literal["left", "center", "right"]

SIGNS = "↑↓←→↖↗↙↘○─│┌┐└┘█▄·−✓✗"
ASCII_SIGNS = str.maketrans(SIGNS, "^v<>7913o-|++++#.*-+x")
ASCII_WORDS = str.maketrans(
    {"…": "...", "α": "alpha", "Σ": "sum", "±": "+/-", "≤": "<=", "≥": ">="}
)
BOLD = Style(bold=True)
DIM = Style(dim=True)
STYLES = {
    "headline": BOLD,
    "title": BOLD,
    "note": Style(bold=True, color="magenta"),
    "aside": DIM,
    "wall": DIM,
    "terminal": BOLD,
    "changed": Style(bold=True, reverse=True),
    "good": Style(bold=True, color="green"),
    "bad": Style(bold=True, color="red"),
}
NARROWEST = 20
GAP = 3  # between things side by side
# Anything longer is read by searching and not by eye, and is not worth setting side by side.
MOST_LINES_SIDE_BY_SIDE = 5_000


def width_of(text: str) -> int:
    return len(text) if text.isascii() else cell_len(text)


def longest_word(text: str) -> int:
    return max(map(width_of, text.split()), default=0)


def padded(text: str, width: int, alignment: Alignment) -> str:
    space = width - width_of(text)
    if alignment == "left":
        return text + " " * space
    if alignment == "right":
        return " " * space + text
    return " " * (space // 2) + text + " " * (space - space // 2)


class Lines(NamedTuple):
    lines: list[Line]
    width: int


class Page:
    def __init__(self, digits: int, encoding: str) -> None:
        self.width = max(shutil.get_terminal_size().columns, NARROWEST)
        self.digits, self.encoding = digits, encoding
        self._has_signs = SIGNS.encode(encoding, "replace").decode(encoding) == SIGNS
        self._console = Console(file=io.StringIO(), force_jupyter=False)  # which only wraps text

    def clean(self, text: str) -> str:
        """Text that the output can hold, and so has the width that it will have there."""
        text = printable(text)
        if text.isascii():
            return text
        if not self._has_signs:
            text = text.translate(ASCII_SIGNS).translate(ASCII_WORDS)
        return text.encode(self.encoding, "backslashreplace").decode(self.encoding)

    def spelt(self, text: str) -> str:
        """Finished text, with its frames in ASCII where the output has nothing better."""
        return text if self._has_signs else text.translate(ASCII_SIGNS)

    def wrap(self, text: str, width: int) -> list[str]:
        """Clean text, broken only between words: a long number overruns and stays whole."""
        if width_of(text) <= width:
            return [text]
        lines = Text(text).wrap(self._console, max(width, longest_word(text)))
        return [line.plain.rstrip() for line in lines]

    def paragraph(self, text: str, style: str, indent: int = 0) -> list[Line]:
        if not text:
            return []
        lines = self.wrap(self.clean(text), max(self.width - indent, NARROWEST))
        return [[Segment(" " * indent), Segment(line, STYLES.get(style))] for line in lines]

    def side_by_side(self, panels: Sequence[Lines]) -> Iterator[Line]:
        """As many across as fit, and the rest below."""
        if not panels:
            return
        is_short = sum(len(panel.lines) for panel in panels) <= MOST_LINES_SIDE_BY_SIDE
        for across in range(len(panels) if is_short else 1, 0, -1):
            widths = [max(each.width for each in panels[at::across]) + GAP for at in range(across)]
            if sum(widths) - GAP <= self.width:
                break
        for first in range(0, len(panels), across):
            if first:
                yield []
            for *lefts, last in zip_longest(
                *(each.lines for each in panels[first : first + across])
            ):
                line: Line = []
                for left, width in zip(lefts, widths, strict=False):
                    line += Segment.adjust_line_length(left or [], width)
                yield line + (last or [])
