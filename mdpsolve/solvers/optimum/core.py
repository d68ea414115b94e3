"""Solve a process whose best policy is sure to end: estimate the values, then prove them."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import EPSILON, Ints, Numbers
from mdpsolve.errors import NoAnswer
from mdpsolve.model.process import Process
from mdpsolve.solvers import bellman
from mdpsolve.solvers.chains.elimination import Budget
from mdpsolve.solvers.fast import plan
from mdpsolve.solvers.fast.estimate import TINY, Estimate
from mdpsolve.solvers.fast.plan import Method
from mdpsolve.solvers.fast.tiny_values import with_tiny_values
from mdpsolve.solvers.optimum import certificate, enclosure
from mdpsolve.solvers.optimum.accuracy import Accuracy, Bound, widest
from mdpsolve.solvers.optimum.certificate import Candidate
from mdpsolve.solvers.optimum.enclosure import Enclosure, Unfinished
from mdpsolve.solvers.optimum.improvement import first_choice, improve
from mdpsolve.solvers.optimum.sure_winners import SureWinners, sure_winners
from mdpsolve.solvers.optimum.ties import STEPS_OF_ROUNDING, gross_values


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
    method = plan.choose(core)
    worth_a_look = plan.repays_a_search(core, method) and _may_dawdle(core)
    sure = sure_winners(core) if worth_a_look else None
    if sure is not None and sure.error < accuracy.aim / 100:
        return _beside(sure, accuracy)
    return _quickly(core, method, accuracy)


def nothing_to_solve(core: Process) -> Solution | None:
    if core.pair_count and core.largest_reward:
        return None
    return Solution(core.zeros(), first_choice(core, None), 0.0, "graph analysis", 0)


def _beside(sure: SureWinners, accuracy: Accuracy) -> Solution:
    rest, stricter = sure.rest, accuracy.less(sure.error)
    try:
        found = nothing_to_solve(rest) or _quickly(rest, plan.choose(rest), stricter)
    except Unproved as proved:
        values, lower, upper = map(sure.values_with, proved.interval)
        raise Unproved(values, lower - sure.error, upper + sure.error) from None
    values, choice = sure.values_with(found.values), sure.choice_with(found.choice)
    refined = found.refined
    return found._replace(
        values=values,
        choice=choice,
        bound=found.bound + sure.error,
        choice_is_first=refined is not None,
        refined=(lambda: sure.values_with(refined())) if refined else None,
    )


def _quickly(core: Process, method: Method, accuracy: Accuracy) -> Solution:
    if method is Method.POLICY_ITERATION:
        return _with_care(core, None, accuracy)
    if method is not Method.COMPONENTS and _may_dawdle(core) and plan.is_deep(core):
        return _like_a_lake(core, accuracy)
    # Only with a discount does a residual tell the error before the values are at rounding.
    tolerance = 0.5 * accuracy.aim * core.one_minus_gamma if method is Method.MODIFIED else 0.0
    guess = None
    for used, estimate in plan.estimates(core, method, tolerance):
        guess, solution = estimate.values, _proved(core, used, estimate, accuracy)
        if solution:
            return solution
    return _by_any_means(core, guess, accuracy, enclosure.attempts(core, accuracy, guess))


def _like_a_lake(core: Process, accuracy: Accuracy) -> Solution:
    """Sweeps from below if they are quick. Else linear solves, as far as plateaus allow."""
    guess = None
    if patience := plan.patience_from_below(core):
        for attempt in islice(enclosure.by_sweeps(core, accuracy, None, patience), 1):
            if isinstance(attempt, Enclosure):
                return _from_enclosure(attempt, accuracy)
            guess = attempt.lower
    roughly = enclosure.ROUGHLY * core.largest_reward
    for used, estimate in plan.estimates(core, Method.MODIFIED, roughly, guess):
        guess = estimate.values
        if not estimate.at_rounding:
            if plan.has_plateaus(core, estimate, roughly):
                break
        elif solution := _proved(core, used, estimate, accuracy, searching=False):
            return solution
    attempts = enclosure.attempts(core, accuracy, guess)
    for attempt in islice(attempts, 1):
        if isinstance(attempt, Enclosure):
            return _from_enclosure(attempt, accuracy)
        guess = attempt.lower
    return _by_any_means(core, guess, accuracy, attempts)


def _by_any_means(
    core: Process,
    guess: Numbers | None,
    accuracy: Accuracy,
    attempts: Iterator[Enclosure | Unfinished],
) -> Solution:
    """The work of the enclosure's `attempts` begins only when one is asked for."""
    try:
        return _with_care(core, guess, accuracy)
    except (Unproved, NoAnswer):
        for attempt in islice(attempts, plan.MOST_ENCLOSING_ATTEMPTS if _may_dawdle(core) else 0):
            if isinstance(attempt, Enclosure):
                return _from_enclosure(attempt, accuracy)
        raise


