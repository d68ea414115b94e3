"""A document as lines of text, in colour on a terminal. Users' names are never read as markup."""

import io
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from typing import TextIO

from mdpsolve.output.document import Bars, Block, Boards, Formulas, Paragraph, Table
from mdpsolve.output.writers.terminal import boards, charts, sums, tables
from mdpsolve.output.writers.terminal.page import Line, Page


def write(blocks: Sequence[Block]) -> str:
    """For a file."""
    return _plain(blocks, "utf-8")


def printer(blocks: Sequence[Block], stream: TextIO) -> Callable[[], object]:
    """Lay the document out now, which may take time. What is returned only prints it."""
    encoding = stream.encoding or "ascii"
    if os.environ.get("NO_COLOR") or not (stream.isatty() or os.environ.get("FORCE_COLOR")):
        text = _plain(blocks, encoding)
        return lambda: stream.write(text)
    from mdpsolve.output.writers.terminal import colour

    page = _page(encoding)
    return colour.printer(_lay_out(blocks, page), page, stream)


def _plain(blocks: Sequence[Block], encoding: str) -> str:
    page = _page(encoding)
    text = io.StringIO()
    for line in _lay_out(blocks, page):
        text.write("".join([piece.text for piece in line]).rstrip() + "\n")
    return page.spelt(text.getvalue())


def _page(encoding: str) -> Page:
    return Page(shutil.get_terminal_size().columns, encoding)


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
