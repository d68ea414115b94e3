"""What every report offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from mdpsolve.output.document import Block, Image
from mdpsolve.output.plots import PlotOptions

# More states than this are summarised on the screen.
MOST_PRINTED = 1_600
# The same for the rows of a table.
MOST_ROWS = 400


class View(NamedTuple):
    digits: int = 4
    q: bool = False
    in_full: bool = False  # true for a file, which has room for any model
    answer_key: bool = False  # true for Markdown and LaTeX, which need no remarks about options
    plot: PlotOptions = PlotOptions()


class Report(ABC):
    exit_status = 0

    @abstractmethod
    def data(self) -> dict[str, Any]:
        """For JSON."""

    @abstractmethod
    def records(self) -> Iterable[Sequence[Any]]:
        """For CSV and TSV: a header, then the rows."""

    @abstractmethod
    def document(self) -> list[Block]:
        """For people."""

    def notes(self) -> Sequence[str]:
        """What a reader of the records must be told beside them."""
        return ()

    def arrays(self) -> dict[str, Any]:
        """For .npz, which the other commands refuse before any work."""
        raise NotImplementedError

    def plot(self, path: str) -> Image | None:
        """The image, for the commands that take --plot."""
        return None
