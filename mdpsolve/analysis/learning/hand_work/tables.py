"""Set values, Q and actions that were learnt by hand beside the right ones."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from mdpsolve.analysis.learning.given import Given
from mdpsolve.analysis.learning.hand_work.mistakes import LearntKey, learnt_from, mistakes
from mdpsolve.analysis.learning.hand_work.transitions import (
    MarkedEstimate,
    diagnose_estimates,
    mark_estimate,
)
from mdpsolve.analysis.learning.learner import Method
from mdpsolve.analysis.learning.result import Learnt
from mdpsolve.analysis.marking.comparing import Strictness
from mdpsolve.analysis.marking.diagnosis import Diagnosis
from mdpsolve.analysis.marking.marks import MarkedSheet, Marks, acting_states, mark_sheet
from mdpsolve.errors import InputError, blame
from mdpsolve.readers.student.answers.reading import AnswerReader
from mdpsolve.readers.student.answers.sheet import Quantity, Question, Sheet
from mdpsolve.readers.student.episodes.estimates import TypedEstimate, read_estimates
from mdpsolve.readers.syntax.text import Origin


class Checked(NamedTuple):
    learnt: Learnt
    marks: Marks
    estimates: Sequence[MarkedEstimate] = ()  # of transitions, for model estimation
    diagnoses: Sequence[Diagnosis] = ()  # of those


def check(given: Given, learnt: Learnt, origin: Origin, strictness: Strictness) -> Checked:
    estimated = learnt.estimates.estimated
    reader = AnswerReader(replace(learnt.model, layout=given.model.grid), q_runs_ahead=False)
    typed: list[TypedEstimate] = []
    if estimated:
        typed, origin = read_estimates(origin, reader.vocabulary)
    with blame(origin.place(-1)):
        submission = reader.from_text(origin, may_be_blank=bool(typed))
        sheets = list(_marked_sheets(given, learnt, submission.sheets, strictness))
    if submission.ambiguity and any(sheet.wrong for sheet in sheets):
        raise submission.ambiguity

    acted = {state for state, *_ in given.steps}
    asked = [state for state in acting_states(learnt.model) if state in acted]
    questions = {question for sheet in sheets for question in sheet.answers}
    answered = {question.state for question in questions}
    if answered or not typed:
        missing = _missing(given, questions, asked)
        sheets[-1] = replace(sheets[-1], missing=missing)
    is_blank = not typed and answered.isdisjoint(asked)
    marks = Marks(sheets, asked, is_blank, [*submission.notes, *learnt.notes])
    if not estimated:
        return Checked(learnt, marks)
    marked = [mark_estimate(estimated, each, strictness) for each in typed]
    return Checked(learnt, marks, marked, list(diagnose_estimates(estimated, marked, strictness)))


def _marked_sheets(
    given: Given, learnt: Learnt, sheets: list[Sheet], strictness: Strictness
) -> Iterator[MarkedSheet]:
    """Numbered tables are those after each episode or, if there are more, after each step."""
    settings = learnt.settings
    last = max(sheet.k or 0 for sheet in sheets)
    by_steps = last > learnt.episodes and settings.alpha is not None
    by_steps = by_steps and settings.method is not Method.MONTE_CARLO
    if last > (learnt.steps if by_steps else learnt.episodes):
        raise InputError(f"a table has the number {last}, but there are {learnt.episodes} episodes")
    for sheet in sheets:
        if settings.method.evaluates and any(
            q.quantity is not Quantity.VALUE for q in sheet.answers
        ):
            raise InputError(
                f"{settings.title} learns the values of states, so it has no Q or actions"
            )
        if sheet.k is None or (settings.method is Method.MODEL and len(sheets) == 1):
            part, name = given, settings.title
        elif settings.method is Method.MODEL:
            raise InputError("a model is estimated once, so there is only one table to mark")
        elif by_steps:
            part, name = _first_steps(given, sheet.k), f"the table after step {sheet.k}"
        else:
            part = given._replace(episodes=given.episodes[: sheet.k])
            name = f"the table after episode {sheet.k}"
        key = LearntKey(partial(learnt_from, part, settings))
        yield mark_sheet(name, key, sheet, strictness, mistakes(part, settings))


def _first_steps(given: Given, count: int) -> Given:
    episodes = []
    for episode in given.episodes:
        if count > 0:
            episodes.append(episode[:count])
        count -= len(episode)
    return given._replace(episodes=episodes)


def _missing(given: Given, questions: set[Question], asked: list[int]) -> list[int]:
    """Nobody need write out the Q of actions that were never tried."""
    quantity = min((question.quantity for question in questions), default=Quantity.VALUE)
    if quantity is not Quantity.Q:
        return [state for state in asked if Question(quantity, state) not in questions]
    model, tried = given.model, given.tried
    return [
        state
        for state in asked
        if any(
            tried[pair] and Question(quantity, state, int(model.action[pair])) not in questions
            for pair in model.pairs(state)
        )
    ]
