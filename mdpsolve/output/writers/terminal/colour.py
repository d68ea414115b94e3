"""Print laid-out lines in whatever colours the terminal has."""

from collections.abc import Callable, Iterable
from typing import TextIO

from rich.console import Console
from rich.segment import Segment, Segments

from mdpsolve.output.writers.terminal.page import Line, Page


class _Screen(Console):
    def on_broken_pipe(self) -> None:
        raise  # rich would exit, and the caller may have a plot to save


def printer(lines: Iterable[Line], page: Page, stream: TextIO) -> Callable[[], object]:
    segments = []
    for line in lines:
        while line and not line[-1].text.strip():
            line = line[:-1]
        segments += [Segment(page.spelt(piece.text), piece.style) for piece in line]
        segments.append(Segment.line())
    console = _Screen(file=stream)
    return lambda: console.print(Segments(segments), crop=False, end="")
