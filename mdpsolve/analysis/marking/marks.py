"""The outcome of marking: what is wrong, what is missing, and the score."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mdpsolve.analysis.marking.comparing import Key, Strictness
from mdpsolve.analysis.marking.diagnosis import Diagnosis, Evidence, Mistake, diagnose
from mdpsolve.model.model import Model
from mdpsolve.readers.student.answers.sheet import Answer, Quantity, Question

CARRIED = "carried_error"


@dataclass(frozen=True, eq=False)
class MarkedSheet:
    name: str  # such as U_2, or "the solution"
    k: int | None
    key: Key
    answers: Mapping[Question, Answer]
    wrong: list[Question]
    missing: list[int]  # the states that were asked for, and have no answer
    diagnoses: list[Diagnosis] = field(default_factory=list)

    @property
    def carried(self) -> set[Question]:
        """Wrong only because what they were computed from is."""
        return {q for each in self.diagnoses if each.cause == CARRIED for q in each.questions}


class Score(NamedTuple):
    """In states, so that it does not depend on how much of their working someone shows."""

    right: int
    carried: int
    missing: int
    total: int


@dataclass(frozen=True, eq=False)
class Marks:
    """One student's."""

    sheets: list[MarkedSheet]
    asked: Sequence[int]
    must_be_complete: bool
    notes: Sequence[str] = ()

    @property
    def missing(self) -> list[int]:
        return sorted({state for sheet in self.sheets for state in sheet.missing})

    @property
    def correct(self) -> bool:
        if any(sheet.wrong for sheet in self.sheets):
            return False
        if self.must_be_complete:
            return not self.missing
        return True

    @property
    def score(self) -> Score:
        asked, missing = set(self.asked), set(self.missing)
        wrong = {each.state for sheet in self.sheets for each in sheet.wrong}
        own_fault = {
            each.state for sheet in self.sheets for each in set(sheet.wrong) - sheet.carried
        }
        right = asked - missing - wrong
        return Score(len(right), len(asked & wrong - own_fault - missing), len(missing), len(asked))


def acting_states(model: Model) -> list[int]:
    """Those that are asked for by default. A grid's terminal cells are not, even with an exit."""
    terminal = model.grid.terminal if model.grid else model.terminal
    states: list[int] = np.flatnonzero(~terminal).tolist()
    return states


def missing_states(
    model: Model,
    answers: Mapping[Question, Answer],
    asked: Sequence[int],
    required: Sequence[Quantity] = (),
) -> list[int]:
    """Unless told what is `required`: values if any are given, else every Q, else actions."""
    if not required:
        wanted = set(asked)
        given = (question.quantity for question in answers if question.state in wanted)
        required = [min(given, default=Quantity.VALUE)]

    def is_answered(quantity: Quantity, state: int) -> bool:
        if quantity is Quantity.Q:
            actions = (int(model.action[pair]) for pair in model.pairs(state))
            return all(Question(quantity, state, action) in answers for action in actions)
        if quantity is Quantity.ACTION and model.terminal[state]:
            return True
        return Question(quantity, state) in answers

    return [state for state in asked if not all(is_answered(each, state) for each in required)]


def wrong_answers(
    key: Key, answers: Mapping[Question, Answer], strictness: Strictness
) -> list[Question]:
    return [each for each, answer in answers.items() if not strictness.is_right(key, each, answer)]


def mark_sheet(
    name: str,
    key: Key,
    answers: Mapping[Question, Answer],
    strictness: Strictness,
    mistakes: Iterable[Mistake],
    maximises: bool = False,
) -> MarkedSheet:
    """Against any key. The mistakes are consulted only if an answer is wrong."""
    wrong = wrong_answers(key, answers, strictness)
    evidence = Evidence(answers, wrong, strictness)
    diagnoses = diagnose(key, evidence, mistakes, maximises) if wrong else []
    return MarkedSheet(name, None, key, answers, wrong, [], diagnoses)
