"""The blanks of a question, and what a student typed for them."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple, TypeAlias

from mdpsolve.arrays import Number
from mdpsolve.model.model import Model


class Kind(IntEnum):
    VALUE = 0
    Q = 1
    ACTION = 2
    PROBABILITY = 3  # of a model that is estimated from episodes
    REWARD = 4


class Blank(NamedTuple):
    kind: Kind
    state: int
    action: int | None = None  # for Q, a probability and a reward
    next_state: int | None = None  # for a probability and a reward

    def name(self, model: Model) -> str:
        """Such as V(good), action(1,1) or Q(good,ride)."""
        names = [model.states[self.state]]
        if self.action is not None and not (model.is_chain and self.next_state is not None):
            names.append(model.actions[self.action])
        if self.next_state is not None:
            names.append(model.successor_name(self.next_state))
        symbol = (model.notation, "Q", "action", "T", "R")[self.kind]
        is_cell = len(names) == 1 and names[0].startswith("(") and names[0].endswith(")")
        return symbol + (names[0] if is_cell else f"({','.join(names)})")


class TypedNumber(NamedTuple):
    text: str
    value: Number
    unit: float = 0  # of the last decimal that counts as typed; 0 for a fraction
    in_thousands: Number | None = None  # the other reading of a number such as 17,056


class TypedActions(NamedTuple):
    """One action, or several that are said to tie."""

    text: str
    actions: tuple[int, ...]


Answer: TypeAlias = TypedNumber | TypedActions


class Index(NamedTuple):
    """Which table. Courses count Q and rounds differently, so it matters whose subscript it is."""

    number: int | None  # None for the star of V*
    subscript_of: Kind | None = None  # None in "iteration 2"


class Entry(NamedTuple):
    blank: Blank
    answer: Answer
    table: Index | None = None
    # Why the answer may have been misread. If it is not right, it is left to a person.
    doubt: str = ""
    line: int = 0  # from 1
    is_listed: bool = False  # whether only its place in a list says whose answer it is


class Submission(NamedTuple):
    entries: list[Entry]
    unread: dict[int, str]  # the lines that a person must look at, and why
    notes: Sequence[str] = ()
    is_file: bool = True
