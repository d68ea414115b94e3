"""A document as lines of text, in colour on a terminal. Users' names are never read as markup."""

import io
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TextIO

from rich.console import Console
from rich.segment import Segment, Segments

from mdpsolve.output.document import Bars, Block, Boards, Formulas, Paragraph, Table
from mdpsolve.output.writers.terminal import boards, charts, sums, tables
from mdpsolve.output.writers.terminal.page import Line, Page

# Rich takes a tenth of a second for each thousand cells. Past a screen or two, cells are padded
# by plain string methods, to the same look.
MOST_RICH_CELLS = 1_000
USUAL_WIDTH = 80


def write(blocks: Sequence[Block]) -> str:
    """For a file."""
    return _plain(blocks, "utf-8")


def printer(blocks: Sequence[Block], stream: TextIO) -> Callable[[], object]:
    """Lay the document out now, which may take time. What is returned only prints it."""
    encoding = stream.encoding or "ascii"
    if os.environ.get("NO_COLOR") or not (stream.isatty() or os.environ.get("FORCE_COLOR")):
        text = _plain(blocks, encoding)
        return lambda: stream.write(text)
    page = _page(blocks, encoding)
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


def _plain(blocks: Sequence[Block], encoding: str) -> str:
    page = _page(blocks, encoding)
    text = io.StringIO()
    for line in _lay_out(blocks, page):
        text.write("".join([piece.text for piece in line]).rstrip() + "\n")
    return page.spelt(text.getvalue())


def _page(blocks: Sequence[Block], encoding: str) -> Page:
    cells = 0
    for block in blocks:
        if isinstance(block, Table):
            cells += len(block.rows) * len(block.header)
        elif isinstance(block, Boards):
            cells += sum(len(each.row_labels) * len(each.column_labels) for each in block.boards)
    return Page(_width(), encoding, is_long=cells > MOST_RICH_CELLS)


def _width() -> int:
    """As shutil would give it, but that imports three compressors, which slows every start."""
    with suppress(KeyError, ValueError):
        columns = int(os.environ["COLUMNS"])
        if columns > 0:
            return columns
    with suppress(OSError):
        return os.get_terminal_size().columns or USUAL_WIDTH
    return USUAL_WIDTH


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
            elif isinstance(block, Formulas):
                yield from sums.lay_out(block.as_sums(), page)
            else:
                yield from sums.lay_out(block, page)


def _run_on(before: Block, block: Block) -> bool:
    """Whether no blank line comes between two blocks."""
    if isinstance(before, Paragraph) and isinstance(block, Paragraph):
        return before.style != "title"
    return False
