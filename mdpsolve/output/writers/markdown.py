"""A document as Markdown, with users' names escaped."""

import re
from collections.abc import Iterable, Sequence

from mdpsolve.display.document import Block, Board, Boards, Cell, Paragraph, Sum, Sums
from mdpsolve.display.tables import Table
from mdpsolve.output.writers.mathematics import NUMBER, SYMBOLS, typeset

SPECIAL = re.compile(r"[\\`*_\[\]<>|#&~$]")
# GitHub reads dollars as mathematics only at the start of a word. Other signs show as they are.
SYMBOLS_OF_A_WORD = re.compile(rf"(?<![^ (])(?:{SYMBOLS})(?!\w)")
RULES = {"l": ":---", "r": "---:", "c": ":---:"}


def escape(text: str) -> str:
    if NUMBER.fullmatch(text):
        return text
    return typeset(text, SYMBOLS_OF_A_WORD, lambda words: SPECIAL.sub(r"\\\g<0>", words))


def write(blocks: Sequence[Block], digits: int) -> str:
    parts: list[str] = []
    for block in blocks:
        if isinstance(block, Paragraph):
            text = _first_in_line(block.text)
            parts.append({"title": f"**{text}**", "headline": f"# {text}"}.get(block.style, text))
        elif isinstance(block, Boards):
            parts += [part for board in block.boards for part in _board(board)]
        elif isinstance(block, Table):
            rows = zip(*(map(escape, column) for column in block.texts(digits)), strict=True)
            parts += [_title(block.title), _table(rows, [each.align for each in block.shown])]
        elif isinstance(block, Sums):
            parts += [_title(block.title), "\n".join(map(_sum, block.sums))]
    return "\n\n".join(part for part in parts if part) + "\n"


def _first_in_line(text: str) -> str:
    """A name there must not begin a list, or draw a rule."""
    return re.sub(r"^([0-9]*)([-+.)=])(?= |$|--)", r"\1\\\2", escape(text).strip())


def _sum(each: Sum) -> str:
    terms = f"= ${each.latex}$" if each.latex else escape(" ".join(each.terms))
    item = f"- {_first_in_line(each.label)} {terms}"
    if each.mark:
        item += f" **← {each.mark}**"
    if each.remark:
        item += f"  \n  *{escape(each.remark)}*"
    return item


def _title(text: str) -> str:
    return f"**{escape(text).strip()}**" if text else ""


def _table(rows: Iterable[Sequence[str]], align: Iterable[str]) -> str:
    header, *body = rows
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, [RULES[a] for a in align], *body))


def _board(board: Board) -> list[str]:
    def text(cell: Cell) -> str:
        plain = "■" if cell.style == "wall" else escape(cell.text)
        return f"**{plain}**" if cell.style in ("changed", "bad") else plain

    rows = board.rows(_title, text)
    return [_title(board.title), _table(rows, "r" + "c" * len(board.column_labels))]
