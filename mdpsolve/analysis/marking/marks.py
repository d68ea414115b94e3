"""The outcome of marking: what is wrong, what is missing, and the score."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mdpsolve.analysis.marking.comparing import Key, Strictness
from mdpsolve.analysis.marking.diagnosis import Diagnosis, Evidence, Mistake, diagnose
from mdpsolve.model.model import Model
from mdpsolve.readers.student.answers.sheet import Answer, Quantity, Question, Sheet, TypedActions

CARRIED = "carried_error"


@dataclass(frozen=True, eq=False)
class MarkedSheet:
    name: str  # such as U_2, or "the solution"
    k: int | None
    key: Key
    answers: Mapping[Question, Answer]
    wrong: list[Question]
    diagnoses: list[Diagnosis]
    missing: Sequence[int] = ()  # the states that were asked for, and have no answer

    @property
    def carried(self) -> set[Question]:
        """Wrong only because what they were computed from is."""
        return {q for each in self.diagnoses if each.cause == CARRIED for q in each.questions}

    @property
    def pairs_typed(self) -> dict[Question, list[int]]:
        """For each answer that is an action, its pairs."""
        model = self.key.model
        return {
            question: [p for p in model.pairs(question.state) if model.action[p] in answer.actions]
            for question, answer in self.answers.items()
            if isinstance(answer, TypedActions)
        }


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
        return not (self.must_be_complete and self.missing)

    @property
    def score(self) -> Score:
        asked, missing = set(self.asked), set(self.missing)
        wrong = {each.state for sheet in self.sheets for each in sheet.wrong}
        own_fault = {
            each.state for sheet in self.sheets for each in set(sheet.wrong) - sheet.carried
        }
        answered = asked - missing
        carried = (answered & wrong) - own_fault
        return Score(len(answered - wrong), len(carried), len(missing), len(asked))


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
    sheet: Sheet,
    strictness: Strictness,
    mistakes: Iterable[Mistake] = (),
) -> MarkedSheet:
    """Against any key. The mistakes are consulted only if an answer is wrong."""
    wrong = wrong_answers(key, sheet.answers, strictness)
    diagnoses = diagnose(key, Evidence(sheet.answers, wrong, strictness), mistakes) if wrong else []
    return MarkedSheet(name, sheet.k, key, sheet.answers, wrong, diagnoses)


def against_class(marks: list[Marks]) -> list[Marks]:
    """Where most of a class give numbers, actions alone do not answer the question."""

    def gives_numbers(each: Marks) -> bool:
        asked = set(each.asked)
        questions = (question for sheet in each.sheets for question in sheet.answers)
        return any(q.quantity is not Quantity.ACTION and q.state in asked for q in questions)

    def all_missing(each: Marks) -> Marks:
        sheets = [replace(sheet, missing=each.asked) for sheet in each.sheets]
        return replace(each, sheets=sheets)

    if 2 * sum(map(gives_numbers, marks)) <= len(marks):
        return marks
    return [each if gives_numbers(each) else all_missing(each) for each in marks]
