"""A document as lines of text, in colour on a terminal. Users' names are never read as markup."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import TextIO

from rich.console import Console
from rich.segment import Segment, Segments

from mdpsolve.display.document import Bars, Block, Boards, Paragraph
from mdpsolve.display.tables import Table
from mdpsolve.output.writers.terminal import boards, charts, sums, tables
from mdpsolve.output.writers.terminal.page import Line, Page


def write(blocks: Sequence[Block], digits: int, encoding: str = "utf-8") -> str:
    """Without colour."""
    page = Page(digits, encoding)
    lines = ("".join([piece.text for piece in line]).rstrip() for line in _lay_out(blocks, page))
    return page.spelt("\n".join(lines) + "\n")


def printer(blocks: Sequence[Block], digits: int, stream: TextIO) -> Callable[[], object]:
    """Lay the document out now, which may take time. What is returned only prints it."""
    encoding = stream.encoding or "ascii"
    if os.environ.get("NO_COLOR") or not (stream.isatty() or os.environ.get("FORCE_COLOR")):
        text = write(blocks, digits, encoding)
        return lambda: stream.write(text)
    page = Page(digits, encoding)
    segments = []
    for line in _lay_out(blocks, page):
        while line and not line[-1].text.strip():
            line = line[:-1]
        segments += [Segment(page.spelt(piece.text), piece.style) for piece in line]
        segments.append(Segment.line())
    console = _Screen(file=stream)
    return lambda: console.print(Segments(segments), crop=False, end="")


class _Screen(Console):
    def on_broken_pipe(self) -> None:
        raise  # rich would exit, and the caller may have a plot to save


def _lay_out(blocks: Sequence[Block], page: Page) -> Iterator[Line]:
    for index, block in enumerate(blocks):
        if index and not _run_on(blocks[index - 1], block):
            yield []
        if isinstance(block, Paragraph):
            yield from page.paragraph(block.text, block.style)
        elif isinstance(block, Boards):
            yield from boards.lay_out(block, page)
        else:
            yield from page.paragraph(block.title, "title")
            if isinstance(block, Table):
                yield from tables.lay_out(block, page)
            elif isinstance(block, Bars):
                yield from charts.lay_out(block, page)
            else:
                yield from sums.lay_out(block, page)


def _run_on(before: Block, block: Block) -> bool:
    """Whether no blank line comes between two blocks."""
    return (
        isinstance(before, Paragraph)
        and isinstance(block, Paragraph)
        and {"headline", "title"}.isdisjoint((before.style, block.style))
    )
