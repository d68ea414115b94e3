"""What a student answered, and to which questions."""

from enum import IntEnum
from typing import NamedTuple, TypeAlias

from mdpsolve.arrays import Number
from mdpsolve.errors import InputError


class Quantity(IntEnum):
    VALUE = 0
    Q = 1
    ACTION = 2


class Question(NamedTuple):
    quantity: Quantity
    state: int
    action: int | None = None  # for Q alone


class TypedNumber(NamedTuple):
    text: str
    value: Number
    unit: float = 0  # of the last decimal that counts as typed; 0 for a fraction


class TypedActions(NamedTuple):
    """One action, or several that are said to tie."""

    text: str
    actions: tuple[int, ...]


Answer: TypeAlias = TypedNumber | TypedActions


class Sheet(NamedTuple):
    """The answers for iteration or round k or, where k is None, for the solution."""

    k: int | None
    answers: dict[Question, Answer]


class Submission(NamedTuple):
    sheets: list[Sheet]
    notes: list[str]  # what was not marked, and what was assumed
    # Set where the answers could also be read in another way. They must not be marked wrong.
    ambiguity: InputError | None = None
    is_file: bool = True
