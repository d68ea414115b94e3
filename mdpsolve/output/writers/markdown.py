"""A document as Markdown, with users' names escaped."""

import re
from collections.abc import Sequence

from mdpsolve.output.document import (
    PLAIN_NUMBER,
    Block,
    Board,
    Boards,
    Cell,
    Formulas,
    Paragraph,
    Sum,
    Sums,
    Table,
    printable,
)

SPECIAL = re.compile(r"(?<!\b[UVQ])_|[UVQ]_(?![0-9]+\b)|[\\`*\[\]<>|#&~$]")


def escape(text: str) -> str:
    if PLAIN_NUMBER.fullmatch(text):
        return text
    return SPECIAL.sub(lambda match: match[0][:-1] + "\\" + match[0][-1], printable(text))


def write(blocks: Sequence[Block]) -> str:
    parts: list[str] = []
    for block in blocks:
        if isinstance(block, Formulas):
            block = block.as_sums()
        if isinstance(block, Paragraph):
            text = _first_in_line(block.text)
            parts.append(f"**{text}**" if block.style == "title" else text)
        elif isinstance(block, Boards):
            parts += [part for board in block.boards for part in _board(board)]
        elif isinstance(block, Table):
            rows = [[escape(text) for text in row] for row in (block.header, *block.rows)]
            parts += [_title(block.title), _table(rows, block.align)]
        elif isinstance(block, Sums):
            parts += [_title(block.title), "\n".join(map(_sum, block.sums))]
    return "\n\n".join(part for part in parts if part) + "\n"


def _first_in_line(text: str) -> str:
    """A name there must not begin a list, or draw a rule."""
    return re.sub(r"^([0-9]*)([-+.)=])(?= |$|--)", r"\1\\\2", escape(text).strip())


def _sum(each: Sum) -> str:
    item = f"- {_first_in_line(each.label)} {escape(' '.join(each.terms))}"
    if each.mark:
        item += f" **← {each.mark}**"
    if each.remark:
        item += f"  \n  *{escape(each.remark)}*"
    return item


def _title(text: str) -> str:
    return f"**{escape(text).strip()}**" if text else ""


def _table(rows: list[list[str]], align: str) -> str:
    rule = [{"l": ":---", "r": "---:", "c": ":---:"}[each] for each in align]
    return "\n".join(f"| {' | '.join(row)} |" for row in (rows[0], rule, *rows[1:]))


def _board(board: Board) -> list[str]:
    def text(cell: Cell) -> str:
        plain = "■" if cell.style == "wall" else escape(cell.text)
        return f"**{plain}**" if cell.style in ("changed", "bad") else plain

    rows = [
        [_title(label), *map(text, row)]
        for label, row in zip(board.row_labels, board.cells, strict=True)
    ]
    return [
        _title(board.title),
        _table(
            [["", *map(escape, board.column_labels)], *rows], "r" + "c" * len(board.column_labels)
        ),
    ]
