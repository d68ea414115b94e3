"""How much of a result its reader gets, and the one way to shorten what is too long."""

from typing import TYPE_CHECKING, Any, NamedTuple

from mdpsolve.display.document import Block, Paragraph
from mdpsolve.errors import counted

if TYPE_CHECKING:
    from mdpsolve.display.tables import Table

# More states than this are summarised on the screen.
MOST_PRINTED = 1_600
# The same for the rows of a table.
MOST_ROWS = 400
LETTERS = {"gamma": "γ", "alpha": "α", "epsilon": "ε", "lambda": "λ", "delta": "δ"}


class PlotOptions(NamedTuple):
    title: str | None = None
    axes: tuple[str, ...] = ()  # the state variables to draw, across and then upward
    where: tuple[tuple[str, str], ...] = ()  # those to fix, each with its value as it was typed


class View(NamedTuple):
    digits: int = 4
    q: bool = False
    in_full: bool = False  # true for a file, which has room for any model
    is_typeset: bool = False  # true for a typeset page, which needs no remarks about options
    plot: PlotOptions = PlotOptions()

    def letter(self, name: str) -> str:
        """A screen has gamma as the user types it, and a page as the textbook prints it."""
        return LETTERS.get(name, name) if self.is_typeset else name

    def setting(self, name: str, value: str) -> str:
        return f"{self.letter(name)} = {value}" if self.is_typeset else f"{name} {value}"

    def fits(self, count: float, most: int) -> bool:
        return self.in_full or count <= most

    def left_out(self, what: str, remedy: str = "Add -o FILE to get everything.") -> Paragraph:
        return Paragraph(f"Not shown: {what}." + ("" if self.is_typeset else f" {remedy}"), "aside")

    def and_more(self, count: int, noun: str) -> list[Block]:
        return [self.left_out(counted(count, f"more {noun}"))] if count > 0 else []

    def shortened(
        self, table: "Table", most: int, noun: str, importance: Any = None
    ) -> list[Block]:
        """The table or, if it is too long, its first or most important rows and a remark."""
        if self.fits(len(table), most):
            return [table]
        return [table.excerpt(most, importance), *self.and_more(len(table) - most, noun)]


SCREEN = View()
