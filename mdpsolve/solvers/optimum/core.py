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
from mdpsolve.solvers.fast.estimate import Estimate
from mdpsolve.solvers.fast.modified import TINY, with_tiny_values
from mdpsolve.solvers.fast.plan import Method
from mdpsolve.solvers.optimum import certificate, enclosure
from mdpsolve.solvers.optimum.accuracy import Accuracy
from mdpsolve.solvers.optimum.certificate import Candidate
from mdpsolve.solvers.optimum.enclosure import Enclosure, Unfinished
from mdpsolve.solvers.optimum.improvement import first_choice, improve
from mdpsolve.solvers.optimum.ties import STEPS_OF_ROUNDING, gross_values


class Solution(NamedTuple):
    values: Numbers
    choice: Ints
    bound: Numbers  # on the error of each value, and on what the choice may earn less
    method: str
    rounds: int
    choice_is_first: bool = False  # whether it already takes the first of the tied actions
    # Where the values were not brought to rounding, as ties need: a way to do that.
    refined: Callable[[], Numbers] | None = None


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
    no_error = np.zeros(core.state_count)
    return Solution(
        best.values, best.choice, no_error, "policy iteration in fractions", best.rounds
    )


def solve_in_floats(core: Process, accuracy: Accuracy) -> Solution:
    method = plan.choose(core)
    if method is Method.POLICY_ITERATION:
        return _with_care(core, None, accuracy)
    # The sweeps of an enclosure begin only when its first attempt is asked for.
    attempts: Iterator[Enclosure | Unfinished] = iter(())
    if _may_dawdle(core):
        attempts = enclosure.by_sweeps(core, accuracy, plan.ENCLOSING_PATIENCE)
    guess = None
    if method is Method.WAVEFRONT:
        for attempt in islice(attempts, 1):
            if isinstance(attempt, Enclosure):
                return _from_enclosure(attempt, accuracy)
            guess, method = attempt.lower, Method.MODIFIED
    # Only with a discount does a residual tell the error before the values are at rounding.
    tolerance = 0.5 * accuracy.aim * core.one_minus_gamma if method is Method.MODIFIED else 0.0
    for used, estimate in plan.estimates(core, method, tolerance, guess):
        guess, solution = estimate.values, _proved(core, used, estimate, accuracy)
        if solution:
            return solution
    try:
        return _with_care(core, guess, accuracy)
    except (Unproved, NoAnswer):
        for attempt in islice(attempts, plan.MOST_ENCLOSING_ATTEMPTS):
            if isinstance(attempt, Enclosure):
                return _from_enclosure(attempt, accuracy)
        raise


def _may_dawdle(core: Process) -> bool:
    """Whether nothing keeps a policy from taking astronomically long."""
    return core.gamma == 1 and not core.has_no_choices and not certificate.step_costs(core)


def _from_enclosure(enclosed: Enclosure, accuracy: Accuracy) -> Solution:
    lower, upper, choice, refined = enclosed
    bound = (upper - lower) * (1 + 4 * EPSILON)
    # A value of exactly 0 should not show the tolls that the sweeps took from it.
    values = np.where((lower < 0) & (upper >= 0) & (lower > -1e-3 * accuracy.aim), 0, lower)
    return Solution(values, choice, bound, Method.WAVEFRONT.value, 1, True, refined)


def _proved(
    core: Process, method: Method, estimate: Estimate, accuracy: Accuracy
) -> Solution | None:
    """An estimate with its bound, if that is good enough and leaves no tie in doubt."""
    values, largest = estimate.values, float(np.abs(estimate.values).max())
    ranking = estimate.ranking or bellman.rank(core, values)
    choice, given_up = ranking.choice, 0.0
    # No gross value is larger than this, so with leads above its ties there is nothing to settle.
    tie = bellman.widest_tie(core, largest + STEPS_OF_ROUNDING * core.largest_reward)
    if estimate.at_rounding and ranking.lead.min() <= tie:
        gross = gross_values(core, values, ranking.choice)
        choice, given_up = bellman.first_tied(core, values, gross, ranking)
    residual = np.abs(ranking.best - values).max() + given_up + bellman.rounding_of_q(core, largest)
    bound = certificate.quick_bound(core, values, residual, accuracy)
    if not estimate.at_rounding and (bound is None or ranking.lead.min() <= 2 * bound.max() + tie):
        return None
    if bound is None:
        candidate = Candidate(core, values, choice, bellman.advantages(core, values), accuracy)
        bound = certificate.quick_bound(core, values, candidate.residual, accuracy)
        if bound is None:
            bound = certificate.rough_bound(candidate)
        if bound is None:
            bound = certificate.tight_bound(candidate)
    if bound is None:
        return None
    return Solution(values, choice, bound, method.value, estimate.rounds, choice_is_first=True)


def _with_care(core: Process, guess: Numbers | None, accuracy: Accuracy) -> Solution:
    """Exact policy iteration, and every kind of proof in turn."""
    best = improve(core, first_choice(core, guess), guess)
    magnitudes = np.abs(best.values)
    # A linear solve leaves noise in the smallest values, which would decide their ties.
    if ((magnitudes > 0) & (magnitudes < TINY * magnitudes.max())).any():
        estimate = with_tiny_values(core, best.values, bellman.rank(core, best.values), best.rounds)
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
