"""Mark tables of value iteration, the solution, or rounds of policy iteration."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mdpsolve import progress
from mdpsolve.analysis.exercise import Exercise
from mdpsolve.analysis.marking.comparing import FixedKey, Key, Strictness
from mdpsolve.analysis.marking.diagnosis import Diagnosis, Evidence, Mistake, diagnose, name_states
from mdpsolve.analysis.marking.marks import (
    CARRIED,
    MarkedSheet,
    Marks,
    acting_states,
    mark_sheet,
    missing_states,
    wrong_answers,
)
from mdpsolve.analysis.marking.mistakes import mistakes, other_rounds
from mdpsolve.analysis.marking.whole_policy import judged_as_a_whole
from mdpsolve.arrays import Ints, Numbers, mask_of
from mdpsolve.errors import InputError
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.readers.student.answers.reading import AnswerReader
from mdpsolve.readers.student.answers.sheet import (
    Quantity,
    Question,
    Sheet,
    Submission,
    TypedActions,
    TypedNumber,
)
from mdpsolve.solvers.bellman import look_ahead


class OwnWork(NamedTuple):
    """The exercise as it follows from a student's own earlier answers."""

    exercise: Exercise
    leeway: float
    source: str  # such as "an error in your U_1"


@dataclass(frozen=True, eq=False)
class Marker:
    """One question, for any number of students. With `rounds`, `policy` is the first one."""

    model: Model
    k: int | None = None
    rounds: bool = False
    policy: Policy | None = None
    order: Ints | None = None
    strictness: Strictness = Strictness()
    states: Sequence[int] | None = None  # those that are asked for, if not all
    # A class shares its exercises, and so the work of solving them and their mistaken twins.
    _exercises: dict[int | None, Exercise] = field(default_factory=dict)
    _mistakes: dict[Exercise, list[Mistake]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        """A fault in the question must not be put down to the first student."""
        if self.rounds:
            Exercise.of_round(self.model, self.policy, self.k or 1)
        else:
            Exercise.posed(self.model, self.k, self.policy, self.order)

    @cached_property
    def reader(self) -> AnswerReader:
        return AnswerReader(self.model, self.k, self.rounds)

    @cached_property
    def asked(self) -> Sequence[int]:
        return acting_states(self.model) if self.states is None else self.states

    def mark(self, submission: Submission, in_class: bool = False) -> Marks:
        asked = self.asked
        mark_all = self._mark_rounds if self.rounds else self._mark_iterations
        sheets = list(mark_all(submission.sheets))
        if submission.ambiguity and any(sheet.wrong for sheet in sheets):
            raise submission.ambiguity
        sheets = [replace(each, missing=self._missing(each, sheets, asked)) for each in sheets]
        # Someone who checks their own work may ask about a few states, but a sheet needs one.
        is_blank = submission.is_file and _is_blank(sheets, asked, self.k)
        must_be_complete = in_class or is_blank or self.states is not None
        notes = list(submission.notes)
        if any(map(self._repeats_the_policy, sheets)):
            notes.append(
                "These actions are the given policy's own, but actions are marked as the best ones "
                "for its values. If only the values are asked for, leave the actions out."
            )
        return Marks(sheets, asked, must_be_complete, notes)

    def _repeats_the_policy(self, sheet: MarkedSheet) -> bool:
        """As the output of `evaluate` does. It cannot pass: it may be a failed improvement."""
        if self.policy is None or self.rounds:
            return False
        if not any(question.quantity is Quantity.ACTION for question in sheet.wrong):
            return False
        typed = {
            (question.state, action)
            for question, answer in sheet.answers.items()
            if isinstance(answer, TypedActions)
            for action in answer.actions
        }
        model, pairs = self.model, self.policy.pairs
        pairs = pairs[~model.finished[model.pair_state[pairs]]]
        given = zip(model.pair_state[pairs].tolist(), model.action[pairs].tolist(), strict=True)
        return typed == set(given)

    def _missing(
        self, sheet: MarkedSheet, sheets: list[MarkedSheet], asked: Sequence[int]
    ) -> list[int]:
        if self.k is not None and sheet.k != self.k:
            return []
        if self.k is None and sheet.k == 0:  # U_0 is given, so it earns nothing
            return list(asked) if len(sheets) == 1 else []
        required = (Quantity.VALUE, Quantity.ACTION) if self.rounds else ()
        return missing_states(self.model, sheet.answers, asked, required)

    def _mark_iterations(self, sheets: list[Sheet]) -> Iterator[MarkedSheet]:
        previous, letter = None, self.model.notation
        for sheet in sheets:
            if sheet.k not in self._exercises:
                posed = Exercise.posed(self.model, sheet.k, self.policy, self.order)
                self._exercises[sheet.k] = posed
            exercise = self._exercises[sheet.k]
            if sheet.k == 0 and any(each.quantity is not Quantity.VALUE for each in sheet.answers):
                raise InputError(
                    f"no action produced {letter}_0, so it has no arrows or Q to check"
                )
            own = None
            if previous and sheet.k and previous.k == sheet.k - 1:
                own = _from_own_table(exercise, previous, f"{letter}_{previous.k}")
            name = "the solution" if exercise.k is None else f"{letter}_{exercise.k}"
            previous = self._mark(name, exercise.k, exercise, sheet, own)
            if exercise.k is None and exercise.policy is None:
                previous = judged_as_a_whole(previous, exercise)
            yield previous

    def _mark_rounds(self, sheets: list[Sheet]) -> Iterator[MarkedSheet]:
        model = self.model
        start = self.policy or Policy.choosing(model.first_choice())
        policy, first = start, 1  # `policy` is evaluated in round `first`
        mistaken: dict[int, Policy] = {}  # by round, a wrong policy that the student went on with
        for sheet in sheets:
            assert sheet.k is not None
            if sheet.k == 0:
                yield mark_sheet("the start", _start_key(model, start), sheet, self.strictness)
                continue
            exercise, own = Exercise.of_round(model, policy, sheet.k, first), None
            if sheet.k in mistaken:
                source = f"an error in your policy of round {sheet.k - 1}"
                own = OwnWork(replace(exercise, policy=mistaken[sheet.k]), 0, source)
            others = other_rounds(model, start, sheet.k)
            marked = self._mark(f"round {sheet.k}", sheet.k, exercise, sheet, own, others)
            yield _with_actions_from_own_values(marked, exercise, self.strictness)
            chosen = _policy_typed(marked, exercise.improved)
            if any(question.quantity is Quantity.ACTION for question in marked.wrong):
                mistaken[sheet.k + 1] = chosen
            elif not np.array_equal(chosen.pairs, exercise.improved.pairs):
                policy, first = chosen, sheet.k + 1  # the student broke a tie the other way

    def _mark(
        self,
        name: str,
        k: int | None,
        exercise: Exercise,
        sheet: Sheet,
        own: OwnWork | None,
        likeliest: Iterator[Mistake] | None = None,
    ) -> MarkedSheet:
        progress.report(f"marking {name}")
        answers = sheet.answers
        wrong = wrong_answers(exercise, answers, self.strictness)
        new, diagnoses, carried = wrong, [], []
        if wrong and own:
            lenient = self.strictness._replace(leeway=own.leeway)
            carried = [
                each for each in wrong if lenient.is_right(own.exercise, each, answers[each])
            ]
            new = sorted(set(wrong) - set(carried))
            if new:
                evidence = Evidence(answers, new, lenient)
                diagnoses = _diagnosed(own.exercise, evidence, list(mistakes(own.exercise)))
        if new and not diagnoses:
            known = [*(likeliest or ()), *self._mistakes_of(exercise)]
            diagnoses = _diagnosed(exercise, Evidence(answers, new, self.strictness), known)
        if carried and own:
            diagnoses.append(_carried(self.model, carried, own.source))
        return MarkedSheet(name, k, exercise, answers, wrong, diagnoses)

    def _mistakes_of(self, exercise: Exercise) -> list[Mistake]:
        if exercise not in self._mistakes:
            self._mistakes[exercise] = list(mistakes(exercise))
        return self._mistakes[exercise]


def _is_blank(sheets: list[MarkedSheet], asked: Sequence[int], k: int | None) -> bool:
    counted = [sheet for sheet in sheets if sheet.k != 0 or k == 0]
    return {question.state for sheet in counted for question in sheet.answers}.isdisjoint(asked)


def _diagnosed(exercise: Exercise, evidence: Evidence, known: list[Mistake]) -> list[Diagnosis]:
    return diagnose(exercise, evidence, known, maximises=exercise.policy is None)


def _carried(model: Model, questions: list[Question], source: str) -> Diagnosis:
    message = (
        f"Carried forward: the arithmetic at {name_states(model, questions)} is right, but "
        f"starts from {source}."
    )
    return Diagnosis(CARRIED, message, questions)


def _typed_values(marked: MarkedSheet, otherwise: Numbers) -> tuple[Numbers, float]:
    """The table as it was typed, and how far rounding may have moved its wrong values."""
    values, leeway = otherwise.copy(), 0.0
    wrong = set(marked.wrong)
    for question, answer in marked.answers.items():
        is_value = question.quantity is Quantity.VALUE
        if is_value and isinstance(answer, TypedNumber) and abs(answer.value) < np.inf:
            values[question.state] = marked.key.model.number(answer.value)
            if question in wrong:
                leeway = max(leeway, answer.unit / 2)
    return values, leeway


def _from_own_table(exercise: Exercise, previous: MarkedSheet, name: str) -> OwnWork:
    before, leeway = _typed_values(previous, exercise.before)
    source = "an error in" if previous.wrong else "the rounding of"
    return OwnWork(replace(exercise, given_before=before), leeway, f"{source} your {name}")


def _with_actions_from_own_values(
    marked: MarkedSheet, exercise: Exercise, strictness: Strictness
) -> MarkedSheet:
    """In a round, a wrong Q or action may follow rightly from wrong values."""
    if not any(question.quantity is Quantity.VALUE for question in marked.wrong):
        return marked
    values, leeway = _typed_values(marked, exercise.values)
    own, lenient = (
        Exercise(exercise.model, 1, given_before=values),
        strictness._replace(leeway=leeway),
    )
    carried = [
        each
        for each in sorted(set(marked.wrong) - marked.carried)
        if each.quantity is not Quantity.VALUE and lenient.is_right(own, each, marked.answers[each])
    ]
    if not carried:
        return marked
    diagnosis = _carried(exercise.model, carried, "an error in your values")
    return replace(marked, diagnoses=[*marked.diagnoses, diagnosis])


def _start_key(model: Model, start: Policy) -> Key:
    values = model.first_values()
    return FixedKey(
        model, values, look_ahead(model, values), mask_of(start.pairs, model.pair_count)
    )


def _policy_typed(marked: MarkedSheet, otherwise: Policy) -> Policy:
    model = marked.key.model
    choice = model.first_choice()
    choice[model.pair_state[otherwise.pairs]] = otherwise.pairs
    for question, pairs in marked.pairs_typed.items():
        if pairs and choice[question.state] not in pairs:
            choice[question.state] = pairs[0]
    return Policy.choosing(choice)
