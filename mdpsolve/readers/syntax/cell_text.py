"""Split text typed in the shape of a grid into its cells: maps, arrows and tables of values."""

import re
from typing import NamedTuple

from mdpsolve.errors import InputError, Place
from mdpsolve.readers.syntax.nodes import Items, Node, Text
from mdpsolve.readers.syntax.numbers import has_separating_comma
from mdpsolve.readers.syntax.text import Origin

# The rules of a Markdown or box-drawn table.
RULE = r"[-=+|:\s\u2500-\u257f]*[-=\u2500-\u257f]{2}[-=+|:\s\u2500-\u257f]*"
BARS = str.maketrans("|;│┃", "\t\t\t\t")


class Row(NamedTuple):
    text: str
    origin: Origin
    line: int
    cells: list[str] = []

    def place(self, cell: int = 0) -> Place:
        source = self.origin.line(self.line)
        column = max(source.find(self.text.strip()), 0)
        for before in self.cells[:cell]:
            column = source.find(before, column) + len(before)
        if cell < len(self.cells):
            column = max(source.find(self.cells[cell], column), 0)
        return self.origin.place(self.line, column)

    def error(self, cause: str, advice: str = "", cell: int = 0) -> InputError:
        return InputError(cause, advice, self.place(cell))


def rows_of(node: Node) -> list[Row]:
    """The lines of a block of text, or the items of a list."""
    if isinstance(node, Items):
        return [Row(_joined(item), item.origin, item.line) for item in node.items]
    is_block = isinstance(node, Text) and node.style == "|"
    first = node.line + 1 if is_block else node.line
    lines = enumerate(node.as_text("rows of cells").split("\n"), first)
    return [Row(text, node.origin, line) for line, text in lines if not is_blank(text)]


def _joined(item: Node) -> str:
    if isinstance(item, Items):
        return " ".join(cell.as_text("a cell") for cell in item.items)
    return item.as_text("a row of cells")


def is_blank(text: str) -> bool:
    bare = text.strip(" \t;,|")
    if not bare:
        return True
    return bare[0] in "-=+:─━┌└├┏┡╭╰" and len(bare) < 2_000 and bool(re.fullmatch(RULE, bare))


def split(rows: list[Row], empty: str | None = None, compact: bool = False) -> list[Row]:
    """Fill in each row's cells.

    A spreadsheet's empty cell becomes `empty`, or is refused. With `compact`, rows with no
    separator have a character for each cell.
    """
    texts = [row.text.translate(BARS) for row in rows]
    if _separated_by_commas(texts):
        texts = [text.replace(",", "\t") for text in texts]
    fields = [text.split("\t") for text in texts]
    aligned = len({len(each) for each in fields}) == 1 and len(fields[0]) > 1
    if aligned and not any(" " in cell.strip() for each in fields for cell in each):
        columns = [column for column in zip(*fields, strict=True) if any(map(str.strip, column))]
        table = [[column[i].strip().strip('"') for column in columns] for i in range(len(rows))]
        for row, cells in zip(rows, table, strict=True):
            if empty is None and "" in cells:
                raise row.error(
                    f"cell {cells.index('') + 1} of this row is empty", "write . for a free cell"
                )
        table = [[cell or empty or "" for cell in cells] for cells in table]
    else:
        table = [text.split() for text in texts]
        single = all(len(cells) == 1 for cells in table)
        if (
            compact
            and single
            and not any(re.fullmatch(r"[-+−][0-9.,/]*[0-9]", cells[0]) for cells in table)
        ):
            table = [list(cells[0]) for cells in table]
    return [row._replace(cells=cells) for row, cells in zip(rows, table, strict=True)]


def _separated_by_commas(texts: list[str]) -> bool:
    """Whether every row has a comma that cannot be a decimal comma."""
    everywhere = all("," in text and "\t" not in text for text in texts)
    return everywhere and any(map(has_separating_comma, texts))


def require_shape(rows: list[Row], height: int, width: int, what: str) -> None:
    for row in rows:
        if len(row.cells) != width:
            raise row.error(
                f"this row of {what} has {len(row.cells)} cells, but the grid has {height} "
                f"rows of {width}",
                "give every cell, with # for a wall",
            )
    if len(rows) != height:
        raise rows[-1].error(
            f"{what} has {len(rows)} rows, but the grid has {height} rows of {width}"
        )
