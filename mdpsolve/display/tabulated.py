"""What every result offers to Python, given its tables: a frame, and HTML for notebooks."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from mdpsolve.display import pictures
from mdpsolve.display.document import Block, Paragraph
from mdpsolve.display.states import as_boards, users_words, with_variables
from mdpsolve.display.tables import Table
from mdpsolve.display.view import MOST_ROWS, View
from mdpsolve.errors import missing_extra
from mdpsolve.model.model import Model

if TYPE_CHECKING:
    from pandas import DataFrame

NOTEBOOK = View(is_typeset=True)
NOTEBOOK_ROWS = 60


class Tabulated(ABC):
    if TYPE_CHECKING:

        @property
        def model(self) -> Model: ...

    @abstractmethod
    def frame_tables(self) -> Iterator[Table]:
        """The parts of the frame, from top to bottom."""

    @abstractmethod
    def overview(self) -> list[Block]:
        """What a notebook shows."""

    def to_frame(self) -> "DataFrame":
        """The result as a pandas frame, with a row for each state. See docs/python.md."""
        try:
            import pandas
        except ImportError:
            raise missing_extra("to_frame()", "pandas") from None
        parts = [
            pandas.DataFrame({column.name: column.series() for column in table.columns})
            for table in self.frame_tables()
        ]
        return pandas.concat(parts, ignore_index=True)

    def _repr_html_(self) -> str:
        from mdpsolve.display import html

        return html.fragment(self.overview(), NOTEBOOK.digits, users_words(self.model))


def for_a_frame(model: Model, table: Table) -> Table:
    """A table of states, with their variables."""
    return with_variables(model, table.without("action") if model.is_chain else table)


def for_a_notebook(model: Model, table: Table, notes: Sequence[str]) -> list[Block]:
    """A table of states as boards, or else the first rows of any table."""
    blocks = NOTEBOOK.shortened(table, NOTEBOOK_ROWS, "row")
    is_by_state = table.columns[0].cells is model.states and table.columns[0].rows is None
    if is_by_state and pictures.has_board(model) and len(table) <= MOST_ROWS:
        blocks = [as_boards(model, table, NOTEBOOK.digits), *pictures.legend(model)]
    return [*blocks, *(Paragraph(note, "note") for note in notes)]
