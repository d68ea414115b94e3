"""Mark answers, and name a mistake only where recomputing under it gives the very numbers typed."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from mdpsolve.analysis.exercise import Exercise
from mdpsolve.analysis.marking.mistakes import Mistake, mistakes
from mdpsolve.arrays import Ints, Numbers
from mdpsolve.errors import InputError, MdpError, listing
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.readers.student.answer import Answer, Sheet


class Diagnosis(NamedTuple):
    cause: str
    message: str
    states: list[int]  # the wrong answers that it accounts for


class Marked(NamedTuple):
    exercise: Exercise
    answers: dict[int, Answer]
    wrong: list[int]
    carried: list[int]  # wrong only because the table before was
    diagnoses: list[Diagnosis]


def check(
    model: Model, sheets: list[Sheet], policy: Policy | None, order: Ints | None
) -> list[Marked]:
    marked: list[Marked] = []
    for sheet in sheets:
        exercise = Exercise.posed(model, sheet.k, policy, order)
        if sheet.k == 0 and any(answer.actions for answer in sheet.answers.values()):
            raise InputError("no action produced U_0, so it has no arrows to check")
        follows = marked and sheet.k and marked[-1].exercise.k == sheet.k - 1
        marked.append(
            _mark(exercise, dict(sorted(sheet.answers.items())), marked[-1] if follows else None)
        )
    return marked


def _is_right(exercise: Exercise, state: int, answer: Answer, leeway: float = 0) -> bool:
    if not answer.actions:
        return answer.fits(exercise.values[state], leeway)
    model = exercise.model
    return set(answer.actions) <= {
        model.action[pair] for pair in model.pairs(state) if exercise.tied[pair]
    }


def _mark(exercise: Exercise, answers: dict[int, Answer], previous: Marked | None) -> Marked:
    wrong = [state for state, answer in answers.items() if not _is_right(exercise, state, answer)]
    if not wrong:
        return Marked(exercise, answers, [], [], [])
    if previous is None:
        return Marked(exercise, answers, wrong, [], _diagnose(exercise, answers, wrong, 0))
    # Redo this iteration from the table as it was typed, whose last digits may have been rounded.
    before = exercise.before.copy()
    typed = {
        s: a for s, a in previous.answers.items() if not a.actions and abs(a.value) < float("inf")
    }
    for state, answer in typed.items():
        before[state] = exercise.model.number(answer.value)
    leeway = max((typed[state].unit / 2 for state in previous.wrong if state in typed), default=0)
    own = replace(exercise, given_before=before)
    carried = [state for state in wrong if _is_right(own, state, answers[state], leeway)]
    diagnoses = []
    if new := [state for state in wrong if state not in carried]:
        diagnoses = _diagnose(own, answers, new, leeway) or _diagnose(exercise, answers, new, 0)
    if carried:
        k = exercise.k or 0
        source = "an error in" if previous.wrong else "the rounding of"
        message = (
            f"Carried forward: the arithmetic at {_names(exercise.model, carried)} is right, but "
            f"starts from {source} your U_{k - 1}."
        )
        diagnoses.append(Diagnosis("carried_error", message, carried))
    return Marked(exercise, answers, wrong, carried, diagnoses)


def _names(model: Model, states: list[int]) -> str:
    return listing([model.states[state] for state in states[:6]], 6, len(states))


def _diagnose(
    exercise: Exercise, answers: dict[int, Answer], wrong: list[int], leeway: float
) -> list[Diagnosis]:
    grid = exercise.model.grid
    # A right terminal may be just its label, which stays +1 under any convention.
    labels = {state for state in answers if grid and grid.kind(state).terminal} - set(wrong)
    numeric = {s: answer for s, answer in answers.items() if not answer.actions and s not in labels}
    throughout: dict[str, Diagnosis] = {}
    in_places: list[Diagnosis] = []
    for mistake in mistakes(exercise) if numeric.keys() >= set(wrong) else ():
        fitting = _fitting(mistake.exercise, numeric, leeway)
        if len(fitting) == len(numeric):
            throughout.setdefault(mistake.cause, Diagnosis(mistake.cause, mistake.message, wrong))
        elif mistake.cause in ("in_place", "synchronous") or mistake.local:
            in_places += _in_one_step(exercise, mistake, numeric, wrong, leeway)
    in_places += _lesser_actions(exercise, answers, wrong, leeway)
    in_places.sort(key=lambda diagnosis: -len(diagnosis.states))
    found = list(throughout.values())
    for diagnosis in in_places:
        if len(diagnosis.states) == len(wrong) and all(
            each.cause != diagnosis.cause for each in found
        ):
            found.append(diagnosis)
    if found:
        return found
    # Several slips, one here and one there, count only if they leave nothing unexplained.
    left = set(wrong)
    for diagnosis in in_places:
        sharp = [s for s in diagnosis.states if s in left and answers[s].unit <= 0.001]
        if sharp:
            message = f"At {_names(exercise.model, sharp)}: {diagnosis.message}"
            found.append(Diagnosis(diagnosis.cause, message, sharp))
            left -= set(sharp)
    return [] if left else found


def _fitting(exercise: Exercise, answers: dict[int, Answer], leeway: float) -> list[int]:
    try:
        values: Numbers = exercise.values
    except MdpError:  # the mistaken problem may have no answer
        return []
    return [state for state, answer in answers.items() if answer.fits(values[state], leeway)]


def _in_one_step(
    exercise: Exercise,
    mistake: Mistake,
    answers: dict[int, Answer],
    wrong: list[int],
    leeway: float,
) -> Iterator[Diagnosis]:
    """The mistake made in the last step only, and perhaps in only some of the cells."""
    policy = mistake.exercise.policy_now
    step = replace(
        mistake.exercise,
        k=1,
        policy=policy and replace(policy, later=()),
        given_before=exercise.before,
    )
    if abs(exercise.before).max() < float("inf") and (
        states := _fitting(step, {s: answers[s] for s in wrong}, leeway)
    ):
        yield Diagnosis(mistake.cause, mistake.message, states)


def _lesser_actions(
    exercise: Exercise, answers: dict[int, Answer], wrong: list[int], leeway: float
) -> Iterator[Diagnosis]:
    model = exercise.model
    taken: dict[int, int] = {}
    for state in wrong:
        answer = answers[state]
        for pair in model.pairs(state):
            if answer.actions:
                fits = model.action[pair] in answer.actions
            else:
                # Among very many actions, some Q would fit a rough number by chance.
                plausible = not exercise.policy and len(model.pairs(state)) * answer.unit <= 0.5
                fits = plausible and answer.fits(exercise.q[pair], leeway)
            if fits and not exercise.tied[pair]:
                taken.setdefault(state, pair)
    if taken:
        state, pair = next(iter(taken.items()))
        best = next(each for each in model.pairs(state) if exercise.tied[each])
        message = (
            f"An action that is not the best was taken: in {model.states[state]}, "
            f"{model.action_name(pair)} "
            f"is worth {float(exercise.q[pair]):.6g}, but {model.action_name(best)} is worth "
            f"{float(exercise.q[best]):.6g}."
        )
        yield Diagnosis("not_best_action", message, list(taken))
