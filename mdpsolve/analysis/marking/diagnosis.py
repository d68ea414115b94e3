"""Name a mistake only where recomputing under it gives the very numbers that were typed."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from mdpsolve import progress
from mdpsolve.analysis.marking.comparing import Key, Strictness, significant_digits
from mdpsolve.errors import MdpError, listing
from mdpsolve.model.model import Model
from mdpsolve.readers.student.answers.blanks import (
    Answer,
    Blank,
    Kind,
    TypedActions,
    TypedNumber,
)

MOST_NAMED_STATES = 6
CARRIED = "carried_error"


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
    blanks: list[Blank]  # the wrong answers that it accounts for


class Evidence(NamedTuple):
    answers: Mapping[Blank, Answer]
    wrong: list[Blank]
    strictness: Strictness

    def fits(self, key: Key, blank: Blank) -> bool:
        return self.strictness.is_right(key, blank, self.answers[blank])


def name_states(model: Model, blanks: Iterable[Blank]) -> str:
    states = list(dict.fromkeys(blank.state for blank in blanks))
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
    wrong_numbers = [each for each in wrong if each.kind is not Kind.ACTION]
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
    lesser = list(_lesser_actions(key, evidence, maximises))
    here_and_there += lesser
    if lesser and len(evidence.answers) == 1:  # by itself, an answer is likeliest to be this
        throughout.insert(0, lesser[0])
    here_and_there.sort(key=lambda diagnosis: -len(diagnosis.blanks))
    whole = throughout + [each for each in here_and_there if len(each.blanks) == len(wrong)]
    found = _first_of_each_cause(whole) or _patchwork(key.model, here_and_there, evidence)
    return found or _first_of_each_cause(but_for_a_slip)


def _bears_on(mistake: Mistake, blank: Blank) -> bool:
    if blank.state in mistake.says_nothing_of:
        return False
    return blank.kind is not Kind.ACTION or mistake.shows_in_actions


def _misfits(model: Model, mistake: Mistake, evidence: Evidence) -> Iterator[Blank]:
    """The answers that speak against a mistake."""
    wrong = set(evidence.wrong)
    for blank in evidence.answers:
        if _bears_on(mistake, blank) and not evidence.fits(mistake.key, blank):
            # A right terminal may be just its label, which stays +1 under any convention.
            is_terminal = model.grid and model.grid.terminal[blank.state]
            if not is_terminal or blank in wrong:
                yield blank


def _accounting(
    mistake: Mistake, message: str, wrong: list[Blank], evidence: Evidence
) -> Iterator[Diagnosis]:
    """A wrong action is put down to a mistake in the numbers only if it follows from them."""
    if any(_bears_on(mistake, blank) for blank in wrong):
        explained = [
            blank
            for blank in wrong
            if blank.state in mistake.says_nothing_of or evidence.fits(mistake.key, blank)
        ]
        yield Diagnosis(mistake.cause, message, explained)


def _is_no_coincidence(mistake: Mistake, fitting: list[Blank], evidence: Evidence) -> bool:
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

    def is_sharp(blank: Blank) -> bool:
        answer = evidence.answers[blank]
        return isinstance(answer, TypedActions) or answer.unit <= 0.001

    found, left = [], set(evidence.wrong)
    for diagnosis in diagnoses:
        if sharp := [each for each in diagnosis.blanks if each in left and is_sharp(each)]:
            message = f"At {name_states(model, sharp)}: {diagnosis.message}"
            found.append(Diagnosis(diagnosis.cause, message, sharp))
            left -= set(sharp)
    return [] if left else found


def _lesser_actions(key: Key, evidence: Evidence, maximises: bool) -> Iterator[Diagnosis]:
    """Wrong actions, and values that are the Q of an action other than the best."""
    model = key.model
    taken: dict[Blank, int] = {}
    for blank in evidence.wrong:
        answer, pairs = evidence.answers[blank], model.pairs(blank.state)
        if isinstance(answer, TypedActions):
            fitting = [pair for pair in pairs if model.action[pair] in answer.actions]
        # Among very many actions, some Q would fit a rough number by chance.
        elif maximises and blank.action is None and len(pairs) * answer.unit <= 0.5:
            fitting = [pair for pair in pairs if evidence.strictness.fits(answer, key.q[pair])]
        else:
            continue
        if lesser := [pair for pair in fitting if not key.tied[pair]]:
            taken[blank] = lesser[0]
    if taken:
        blank, pair = next(iter(taken.items()))
        message = (
            f"An action that is not the best was taken: in {model.states[blank.state]}, "
            f"{model.action_name(pair)} is worth {float(key.q[pair]):.6g}, and another "
            "action is better."
        )
        yield Diagnosis("not_best_action", message, list(taken))
