"""The gain and relative values of a process that has one gain for all its states.

Under a slight discount, values are nearly a constant plus the bias. So each round solves a
discounted process whose rewards are what the last round left unexplained.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import EPSILON, Numbers
from mdpsolve.model.process import Process
from mdpsolve.solvers import bellman, graph
from mdpsolve.solvers.fast.modified import modified_policy_iteration
from mdpsolve.solvers.fast.rough_evaluation import NARROW

# Each round leaves about this share of the error, times the steps that the process takes to mix.
SLIGHT_DISCOUNT = 1 - Fraction(1, 10**6)
REDUCTION = 1e-4
# What is best under this discount is seldom far from best on average.
MILD_DISCOUNT = 1 - Fraction(1, 10**4)
MOST_ROUNDS = 12


class RelativeValues(NamedTuple):
    gain: float | None  # None if the states seem to differ in it
    values: Numbers
    scale: float  # of the values, which sets their rounding
    rounds: int


def relative_values(process: Process) -> RelativeValues:
    """The process must have gamma = 1."""
    if graph.may_end(process) or _has_several_end_components(process):
        return _first_guess(process)
    discounted = process.rebuilt(Process, gamma=SLIGHT_DISCOUNT)
    values, rounds, spread = process.zeros(), 0, np.inf
    for attempt in range(MOST_ROUNDS):
        per_step = bellman.look_ahead(process, values) - values.take(process.pair_state)
        best, scale = bellman.best_of(process, per_step), float(np.abs(values).max())
        # The gain is a mean of `best` in which the states that are visited most count most.
        gain = float(best[np.argmin(np.abs(values))])
        spread, spread_before = np.abs(best - gain).max(), spread
        rounding = 4 * EPSILON * (scale + abs(gain))
        level = spread <= rounding or (spread <= 64 * rounding and spread > spread_before / 2)
        if level:
            return RelativeValues(gain, values, scale, rounds)
        if attempt > 1 and spread > 0.9 * spread_before:
            break
        unexplained = discounted.paying(per_step - gain)
        tolerance = max(REDUCTION * spread, rounding / 4)
        estimate = next(modified_policy_iteration(unexplained, tolerance, process.zeros()), None)
        if estimate is None:
            break
        values, rounds = values + estimate.values, rounds + estimate.rounds
        values -= values.max()
    return RelativeValues(None, values, scale, rounds)


def _has_several_end_components(process: Process) -> bool:
    if process.transition_count > NARROW * process.state_count:
        return False  # it is then cheaper to try, and fail
    labels = graph.end_components(process, graph.all_pairs(process)).label
    return bool(labels[labels >= 0].min() < labels.max())


def _first_guess(process: Process) -> RelativeValues:
    """Values that point to a good policy, where states may differ in their gain."""
    estimate = None
    if not process.has_no_choices:
        discounted = process.rebuilt(Process, gamma=MILD_DISCOUNT)
        tolerance = REDUCTION * process.largest_reward
        estimate = next(modified_policy_iteration(discounted, tolerance, None), None)
    values = process.zeros() if estimate is None else estimate.values
    return RelativeValues(None, values, float(np.abs(values).max()), 0)
