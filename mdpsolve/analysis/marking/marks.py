"""What marking finds: a status, a score, and what a person must look at."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from mdpsolve.analysis.marking.diagnosis import CARRIED, Diagnosis
from mdpsolve.analysis.marking.question import MarkedTable, Question
from mdpsolve.readers.student.answers.blanks import Blank

# Each status with its exit status. The first that applies is given.
STATUSES = {"review": 2, "wrong": 1, "incomplete": 1, "right": 0}


def carried_in(table: MarkedTable) -> set[Blank]:
    """The answers that are wrong only because what they were computed from is."""
    return {blank for each in table.diagnoses if each.cause == CARRIED for blank in each.blanks}


class Score(NamedTuple):
    """In states, so that it does not depend on how much of their working someone shows."""

    right: int
    carried: int
    missing: int
    total: int


@dataclass(eq=False)
class MarkedQuestion:
    question: Question
    tables: list[MarkedTable]
    required: list[Blank]
    open: list[Blank]  # required, and without an answer that could be read
    unread: dict[int, str]  # by line, why a person must look
    must_be_complete: bool
    worth: Fraction | None = None  # by default, a point for each blank

    @property
    def status(self) -> str:
        if self.unread:
            return "review"
        if any(table.wrong for table in self.tables):
            return "wrong"
        return "incomplete" if self.open and self.must_be_complete else "right"

    @property
    def out_of(self) -> Fraction:
        return Fraction(len(self.required)) if self.worth is None else self.worth

    @property
    def points(self) -> Fraction:
        lost = {*self.open, *(blank for table in self.tables for blank in table.wrong)}
        earned = sum(blank not in lost for blank in self.required)
        return self.out_of * earned / max(len(self.required), 1)

    @property
    def score(self) -> Score:
        asked, missing = set(self.question.asked_states), {blank.state for blank in self.open}
        wrong = {blank.state for table in self.tables for blank in table.wrong}
        own_fault = {b.state for table in self.tables for b in set(table.wrong) - carried_in(table)}
        carried = (asked - missing) & (wrong - own_fault)
        return Score(len(asked - missing - wrong), len(carried), len(missing), len(asked))


@dataclass(eq=False, repr=False)
class Marks:
    """The marks of one file."""

    questions: list[MarkedQuestion]
    notes: Sequence[str] = ()
    file: str = ""
    student: Mapping[str, str] = field(default_factory=dict)  # such as a name, from the roster
    error: str = ""  # why nothing in the file could be read

    @property
    def status(self) -> str:
        """right, wrong, incomplete or review."""
        found = ["review"] if self.error else [each.status for each in self.questions]
        return next(status for status in STATUSES if status in found)

    @property
    def correct(self) -> bool:
        return self.status == "right"

    @property
    def points(self) -> float:
        return float(sum(each.points for each in self.questions))

    @property
    def out_of(self) -> float:
        return float(sum(each.out_of for each in self.questions))

    @property
    def unread(self) -> dict[int, str]:
        """For each line that a person must look at, the reason."""
        return dict(sorted(item for each in self.questions for item in each.unread.items()))

    @property
    def diagnoses(self) -> list[Diagnosis]:
        return [d for each in self.questions for table in each.tables for d in table.diagnoses]

    def __repr__(self) -> str:
        return f"<Marks: {self.status}, {self.points:g} of {self.out_of:g}>"
