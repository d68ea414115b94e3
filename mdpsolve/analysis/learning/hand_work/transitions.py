"""Mark the probabilities and rewards of a model that was estimated by hand."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from mdpsolve.analysis.learning.estimation import Estimated
from mdpsolve.analysis.marking.comparing import Strictness
from mdpsolve.analysis.marking.diagnosis import Diagnosis
from mdpsolve.arrays import Number
from mdpsolve.readers.student.answers.sheet import Quantity, Question
from mdpsolve.readers.student.episodes.estimates import TypedEstimate


class MarkedEstimate(NamedTuple):
    typed: TypedEstimate
    expected: Number
    is_right: bool


def _outcome(estimated: Estimated, typed: TypedEstimate) -> int | None:
    model = estimated.model
    outcomes = model.outcomes(typed.pair)
    return next((each for each in outcomes if model.successor[each] == typed.next_state), None)


def mark_estimate(
    estimated: Estimated, typed: TypedEstimate, strictness: Strictness
) -> MarkedEstimate:
    """A transition that was never seen has a probability of 0, and a reward of 0."""
    model, outcome = estimated.model, _outcome(estimated, typed)
    by_outcome = model.rewards_by_outcome() if typed.is_reward else model.probability
    expected = model.number(0) if outcome is None else by_outcome[outcome]
    return MarkedEstimate(typed, expected, strictness.fits(typed.number, expected))


def diagnose_estimates(
    estimated: Estimated, marked: list[MarkedEstimate], strictness: Strictness
) -> Iterator[Diagnosis]:
    """A slip is named only if it gives every probability typed, or every reward."""
    model, times = estimated

    def seen(each: MarkedEstimate) -> int:
        outcome = _outcome(estimated, each.typed)
        return 0 if outcome is None else int(times[outcome])

    def visits(each: MarkedEstimate) -> int:
        pairs = model.pairs(model.pair_state[each.typed.pair])
        return int(times[model.first_outcome[pairs.start] : model.first_outcome[pairs.stop]].sum())

    probabilities = [each for each in marked if not each.typed.is_reward]
    rewards = [each for each in marked if each.typed.is_reward]
    slips: list[tuple[str, str, list[MarkedEstimate], Callable[[MarkedEstimate], Number]]] = [
        (
            "divided_by_visits",
            "The counts were divided by the state's visits. Divide by the tries of that action.",
            probabilities,
            lambda each: seen(each) / visits(each),
        ),
        (
            "divided_by_steps",
            "The counts were divided by all the steps. Divide by the tries of that action there.",
            probabilities,
            lambda each: seen(each) / times.sum(),
        ),
        (
            "not_averaged",
            "The rewards were added up, but not divided by their number.",
            rewards,
            lambda each: seen(each) * each.expected,
        ),
    ]
    for cause, message, answers, mistaken in slips:
        wrong = [each.typed.pair for each in answers if not each.is_right]
        if wrong and all(strictness.fits(each.typed.number, mistaken(each)) for each in answers):
            states = [Question(Quantity.VALUE, int(model.pair_state[pair])) for pair in wrong]
            yield Diagnosis(cause, message, states)
