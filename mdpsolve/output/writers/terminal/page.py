"""The page that blocks are laid out on: its width, its alphabet and its styles."""

import io
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import zip_longest
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from mdpsolve.output.document import printable

if TYPE_CHECKING:
    from rich.console import Console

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
    """Lines that are laid out already, and can be set beside others."""

    lines: list[Line]
    width: int


class Page:
    def __init__(self, width: int, encoding: str) -> None:
        self.width = max(width, NARROWEST)
        self.encoding = encoding
        self._has_signs = SIGNS.encode(encoding, "replace").decode(encoding) == SIGNS

    @cached_property
    def _console(self) -> "Console":
        """It only wraps text, the same on any system. Most pages need none, and start sooner."""
        from rich.console import Console

        return Console(file=io.StringIO(), legacy_windows=False, force_jupyter=False)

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
        from rich.text import Text

        lines = Text(text).wrap(self._console, max(width, longest_word(text)))
        return [line.plain.rstrip() for line in lines]

    def paragraph(self, text: str, style: str, indent: int = 0) -> list[Line]:
        if not text:
            return []
        lines = self.wrap(self.clean(text), max(self.width - indent, NARROWEST))
        return [[Segment(" " * indent), Segment(line, STYLES.get(style))] for line in lines]

    def side_by_side(self, panels: Sequence[Lines]) -> Iterator[Line]:
        """As many across as fit, and the rest below."""
        widths = self._column_widths(panels)
        for first in range(0, len(panels), len(widths)):
            if first:
                yield []
            row = panels[first : first + len(widths)]
            for *leading, last in zip_longest(*(panel.lines for panel in row), fillvalue=[]):
                line: Line = []
                for part, width in zip(leading, widths, strict=False):
                    line += [*part, Segment(" " * (width + GAP - Segment.get_line_length(part)))]
                yield line + last

    def _column_widths(self, panels: Sequence[Lines]) -> list[int]:
        for across in range(min(len(panels), self.width // GAP), 1, -1):
            widths = [max(each.width for each in panels[at::across]) for at in range(across)]
            if sum(widths) + GAP * (across - 1) <= self.width:
                return widths
        return [self.width]
