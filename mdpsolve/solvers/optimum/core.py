"""Solve a process whose best policy is sure to end: estimate the values, then prove them."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import EPSILON, Ints, Numbers
from mdpsolve.errors import NoAnswer
from mdpsolve.model.process import Process
from mdpsolve.solvers import bellman, plan
from mdpsolve.solvers.chains.elimination import Budget
from mdpsolve.solvers.engine.choice import is_classroom
from mdpsolve.solvers.estimates.estimate import Estimate, Method
from mdpsolve.solvers.estimates.tiny_values import with_tiny_values
from mdpsolve.solvers.graphs.components import WIDE, small_components
from mdpsolve.solvers.optimum import certificate, methods
from mdpsolve.solvers.optimum.accuracy import Accuracy, Bound, widest
from mdpsolve.solvers.optimum.certificate import Candidate
from mdpsolve.solvers.optimum.improvement import first_choice, improve
from mdpsolve.solvers.optimum.prob1 import Prob1, prob1
from mdpsolve.solvers.optimum.ties import STEPS_OF_ROUNDING, gross_values
from mdpsolve.solvers.plan import Attempt
from mdpsolve.solvers.steady_steps import steady_steps


class Solution(NamedTuple):
    values: Numbers
    choice: Ints
    bound: Bound  # on the error of each value, and on what the choice may earn less
    method: str
    rounds: int
    choice_is_first: bool = False  # whether it already takes the first of the tied actions
    # Where the values were not brought to rounding, as ties need: a way to do that.
    refined: Callable[[], Numbers] | None = None
    smallest: float = 0.0  # no value but 0 is smaller in size


class Unproved(Exception):
    """The promised accuracy could not be proved. This much could."""

    def __init__(self, values: Numbers, lower: Numbers, upper: Numbers) -> None:
        self.interval = values, lower, upper


def solve_exactly(core: Process, budget: Budget | None) -> Solution:
    floats = core.as_floats()
    choice = first_choice(floats, None)
    with suppress(NoAnswer):
        choice = improve(floats, choice).choice
    best = improve(core, choice, budget=budget)
    return Solution(best.values, best.choice, 0.0, "policy iteration in fractions", best.rounds)


def solve_in_floats(core: Process, accuracy: Accuracy) -> Solution:
    winners = prob1(core) if _repays_prob1(core) else None
    if winners is not None and winners.error < accuracy.aim / 100:
        return _beside(winners, accuracy)
    return first_proved(core, plan.attempts_for(core), accuracy)


def _repays_prob1(core: Process) -> bool:
    """Whether the search for the Prob1 states is cheap beside the solve that it may save."""
    if (
        is_classroom(core)
        or core.size > WIDE * core.state_count
        or not plan.may_be_nearly_improper(core)
    ):
        return False
    parts = small_components(core)
    return not (parts and parts.are_single_states)


def nothing_to_solve(core: Process) -> Solution | None:
    if core.pair_count and core.largest_reward:
        return None
    return Solution(core.zeros(), first_choice(core, None), 0.0, "graph analysis", 0)


def _beside(winners: Prob1, accuracy: Accuracy) -> Solution:
    rest, stricter = winners.rest, accuracy.less(winners.error)
    try:
        found = nothing_to_solve(rest) or first_proved(rest, plan.attempts_for(rest), stricter)
    except Unproved as proved:
        values, lower, upper = map(winners.values_with, proved.interval)
        raise Unproved(values, lower - winners.error, upper + winners.error) from None
    values, choice = winners.values_with(found.values), winners.choice_with(found.choice)
    refined = found.refined
    return found._replace(
        values=values,
        choice=choice,
        bound=found.bound + winners.error,
        choice_is_first=refined is not None,
        refined=(lambda: winners.values_with(refined())) if refined else None,
    )


def first_proved(core: Process, attempts: list[Attempt], accuracy: Accuracy) -> Solution:
    """Run the attempts in order, each from the estimate of the one before, until one is proved."""
    latest: Estimate | None = None
    failure: Exception = NoAnswer("no method could find the values accurately enough")
    for attempt in attempts:
        try:
            for latest in methods.estimates(core, attempt, accuracy, latest):  # noqa: B020
                if not latest.unfinished and (solution := _proved(core, attempt, latest, accuracy)):
                    return solution
        except (NoAnswer, Unproved) as error:
            failure = error
    raise failure


def _proved(
    core: Process, attempt: Attempt, estimate: Estimate, accuracy: Accuracy
) -> Solution | None:
    """An estimate with its bound, if that is good enough and leaves no tie in doubt."""
    values, choice, name = estimate.values, estimate.choice, attempt.method.value
    if estimate.interval and choice is not None:
        lower, upper, refined = estimate.interval
        bound = np.maximum(upper - values, values - lower) + 2 * EPSILON * np.abs(values)
        if not accuracy.met(values, bound):
            raise Unproved(values, lower, upper)
        return Solution(values, choice, bound, name, estimate.rounds, refined is not None, refined)
    if estimate.advantages and choice is not None:
        proved = _by_advantages(
            Candidate(core, values, choice, estimate.advantages, accuracy), attempt
        )
        return None if proved is None else Solution(values, choice, proved, name, estimate.rounds)
    return _proved_by_a_backup(core, attempt, estimate, accuracy)


def _proved_by_a_backup(
    core: Process, attempt: Attempt, estimate: Estimate, accuracy: Accuracy
) -> Solution | None:
    values, ranking = estimate.values, estimate.ranking or bellman.rank(core, estimate.values)
    if estimate.at_rounding and attempt.method in (Method.MODIFIED, Method.POLICY_ITERATION):
        sharper = with_tiny_values(core, values, ranking)
        if sharper is not None:
            values, ranking = sharper, bellman.rank(core, sharper)
    summary, choice, given_up = ranking.summary, ranking.choice, 0.0
    largest = summary.largest + summary.residual
    # No gross value is larger than this, so wider action gaps leave no tie to settle.
    tie = bellman.slack_of(core, largest + STEPS_OF_ROUNDING * core.largest_reward).widest
    if estimate.at_rounding and summary.least_gap <= tie:
        gross = gross_values(core, values, ranking.choice)
        choice, given_up = bellman.first_tied(core, values, gross, ranking)
    residual = summary.residual + given_up + bellman.rounding_of_q(core, largest)
    bound = certificate.quick_bound(core, values, residual, accuracy)
    if not estimate.at_rounding:
        if bound is None or summary.least_gap <= 2 * widest(bound) + tie:
            return None
    elif bound is None and attempt.method is not Method.CLOCK and _may_need_a_bonus(core):
        solve = partial(methods.estimates_near, attempt, values)
        bound = certificate.bound_by_bonus(core, values, residual, accuracy, solve)
    if bound is None:
        bound = _by_advantages(
            Candidate(core, values, choice, bellman.advantages(core, values), accuracy), attempt
        )
    if bound is None:
        return None
    return Solution(
        values, choice, bound, attempt.method.value, estimate.rounds, True, None, summary.smallest
    )


def _may_need_a_bonus(core: Process) -> bool:
    return core.undiscounted and not (steady_steps(core) or is_classroom(core))


def _by_advantages(candidate: Candidate, attempt: Attempt) -> Bound | None:
    """Advantages have far less rounding than a backup has, but take longer to work out."""
    process, values, _, _, accuracy = candidate
    bound = certificate.quick_bound(process, values, candidate.residual, accuracy)
    if bound is None and attempt.method is Method.CLOCK:
        bound = certificate.bound_by_the_clock(candidate)
    return certificate.tight_bound(candidate) if bound is None and not attempt.brief else bound
