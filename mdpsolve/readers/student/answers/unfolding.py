"""Undo what fits tables to a page: panels that stand side by side, and boards cut into strips."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from mdpsolve.model.layout import GridLayout

# The top of a board, or the rule beneath a table's header.
EDGE = re.compile(r"┌─+┐|\+-+\+|─{8,}|-{8,}")


class Text(NamedTuple):
    number: int  # of the line, from 0
    text: str


def one_below_another(lines: list[str]) -> Iterator[Text]:
    """Panels side by side run from the line above their edges down to an empty line."""
    at = 0
    while at < len(lines):
        edges = _edges(lines[at + 1]) if at + 1 < len(lines) else []
        end = at + 1
        if len(edges) > 1:
            while end < len(lines) and (end == at + 1 or lines[end].strip()):
                end += 1
        block = lines[at:end]
        cuts = _cuts(block, edges)
        for left, right in zip([0, *cuts], [*cuts, None], strict=True):
            yield from (Text(number, line[left:right]) for number, line in enumerate(block, at))
        at = end


def _edges(line: str) -> list[re.Match[str]]:
    return [] if EDGE.sub("", line).strip() else list(EDGE.finditer(line))


def _cuts(block: list[str], edges: list[re.Match[str]]) -> list[int]:
    """A column between each two panels that is empty all the way down. None, or all of them."""
    cuts = []
    for left, right in pairwise(edges):
        gaps = (
            column
            for column in range(left.end(), right.start())
            if not any(line[column : column + 2].strip() for line in block)
        )
        if (cut := next(gaps, None)) is None:
            return []
        cuts.append(cut)
    if cuts and edges[0][0][0] in "─-":
        # Unless the header repeats, these rules are under the columns of one table.
        parts = pairwise([0, *cuts, len(block[0])])
        if len({tuple(block[0][left:right].split()) for left, right in parts}) > 1:
            return []
    return cuts


class _Strip(NamedTuple):
    rows: list[list[str]]  # without their labels
    width: int


def with_strips_joined(texts: list[Text], grid: GridLayout) -> list[Text]:
    """A strip has labelled rows, and some of the columns' labels above or below them."""
    frame, joined = grid.frame, []
    at = 0
    while at < len(texts):
        strips, end = _strips_from(texts, at, grid)
        if len(strips) < 2 or sum(strip.width for strip in strips) != frame.columns:
            joined.append(texts[at])
            at += 1
            continue
        for row in range(frame.rows):
            cells = [cell for strip in strips for cell in strip.rows[row]]
            text = " | ".join([str(frame.row_label(row)), *cells])
            joined.append(Text(texts[at + row].number, text))
        at = end
    return joined


def _strips_from(texts: list[Text], at: int, grid: GridLayout) -> tuple[list[_Strip], int]:
    """Also where they end. Between two there may be a title, if it only repeats the first's."""
    title = texts[at - 1].text.strip() if at else ""
    strips: list[_Strip] = []
    done = 0
    while done < grid.frame.columns:
        if strips and at < len(texts):
            between = texts[at].text.strip().removesuffix("(continued)").strip()
            if between == title:
                at += 1
        strip = _strip(texts[at : at + grid.frame.rows + 1], done, grid)
        if strip is None:
            break
        strips.append(strip)
        at, done = at + grid.frame.rows + 1, done + strip.width
    return strips, at


def _strip(texts: list[Text], first_column: int, grid: GridLayout) -> _Strip | None:
    frame = grid.frame
    if len(texts) <= frame.rows:
        return None
    for axis, body in ((texts[-1], texts[:-1]), (texts[0], texts[1:])):
        labels = [cell.lstrip("+") for cell in _cells(axis.text)]
        columns = range(first_column, first_column + len(labels))
        if not labels or labels != [str(frame.column_label(column)) for column in columns]:
            continue
        rows = [_cells(each.text) for each in body]
        if all(
            cells[:1] == [str(frame.row_label(row))] and len(cells) == len(labels) + 1
            for row, cells in enumerate(rows)
        ):
            return _Strip([cells[1:] for cells in rows], len(labels))
    return None


def _cells(text: str) -> list[str]:
    return text.replace("|", " ").split()
