"""A document as Markdown, with users' names escaped."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import partial

from mdpsolve.display.document import Block, Board, Boards, Cell, Escape, Paragraph, Sum, Sums
from mdpsolve.display.tables import Table
from mdpsolve.output.writers.mathematics import NUMBER, SYMBOLS, typeset

SPECIAL = re.compile(r"[\\`*_\[\]<>|#&~$]")
# GitHub reads dollars as mathematics only at the start of a word. Other signs show as they are.
SYMBOLS_OF_A_WORD = re.compile(rf"(?<![^ (])(?:{SYMBOLS})(?!\w)")
RULES = {"l": ":---", "r": "---:", "c": ":---:"}


def escaped(text: str, names: Collection[str] = ()) -> str:
    if NUMBER.fullmatch(text):
        return text
    return typeset(text, SYMBOLS_OF_A_WORD, lambda words: SPECIAL.sub(r"\\\g<0>", words), names)


def write(blocks: Sequence[Block], digits: int, names: Collection[str] = ()) -> str:
    escape = partial(escaped, names=names)
    parts: list[str] = []
    for block in blocks:
        if isinstance(block, Paragraph):
            text = _first_in_line(escape, block.text)
            parts.append({"title": f"**{text}**", "headline": f"# {text}"}.get(block.style, text))
        elif isinstance(block, Boards):
            parts += [part for board in block.boards for part in _board(escape, board)]
        elif isinstance(block, Table):
            rows = zip(*(map(escape, column) for column in block.texts(digits)), strict=True)
            parts += [
                _title(escape, block.title),
                _table(rows, [each.align for each in block.shown]),
            ]
        elif isinstance(block, Sums):
            parts += [
                _title(escape, block.title),
                "\n".join(map(partial(_sum, escape), block.sums)),
            ]
    return "\n\n".join(part for part in parts if part) + "\n"


def _first_in_line(escape: Escape, text: str) -> str:
    """A name there must not begin a list, or draw a rule."""
    return re.sub(r"^([0-9]*)([-+.)=])(?= |$|--)", r"\1\\\2", escape(text).strip())


def _sum(escape: Escape, each: Sum) -> str:
    terms = f"= ${each.latex}$" if each.latex else escape(" ".join(each.terms))
    item = f"- {_first_in_line(escape, each.label)} {terms}"
    if each.mark:
        item += f" **← {each.mark}**"
    if each.remark:
        item += f"  \n  *{escape(each.remark)}*"
    return item


def _title(escape: Escape, text: str) -> str:
    return f"**{escape(text).strip()}**" if text else ""


def _table(rows: Iterable[Sequence[str]], align: Iterable[str]) -> str:
    header, *body = rows
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, [RULES[a] for a in align], *body))


def _board(escape: Escape, board: Board) -> list[str]:
    def text(cell: Cell) -> str:
        plain = "■" if cell.style == "wall" else escape(cell.text)
        return f"**{plain}**" if cell.style in ("changed", "bad") else plain

    rows = board.rows(partial(_title, escape), text)
    return [_title(escape, board.title), _table(rows, "r" + "c" * len(board.column_labels))]
