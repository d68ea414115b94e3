"""Name a mistake only where recomputing under it gives the very numbers that were typed."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from mdpsolve.analysis.marking.comparing import Key, Strictness, best_pairs_of, significant_digits
from mdpsolve.errors import MdpError, listing
from mdpsolve.model.model import Model
from mdpsolve.readers.student.answers.sheet import (
    Answer,
    Quantity,
    Question,
    TypedActions,
    TypedNumber,
)

MOST_NAMED_STATES = 6


class Mistake(NamedTuple):
    cause: str
    message: str
    key: Key  # what someone gets who makes it throughout
    # What they get who make it in the last step alone, where it can be made in just some sums.
    last_step: Key | None = None
    says_nothing_of: frozenset[int] = frozenset()  # states
    shows_in_actions: bool = False  # whether wrong actions alone are evidence for it


class Diagnosis(NamedTuple):
    cause: str
    message: str
    questions: list[Question]  # the wrong answers that it accounts for


class Evidence(NamedTuple):
    answers: Mapping[Question, Answer]
    wrong: list[Question]
    strictness: Strictness


def name_states(model: Model, questions: Iterable[Question]) -> str:
    states = list(dict.fromkeys(question.state for question in questions))
    names = [model.states[state] for state in states[:MOST_NAMED_STATES]]
    return listing(names, MOST_NAMED_STATES, len(states))


def diagnose(
    key: Key, evidence: Evidence, mistakes: Iterable[Mistake], maximises: bool = False
) -> list[Diagnosis]:
    """The likeliest first. `maximises` says that each value is the best of its state's Q."""
    throughout: list[Diagnosis] = []
    but_for_a_slip: list[Diagnosis] = []
    here_and_there: list[Diagnosis] = []
    wrong = evidence.wrong
    for mistake in mistakes:
        telling = _telling(key.model, evidence, mistake)
        fitting = set(_fitting(mistake.key, telling, evidence))
        misfits = [question for question in telling if question not in fitting]
        explained = [question for question in wrong if question not in misfits]
        shown = [question for question in explained if question in fitting]
        if shown and not misfits:
            covered = [each for each in explained if _covers(mistake, each, evidence)]
            throughout.append(Diagnosis(mistake.cause, mistake.message, covered))
            continue
        if len(misfits) == 1 and misfits[0] in wrong and _is_no_coincidence(shown, evidence):
            slip = name_states(key.model, misfits)
            message = f"{mistake.message} Only {slip} does not fit that, and may be a slip."
            covered = [each for each in explained if _covers(mistake, each, evidence)]
            but_for_a_slip.append(Diagnosis(mistake.cause, message, covered))
        wrong_numbers = [each for each in wrong if each.quantity is not Quantity.ACTION]
        if mistake.last_step and (fits := _fitting(mistake.last_step, wrong_numbers, evidence)):
            here_and_there.append(Diagnosis(mistake.cause, mistake.message, fits))
    here_and_there += _lesser_actions(key, evidence, maximises)
    here_and_there.sort(key=lambda diagnosis: -len(diagnosis.questions))
    whole = throughout + [each for each in here_and_there if len(each.questions) == len(wrong)]
    found = _first_of_each_cause(whole) or _patchwork(key.model, here_and_there, evidence)
    return found or _first_of_each_cause(but_for_a_slip)


def _telling(model: Model, evidence: Evidence, mistake: Mistake) -> list[Question]:
    """The answers that must fit a mistake, if it was made."""
    wrong = set(evidence.wrong)
    return [
        question
        for question in evidence.answers
        if question.state not in mistake.says_nothing_of
        and (question.quantity is not Quantity.ACTION or mistake.shows_in_actions)
        # A right terminal may be just its label, which stays +1 under any convention.
        and (question in wrong or not (model.grid and model.grid.terminal[question.state]))
    ]


def _covers(mistake: Mistake, question: Question, evidence: Evidence) -> bool:
    """A wrong action is put down to a mistake in the numbers if it follows from them."""
    if question.quantity is not Quantity.ACTION or question.state in mistake.says_nothing_of:
        return True
    return bool(_fitting(mistake.key, [question], evidence))


def _fitting(key: Key, questions: list[Question], evidence: Evidence) -> list[Question]:
    try:
        return [
            question
            for question in questions
            if evidence.strictness.is_right(key, question, evidence.answers[question])
        ]
    except MdpError:  # the mistaken problem may have no answer
        return []


def _is_no_coincidence(questions: list[Question], evidence: Evidence) -> bool:
    """Two wrong numbers that fit a mistake, or one that fits it to three digits."""
    answers = [evidence.answers[question] for question in questions]
    numbers = [answer for answer in answers if isinstance(answer, TypedNumber)]
    return len(numbers) > 1 or any(
        significant_digits(each) >= 3 and each.value != round(each.value) for each in numbers
    )


def _first_of_each_cause(diagnoses: list[Diagnosis]) -> list[Diagnosis]:
    by_cause: dict[str, Diagnosis] = {}
    for diagnosis in diagnoses:
        by_cause.setdefault(diagnosis.cause, diagnosis)
    return list(by_cause.values())


def _patchwork(model: Model, diagnoses: list[Diagnosis], evidence: Evidence) -> list[Diagnosis]:
    """Several mistakes, one here and one there, count only if they leave nothing unexplained."""

    def is_sharp(question: Question) -> bool:
        answer = evidence.answers[question]
        return isinstance(answer, TypedActions) or answer.unit <= 0.001

    found, left = [], set(evidence.wrong)
    for diagnosis in diagnoses:
        if sharp := [each for each in diagnosis.questions if each in left and is_sharp(each)]:
            message = f"At {name_states(model, sharp)}: {diagnosis.message}"
            found.append(Diagnosis(diagnosis.cause, message, sharp))
            left -= set(sharp)
    return [] if left else found


def _lesser_actions(key: Key, evidence: Evidence, maximises: bool) -> Iterator[Diagnosis]:
    """Wrong actions, and values that are the Q of an action other than the best."""
    model = key.model
    taken: dict[Question, int] = {}
    for question in evidence.wrong:
        answer, pairs = evidence.answers[question], model.pairs(question.state)
        if isinstance(answer, TypedActions):
            fitting = [pair for pair in pairs if model.action[pair] in answer.actions]
        # Among very many actions, some Q would fit a rough number by chance.
        elif maximises and question.action is None and len(pairs) * answer.unit <= 0.5:
            fitting = [pair for pair in pairs if evidence.strictness.fits(answer, key.q[pair])]
        else:
            continue
        if lesser := [pair for pair in fitting if not key.tied[pair]]:
            taken[question] = lesser[0]
    if taken:
        question, pair = next(iter(taken.items()))
        best = best_pairs_of(key, question.state)[0]
        message = (
            f"An action that is not the best was taken: in {model.states[question.state]}, "
            f"{model.action_name(pair)} is worth {float(key.q[pair]):.6g}, but "
            f"{model.action_name(best)} is worth {float(key.q[best]):.6g}."
        )
        yield Diagnosis("not_best_action", message, list(taken))
