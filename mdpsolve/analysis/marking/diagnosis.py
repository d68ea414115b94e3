"""Name a mistake only where recomputing under it gives the very numbers that were typed."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from mdpsolve import progress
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

    def fits(self, key: Key, question: Question) -> bool:
        return self.strictness.is_right(key, question, self.answers[question])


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
    wrong_numbers = [each for each in wrong if each.quantity is not Quantity.ACTION]
    for done, mistake in enumerate(mistakes):
        progress.report("trying the common mistakes", done)
        with suppress(MdpError):  # the mistaken problem may have no answer
            # Two misfits rule it out, so there is no need to look for a third.
            misfits = list(islice(_misfits(key.model, mistake, evidence), 2))
            if not misfits:
                throughout += _accounting(mistake, mistake.message, wrong, evidence)
                continue
            others = [each for each in wrong if each != misfits[0]]
            is_slip = len(misfits) == 1 and len(others) < len(wrong)
            if is_slip and _is_no_coincidence(mistake, others, evidence):
                slip = name_states(key.model, misfits)
                message = f"{mistake.message} Only {slip} does not fit that, and may be a slip."
                but_for_a_slip += _accounting(mistake, message, others, evidence)
            if mistake.last_step:
                fits = [each for each in wrong_numbers if evidence.fits(mistake.last_step, each)]
                if fits:
                    here_and_there.append(Diagnosis(mistake.cause, mistake.message, fits))
    here_and_there += _lesser_actions(key, evidence, maximises)
    here_and_there.sort(key=lambda diagnosis: -len(diagnosis.questions))
    whole = throughout + [each for each in here_and_there if len(each.questions) == len(wrong)]
    found = _first_of_each_cause(whole) or _patchwork(key.model, here_and_there, evidence)
    return found or _first_of_each_cause(but_for_a_slip)


def _bears_on(mistake: Mistake, question: Question) -> bool:
    if question.state in mistake.says_nothing_of:
        return False
    return question.quantity is not Quantity.ACTION or mistake.shows_in_actions


def _misfits(model: Model, mistake: Mistake, evidence: Evidence) -> Iterator[Question]:
    """The answers that speak against a mistake."""
    wrong = set(evidence.wrong)
    for question in evidence.answers:
        if _bears_on(mistake, question) and not evidence.fits(mistake.key, question):
            # A right terminal may be just its label, which stays +1 under any convention.
            is_terminal = model.grid and model.grid.terminal[question.state]
            if not is_terminal or question in wrong:
                yield question


def _accounting(
    mistake: Mistake, message: str, wrong: list[Question], evidence: Evidence
) -> Iterator[Diagnosis]:
    """A wrong action is put down to a mistake in the numbers only if it follows from them."""
    if any(_bears_on(mistake, question) for question in wrong):
        explained = [
            question
            for question in wrong
            if question.state in mistake.says_nothing_of or evidence.fits(mistake.key, question)
        ]
        yield Diagnosis(mistake.cause, message, explained)


def _is_no_coincidence(mistake: Mistake, fitting: list[Question], evidence: Evidence) -> bool:
    """Two wrong numbers that fit a mistake, or one that fits it to three digits."""
    answers = [evidence.answers[each] for each in fitting if _bears_on(mistake, each)]
    numbers = [answer for answer in answers if isinstance(answer, TypedNumber)]
    return len(numbers) > 1 or any(significant_digits(each) >= 3 for each in numbers)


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
