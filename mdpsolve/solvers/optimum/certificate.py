"""Bound the error of approximate values u, however they were found.

With A the advantages under u, any w with w >= A + gamma P w at every pair makes u + w an upper
bound on the optimum. Any w with w >= -A + gamma P w at a policy's pairs makes u - w a lower bound
on what that policy earns. Rounding is added to A in both, so the bounds hold in floats.

Each function here finds such a w, or gives None. The later ones cost more, and fail less often.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import Ints, Numbers
from mdpsolve.model.process import Process
from mdpsolve.solvers import graph
from mdpsolve.solvers.bellman import Advantages, advantages, rank, rounding_of_q
from mdpsolve.solvers.chains.library import IllConditioned
from mdpsolve.solvers.chains.linear import LinearSystem
from mdpsolve.solvers.engine.choice import is_classroom
from mdpsolve.solvers.estimates.by_the_clock import by_the_clock, time_left
from mdpsolve.solvers.estimates.estimate import Estimate
from mdpsolve.solvers.graphs.components import small_components
from mdpsolve.solvers.optimum.accuracy import Accuracy, Bound, widest
from mdpsolve.solvers.optimum.improvement import improve
from mdpsolve.solvers.steady_steps import steady_steps

# Added to each step, so that w meets its inequalities with more to spare than its own rounding.
MARGIN = 1e-21
MOST_ROUNDS = 20
# The few operations that turn a residual into a bound round by less than this.
ROUNDED_UP = 1 + 1e-9


class Candidate(NamedTuple):
    """Values and a choice that are claimed to be optimal."""

    process: Process
    values: Numbers
    choice: Ints
    found: Advantages
    accuracy: Accuracy

    @property
    def used(self) -> Ints:
        return self.choice[self.choice >= 0]

    @property
    def residual(self) -> float:
        """The most that any pair gains, or that a chosen one loses."""
        value, rounding = self.found
        gained = (value + rounding).max(initial=0)
        return float(max(gained, (rounding[self.used] - value[self.used]).max(initial=0)))

    @property
    def margin(self) -> float:
        return float(MARGIN * max(np.abs(self.values).max(), self.accuracy.scale))


def quick_bound(
    process: Process, values: Numbers, residual: float, accuracy: Accuracy
) -> Bound | None:
    """The residual times a bound on the steps to come, where the structure gives one for free."""
    residual *= ROUNDED_UP
    for find in (_by_the_discount, _by_the_longest_path, _by_steady_steps):
        bound = find(process, values, residual)
        if bound is not None and (bound := _accepted(process, values, bound, accuracy)) is not None:
            return bound
    return None


def _by_the_discount(process: Process, values: Numbers, residual: float) -> Bound | None:
    """The constant w = residual / (1 - gamma) has w = residual + gamma w."""
    return None if process.undiscounted else residual / process.one_minus_gamma


def _by_the_longest_path(process: Process, values: Numbers, residual: float) -> Bound | None:
    """With no cycles, each step lowers the height by 1 or more, so w = residual * height will do.

    The time that a clock has left falls by more than a half, so twice that serves as a height.
    """
    if (left := time_left(process)) is not None:
        return np.multiply(2 * residual, left, dtype=float)
    parts = None if is_classroom(process) or process.in_steps else small_components(process)
    return residual * parts.height.astype(float) if parts and parts.acyclic else None


def _by_steady_steps(process: Process, values: Numbers, residual: float) -> Bound | None:
    """Where every step costs, or every step pays, what is left to pay or earn counts the steps.

    Let L be that amount plus a margin M, and 0 once the episode has ended. A step that pays r in
    that direction, and ends with the chance e, has

        L - P L >= r + M e - residual.

    A steady step has r >= least. An exception has r >= -exception * e, and M >= 2 * exception, so
    its r + M e is at least M e / 2. With `least` the smaller of those two,
    w = residual * L / (least - residual) therefore has w >= residual + P w.
    """
    steps = steady_steps(process)
    if steps is None:
        return None
    left = steps.sign * values
    margin = max(-left.min(), 0) + 2 * steps.exception + steps.least
    least = min(steps.least, margin * steps.least_ending / 2)
    return residual / (least - residual) * (margin + left) if residual < least / 2 else None


def _accepted(process: Process, values: Numbers, bound: Bound, accuracy: Accuracy) -> Bound | None:
    if widest(bound) <= accuracy.aim:
        return widest(bound)
    bound = np.where(process.terminal, 0, bound)
    return bound if accuracy.met(values, bound) else None


def bound_by_bonus(
    process: Process,
    values: Numbers,
    residual: float,
    accuracy: Accuracy,
    solve: Callable[[Process, float], Iterable[Estimate]],
) -> Bound | None:
    """w is what a small bonus for each step adds to the optimum, which `solve` estimates.

    Say that every pair's advantage under u + w is below -bonus / 2. Then u + w is an upper bound,
    and a policy that went on for ever would lose without limit. Half the bonus is three times the
    residual, so w >= 2 residual + P w at the chosen pairs, and u - w is a lower bound too.
    """
    bonus = 6 * residual
    generous = process.rebuilt(Process, reward=process.reward + bonus)
    for estimate in solve(generous, bonus / 4):
        summary = (estimate.ranking or rank(generous, estimate.values)).summary
        rounding = rounding_of_q(process, summary.largest + summary.residual + bonus)
        if summary.greatest_change + rounding <= bonus / 2:
            return _accepted(
                process, values, np.abs(estimate.values - values) * ROUNDED_UP, accuracy
            )
    return None


def bound_by_the_clock(candidate: Candidate) -> Numbers | None:
    """One more pass backward finds a w that meets both kinds of inequality."""
    process, values, _, (value, rounding), accuracy = candidate
    excess = value.copy()
    excess[candidate.used] = np.abs(excess[candidate.used])
    spare = rounding + candidate.margin
    residual = process.paying(excess + rounding + spare)
    w = next(by_the_clock(residual, None, 0.0, 0)).values
    return w if _holds(residual, w, spare) and accuracy.met(values, w) else None


def tight_bound(candidate: Candidate) -> Numbers | None:
    """The least w: it is the optimum of the process whose rewards are the advantages."""
    process, values, choice, found, accuracy = candidate
    # A pair that falls short by more than w can vary meets its inequality anyway.
    spread = accuracy.allowed(values).max()
    contending = found.value + found.rounding > -spread
    contending[candidate.used] = True
    pairs = np.flatnonzero(contending)
    spare = found.rounding[pairs] + candidate.margin
    residual = process.only(pairs).paying(found.value[pairs] + found.rounding[pairs] + spare)
    loss = loss_bound(candidate)
    if loss is None:
        return None
    start = np.where(choice < 0, -1, np.searchsorted(pairs, choice))
    try:
        best = improve(residual, start, threshold=spare / 2, most_rounds=MOST_ROUNDS, patient=False)
    except IllConditioned:
        return None
    if (
        best.endless is not None
        or not _holds(residual, best.values, spare)
        or np.ptp(np.append(best.values, 0)) > spread
    ):
        return None
    bound = np.maximum(np.abs(best.values), loss)
    return bound if accuracy.met(values, bound) else None


def loss_bound(candidate: Candidate) -> Numbers | None:
    """How much less than the values the choice may earn."""
    process, _, choice, found, _ = candidate
    used = candidate.used
    spare = found.rounding[used] + candidate.margin
    chain = process.following(choice).paying(found.rounding[used] - found.value[used] + spare)
    if process.gamma == 1 and graph.trapped(chain).any():
        return None
    try:
        loss = LinearSystem(chain, patient=False, hint=candidate.values).solve(chain.reward)
    except IllConditioned:
        return None
    return np.abs(loss) if _holds(chain, loss, spare) else None


def _holds(residual: Process, w: Numbers, spare: Numbers | float) -> bool:
    """Whether w meets every inequality, given that each reward holds a `spare` part."""
    value, rounding = advantages(residual, w)
    return bool((value + rounding <= spare).all())
