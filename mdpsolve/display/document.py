"""The blocks that a report is made of. Each writer of text for people lays them out its own way."""

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

if TYPE_CHECKING:
    from mdpsolve.display.tables import Table

# Control codes, and the marks that reorder text or break its lines. Seldom needed, and slow to
# compile, so that is left until it is used.
UNPRINTABLE = "[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
# A word or a comparison. None that stands in a user's name is set as mathematics.
WORD = r"\w+|[<>=!]="


def printable(text: str) -> str:
    if text.isprintable():
        return text
    return re.sub(UNPRINTABLE, lambda match: ascii(match[0])[1:-1], text)


Escape: TypeAlias = Callable[[str], str]  # from text to a format's own markup


class Paragraph(NamedTuple):
    text: str
    style: str = ""  # headline, title, note, aside, good or bad


class Cell(NamedTuple):
    text: str
    style: str = ""  # wall, terminal, blank, changed, good or bad
    shade: float | None = None  # from -1, the worst, to 1


class Board(NamedTuple):
    """Cells in the shape of the world, with its axes."""

    title: str
    cells: list[list[Cell]]
    row_labels: Sequence[str]
    column_labels: Sequence[str]
    labels_on_top: bool = True

    def rows(self, label: Escape, cell: Callable[[Cell], str]) -> list[list[str]]:
        """In a writer's own markup: the columns' labels, and then each row after its label."""
        labelled = zip(self.row_labels, self.cells, strict=True)
        axis = list(map(label, ["", *self.column_labels]))
        return [axis, *([label(name), *map(cell, row)] for name, row in labelled)]


class Boards(NamedTuple):
    """Side by side where they fit."""

    boards: list[Board]


class Bars(NamedTuple):
    title: str
    positions: Sequence[float]
    heights: Sequence[float]


class Sum(NamedTuple):
    """`label: term term ...`, where each term after the first starts with its operator."""

    label: str
    terms: list[str]
    mark: str = ""
    remark: str = ""
    latex: str = ""  # for a formula, all that follows the label; it is ours, and is not escaped


class Sums(NamedTuple):
    title: str
    sums: list[Sum]


class Image(bytes):
    """The content of a plot's file, with what the user must be told about it."""

    notes: Sequence[str] = ()


Block: TypeAlias = "Paragraph | Boards | Table | Bars | Sums"
