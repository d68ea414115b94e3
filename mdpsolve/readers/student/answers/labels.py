"""What is said about an answer: its quantity, its iteration, its state and its action."""

from typing import NamedTuple

from mdpsolve.errors import InputError, Place
from mdpsolve.readers.student.answers.sheet import Answer, Quantity


class Index(NamedTuple):
    """Which table. Courses count Q and rounds differently, so it matters whose subscript it is."""

    number: int | None  # None for the star of V*
    subscript_of: Quantity | None = None  # None in "iteration 2"
    by_order: bool = False  # for the first, second, ... of the tables that have no label


class Label(NamedTuple):
    quantity: Quantity | None = None
    table: Index | None = None
    state: int | None = None
    action: int | None = None

    def then(self, nearer: "Label") -> "Label":
        """Both labels together. Where they differ, the one nearer to the answer holds."""
        return Label(
            self.quantity if nearer.quantity is None else nearer.quantity,
            self.table if nearer.table is None else nearer.table,
            self.state if nearer.state is None else nearer.state,
            self.action if nearer.action is None else nearer.action,
        )


class Entry(NamedTuple):
    """An answer, and all that is said about it."""

    label: Label
    answer: Answer
    place: Place

    @property
    def line(self) -> int:
        return self.place.line

    def error(self, cause: str, advice: str = "") -> InputError:
        return InputError(cause, advice, self.place)