def _may_dawdle(core: Process) -> bool:
    """Whether nothing keeps a policy from taking astronomically long."""
    return core.undiscounted and not core.has_no_choices and not certificate.steady_steps(core)


def _from_enclosure(enclosed: Enclosure, accuracy: Accuracy) -> Solution:
    lower, upper, choice, refined = enclosed
    bound = (upper - lower) * (1 + 4 * EPSILON)
    # A value of exactly 0 should not show the tolls that the sweeps took from it.
    values = np.where((lower < 0) & (upper >= 0) & (lower > -1e-3 * accuracy.aim), 0, lower)
    return Solution(values, choice, bound, Method.WAVEFRONT.value, 1, True, refined)


def _proved(
    core: Process, method: Method, estimate: Estimate, accuracy: Accuracy, searching: bool = True
) -> Solution | None:
    """An estimate with its bound, if that is good enough and leaves no tie in doubt.

    Without `searching`, the slow kinds of proof are left out.
    """
    values, ranking = estimate.values, estimate.ranking
    ranking = ranking or bellman.rank(core, values)
    if estimate.at_rounding and method in (Method.MODIFIED, Method.POLICY_ITERATION):
        sharper = with_tiny_values(core, values, ranking)
        if sharper is not None:
            values, ranking = sharper, bellman.rank(core, sharper)
    summary, choice, given_up = ranking.summary, ranking.choice, 0.0
    largest = summary.largest + summary.residual
    # No gross value is larger than this, so with leads above its ties there is nothing to settle.
    tie = bellman.widest_tie(core, largest + STEPS_OF_ROUNDING * core.largest_reward)
    if estimate.at_rounding and summary.least_lead <= tie:
        gross = gross_values(core, values, ranking.choice)
        choice, given_up = bellman.first_tied(core, values, gross, ranking)
    residual = summary.residual + given_up + bellman.rounding_of_q(core, largest)
    bound = certificate.quick_bound(core, values, residual, accuracy)
    if not estimate.at_rounding:
        if bound is None or summary.least_lead <= 2 * widest(bound) + tie:
            return None
    elif bound is None and core.undiscounted and not certificate.steady_steps(core):
        bound = certificate.bound_by_bonus(core, values, residual, accuracy, method)
    if bound is None:
        candidate = Candidate(core, values, choice, bellman.advantages(core, values), accuracy)
        bound = certificate.quick_bound(core, values, candidate.residual, accuracy)
        if bound is None and searching:
            bound = certificate.rough_bound(candidate)
            if bound is None:
                bound = certificate.tight_bound(candidate)
    if bound is None:
        return None
    return Solution(
        values, choice, bound, method.value, estimate.rounds, True, None, summary.smallest
    )


def _with_care(core: Process, guess: Numbers | None, accuracy: Accuracy) -> Solution:
    """Exact policy iteration, and every kind of proof in turn."""
    best = improve(core, first_choice(core, guess), guess)
    magnitudes = np.abs(best.values)
    # A linear solve leaves noise in the smallest values, which would decide their ties.
    if ((magnitudes > 0) & (magnitudes < TINY * magnitudes.max())).any():
        estimate = Estimate(best.values, bellman.rank(core, best.values), best.rounds, True)
        solution = _proved(core, Method.POLICY_ITERATION, estimate, accuracy)
        if solution:
            return solution
    values, method = best.values, Method.POLICY_ITERATION.value
    candidate = Candidate(core, values, best.choice, best.advantages, accuracy)
    bound = certificate.quick_bound(core, values, candidate.residual, accuracy)
    if bound is None:
        bound = certificate.tight_bound(candidate)
    if bound is not None:
        return Solution(values, best.choice, bound, method, best.rounds)

    lower, upper = np.full(len(values), -np.inf), None
    loss = certificate.loss_bound(candidate)
    if loss is not None:
        lower = values - loss
    if not accuracy.met(values, loss) or core.has_no_choices:
        earned = enclosure.earned_by_elimination(core, best.choice)
        if earned:
            values, error = earned
            lower, upper = values - error, values + error if core.has_no_choices else None
    if upper is None:
        upper = enclosure.upper_bound(core, values, accuracy)
    if upper is None:
        upper = np.full(len(values), enclosure.ceiling(core))
    bound = np.maximum(upper - values, values - lower) + 2 * EPSILON * np.abs(values)
    bound[core.terminal] = 0
    if not accuracy.met(values, bound):
        raise Unproved(values, np.where(core.terminal, 0, lower), np.where(core.terminal, 0, upper))
    return Solution(values, best.choice, bound, method, best.rounds)
