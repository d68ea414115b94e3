"""A document as HTML that needs no other file, with users' names escaped."""

import html
import re
from collections.abc import Collection, Iterable, Sequence
from functools import partial

from mdpsolve.display.document import (
    Block,
    Board,
    Boards,
    Cell,
    Escape,
    Paragraph,
    Sum,
    Sums,
    printable,
)
from mdpsolve.display.tables import Table

# Every rule is within our own class, so that a notebook's other cells keep their look.
STYLE = """<style>
.mdpsolve { font-family: system-ui, sans-serif; line-height: 1.4 }
.mdpsolve table { border-collapse: collapse; margin: 0.8em 0; font-variant-numeric: tabular-nums }
.mdpsolve caption, .mdpsolve .title { font-weight: bold; text-align: left; white-space: nowrap }
.mdpsolve .headline { font-size: 1.5em; font-weight: bold }
.mdpsolve td.blank { color: transparent; height: 2em }
.mdpsolve p.title { white-space: normal }
.mdpsolve th, .mdpsolve td { padding: 0.15em 0.6em; text-align: right; vertical-align: top }
.mdpsolve thead { border-bottom: 1px solid #888 }
.mdpsolve .l { text-align: left }
.mdpsolve .boards { display: flex; flex-wrap: wrap; column-gap: 2.5em; overflow-x: auto }
.mdpsolve .boards td { border: 1px solid #888; padding: 0.5em; text-align: center }
.mdpsolve .boards th, .mdpsolve .aside { color: #777; font-weight: normal }
.mdpsolve .boards th { text-align: center; vertical-align: middle }
.mdpsolve .wall { background: #666; color: #666 }
.mdpsolve .terminal, .mdpsolve .note { font-weight: bold }
.mdpsolve .changed { background: #fe9; color: #000; font-weight: bold }
.mdpsolve .good { color: #182; font-weight: bold }
.mdpsolve .bad { color: #c22; font-weight: bold }
</style>"""
SUBSCRIPTED = re.compile(r"\b([UVQb])_([0-9]+)\b")


def write(blocks: Sequence[Block], digits: int, names: Collection[str] = ()) -> str:
    """A whole page. A document begins with its title."""
    title = html.escape(printable(blocks[0].text)) if isinstance(blocks[0], Paragraph) else ""
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    return (
        f'<!DOCTYPE html>\n<html lang="en">\n<head>{head}<title>{title}</title></head>\n'
        f"<body>\n{fragment(blocks, digits, names)}\n</body>\n</html>\n"
    )


def fragment(blocks: Sequence[Block], digits: int, names: Collection[str] = ()) -> str:
    escape = partial(escaped, names=names)
    parts = []
    for block in blocks:
        if isinstance(block, Paragraph):
            parts.append(f'<p class="{block.style}">{escape(block.text)}</p>')
        elif isinstance(block, Boards):
            parts += ['<div class="boards">', *map(partial(_board, escape), block.boards), "</div>"]
        elif isinstance(block, Table):
            parts.append(_table(escape, block, digits))
        elif isinstance(block, Sums):
            parts.append(
                _tabular(escape, block.title, _rows(map(partial(_sum, escape), block.sums)))
            )
    return "\n".join(['<div class="mdpsolve">', STYLE, *parts, "</div>"])


def escaped(text: str, names: Collection[str] = ()) -> str:
    def typeset(symbol: re.Match[str]) -> str:
        return symbol[0] if symbol[0] in names else f"<i>{symbol[1]}</i><sub>{symbol[2]}</sub>"

    return SUBSCRIPTED.sub(typeset, html.escape(printable(text)))


def _rows(rows: Iterable[Iterable[str]]) -> str:
    return "".join(f"<tr>{''.join(cells)}</tr>\n" for cells in rows)


def _tabular(escape: Escape, title: str, rows: str) -> str:
    caption = f"<caption>{escape(title)}</caption>" if title else ""
    return f"<table>{caption}\n{rows}</table>"


def _table(escape: Escape, table: Table, digits: int) -> str:
    header, columns = [], []
    for column, (heading, *cells) in zip(table.shown, table.texts(digits), strict=True):
        side = ' class="l"' if column.align == "l" else ""
        header.append(f"<th{side}>{escape(heading)}</th>")
        columns.append([f"<td{side}>{escape(cell)}</td>" for cell in cells])
    body = _rows(zip(*columns, strict=True))
    return _tabular(escape, table.title, f"<thead>{_rows([header])}</thead>{body}")


def _board(escape: Escape, board: Board) -> str:
    axis, *rows = board.rows(lambda label: f"<th>{escape(label)}</th>", partial(_cell, escape))
    return _tabular(
        escape, board.title, _rows([axis, *rows] if board.labels_on_top else [*rows, axis])
    )


def _cell(escape: Escape, cell: Cell) -> str:
    look = f' class="{cell.style}"' if cell.style else ""
    if cell.shade:  # from orange to blue, as on the screen
        colour = "70,160,255" if cell.shade > 0 else "255,130,70"
        look += f' style="background: rgba({colour},{0.6 * abs(cell.shade):.2f})"'
    return f"<td{look}>{escape(cell.text)}</td>"


def _sum(escape: Escape, each: Sum) -> list[str]:
    text = escape(" ".join(each.terms))
    if each.mark:
        text += f' <span class="good">← {each.mark}</span>'
    if each.remark:
        text += f'<br><span class="aside">{escape(each.remark)}</span>'
    return [f'<td class="l">{escape(each.label)}</td>', f'<td class="l">{text}</td>']
