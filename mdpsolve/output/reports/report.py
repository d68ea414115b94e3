"""What every report offers. A report only chooses tables and sentences; writers lay them out."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

from mdpsolve.arrays import Number
from mdpsolve.display import pictures
from mdpsolve.display.document import Block, Boards, Image, Paragraph
from mdpsolve.display.numerals import Numerals, datum
from mdpsolve.display.states import as_boards, users_words
from mdpsolve.display.tables import Table
from mdpsolve.display.view import MOST_PRINTED, View
from mdpsolve.model.model import Model


class Report(ABC):
    exit_status = 0
    tells_cautions_apart = False  # whether the body leaves them to standard error
    is_average = False  # a long-run average has no gamma

    def __init__(self, model: Model, view: View, notes: Iterable[str] = ()) -> None:
        self.model, self.view = model, view
        self.notes = list(notes)  # what was ignored, repaired or assumed, which every format tells
        self.numerals = Numerals(view.digits, model.exact)

    @abstractmethod
    def data(self) -> dict[str, Any]:
        """For JSON."""

    @abstractmethod
    def records(self) -> Iterable[Table]:
        """For CSV and TSV: one table, or its parts from top to bottom."""

    @abstractmethod
    def body(self) -> Iterable[Block]:
        """For people: what comes between the title and the notes."""

    def cautions(self) -> Sequence[str]:
        """What the body says and the records cannot, so that it is told beside them."""
        return ()

    def arrays(self) -> dict[str, Any]:
        """For .npz, which the other commands refuse before any work."""
        raise NotImplementedError

    def plot(self, path: str) -> Image | None:
        """The image, for the commands that take --plot."""
        return None

    def title(self) -> Paragraph:
        return pictures.summary(self.model, view=self.view, with_gamma=not self.is_average)

    def legend(self) -> list[Paragraph]:
        return pictures.legend(self.model)

    def document(self) -> list[Block]:
        blocks = [self.title(), *self.body()]
        if any(isinstance(block, Boards) for block in blocks):
            blocks += self.legend()
        return blocks + [Paragraph(note, "note") for note in dict.fromkeys(self.notes)]

    def users_words(self) -> frozenset[str]:
        return users_words(self.model)

    def with_notes(self, notes: Iterable[str]) -> "Report":
        """These come first."""
        self.notes[:0] = notes
        return self

    def number(self, value: Number | None) -> Any:
        """For JSON."""
        return datum(value, self.model.exact)

    def draws_boards(self, most: int = MOST_PRINTED) -> bool:
        return pictures.has_board(self.model) and self.view.fits(self.model.state_count, most)

    def boards(self, table: Table) -> Boards:
        """A board for each column of a table of states."""
        return as_boards(self.model, table, self.view.digits)
