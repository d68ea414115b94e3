"""Upright bars, drawn with whole and half blocks."""

from collections.abc import Iterator
from math import ceil

from rich.segment import Segment

from mdpsolve.display.document import Bars
from mdpsolve.output.writers.terminal.page import DIM, Line, Page

CHART_LINES = 6


def lay_out(bars: Bars, page: Page) -> Iterator[Line]:
    top, bottom = max(bars.heights), min(0, *bars.heights)
    margin = max(len(f"{top:g}"), len(f"{bottom:g}"))
    per_bar = ceil(len(bars.heights) / (page.width - margin - 2))
    heights = [
        max(bars.heights[first : first + per_bar]) for first in range(0, len(bars.heights), per_bar)
    ]
    half_lines = [ceil(2 * CHART_LINES * (each - bottom) / (top - bottom or 1)) for each in heights]
    for line in range(CHART_LINES, 0, -1):
        label = f"{top:g}" if line == CHART_LINES else ""
        marks = "".join(_mark(halves, line) for halves in half_lines)
        yield [Segment(f"{label:>{margin}} │", DIM), Segment(marks)]
    yield [Segment(f"{bottom:>{margin}g} └{'─' * len(heights)}", DIM)]
    first, last = f"{bars.positions[0]:.10g}", f"{bars.positions[-1]:.10g}"
    axis = " " * (margin + 2) + first + " " + last.rjust(len(heights) - len(first) - 1)
    yield [Segment(axis, DIM)]
    if per_bar > 1:
        remark = f"One bar stands for {per_bar} states, and shows the largest of their actions."
        yield from page.paragraph(remark, "aside")


def _mark(half_lines: int, line: int) -> str:
    if half_lines >= 2 * line:
        return "█"
    return "▄" if half_lines == 2 * line - 1 else " "
