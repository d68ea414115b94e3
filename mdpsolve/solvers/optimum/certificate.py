"""Bound the error of approximate values u, however they were found.

With A the advantages under u, any w with w >= A + gamma P w at every pair makes u + w an upper
bound on the optimum. Any w with w >= -A + gamma P w at a policy's pairs makes u - w a lower bound
on what that policy earns. Rounding is added to A in both, so the bounds hold in floats.

Each function here finds such a w, or gives None. The later ones cost more, and fail less often.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from mdpsolve.arrays import Ints, Numbers
from mdpsolve.model.process import Process
from mdpsolve.solvers import graph
from mdpsolve.solvers.bellman import Advantages, advantages, rank, rounding_of_q
from mdpsolve.solvers.chains.linear import ChainSystem
from mdpsolve.solvers.engines.rows import Components, IllConditioned, SteadySteps
from mdpsolve.solvers.engines.selection import engine_for
from mdpsolve.solvers.fast import plan
from mdpsolve.solvers.optimum.accuracy import Accuracy, Bound
from mdpsolve.solvers.optimum.improvement import improve

# Added to each step, so that w meets its inequalities with more to spare than its own rounding.
MARGIN = 1e-21
MOST_ROUNDS = 20
# From values at rounding, a bonus that needs more rounds than this has found a way to dawdle.
MOST_BONUS_ROUNDS = 6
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


_steady_steps: WeakKeyDictionary[Process, SteadySteps | None] = WeakKeyDictionary()


def steady_steps(process: Process) -> SteadySteps | None:
    """For the common cases that every step costs or that every step pays."""
    if process not in _steady_steps:
        found = None
        for sign in (-1, 1):
            steps = engine_for(process).steady_steps(process, sign)
            if steps.least_ending > 0 and steps.least < np.inf:
                found = steps
                break
        _steady_steps[process] = found
    return _steady_steps[process]


def every_step_costs(process: Process) -> bool:
    steps = steady_steps(process)
    return steps is not None and steps.sign < 0


def quick_bound(
    process: Process, values: Numbers, residual: float, accuracy: Accuracy
) -> Bound | None:
    """The residual times a bound on the steps to come, where the structure gives one for free."""
    residual *= ROUNDED_UP
    bound: Bound | None = None
    if not process.undiscounted:
        bound = _accepted(process, values, residual / process.one_minus_gamma, accuracy)
    parts = process.memo.get(Components)
    if bound is None and parts and parts.acyclic:
        bound = residual * int(parts.height.max())
        if bound > accuracy.aim:
            bound = _accepted(process, values, residual * parts.height, accuracy)
    steps = steady_steps(process) if bound is None else None
    if steps:
        # From this far out, what is left to pay or earn falls by about the least or more each step.
        left = steps.sign * values
        margin = max(-left.min(), 0) + 2 * steps.exception + steps.least
        least = min(steps.least, margin * steps.least_ending / 2)
        if residual < least / 2:
            share = residual / (least - residual)
            bound = share * (margin + left.max())
            if bound > accuracy.aim:
                bound = _accepted(process, values, share * (margin + left), accuracy)
    return bound


def _accepted(process: Process, values: Numbers, bound: Bound, accuracy: Accuracy) -> Bound | None:
    if isinstance(bound, float) and bound <= accuracy.aim:
        return bound
    bound = np.where(process.terminal, 0, bound)
    return bound if accuracy.met(values, bound) else None


def bound_by_bonus(
    process: Process, values: Numbers, residual: float, accuracy: Accuracy, method: plan.Method
) -> Bound | None:
    """w is what a small bonus for each step adds to the optimum, which the `method` finds.

    Under u + w every pair falls short by half the bonus, which is more than twice the residual. So
    under u - w every chosen pair gains.
    """
    above = _above(process, values, 6 * residual, method, MOST_BONUS_ROUNDS)
    if above is None:
        return None
    return _accepted(process, values, np.abs(above - values) * ROUNDED_UP, accuracy)


def rough_bound(candidate: Candidate) -> Bound | None:
    """The same on the process whose rewards are the advantages, which has far less rounding."""
    process, values, _, found, accuracy = candidate
    excess, used = found.value + found.rounding, candidate.used
    excess[used] = np.abs(found.value[used]) + found.rounding[used]
    margin = max(excess.max(), candidate.margin)
    spread = accuracy.allowed(values).max()
    # A pair that falls short by more than the spread of w meets its inequality anyway.
    pairs = np.flatnonzero(excess > -spread)
    contenders = process.only(pairs).paying(excess[pairs])
    w = _above(contenders, process.zeros(), margin, plan.choose(contenders), MOST_ROUNDS)
    if w is None or w.max() > spread:
        return None
    return _accepted(process, values, w, accuracy)


def _above(
    process: Process, start: Numbers, bonus: float, method: plan.Method, most_rounds: int
) -> Numbers | None:
    """Values under which every pair's advantage is below -bonus / 2. They are an upper bound.

    A policy that went on for ever would lose without limit, so that is ruled out too.
    """
    if method is plan.Method.POLICY_ITERATION:
        return None
    generous = process.rebuilt(Process, reward=process.reward + bonus)
    for _, estimate in plan.estimates(generous, method, bonus / 4, start, most_rounds):
        summary = (estimate.ranking or rank(generous, estimate.values)).summary
        rounding = rounding_of_q(process, summary.largest + summary.residual + bonus)
        if summary.greatest_change + rounding <= bonus / 2:
            return estimate.values
    return None


def tight_bound(candidate: Candidate) -> Numbers | None:
    """The least w: it is the optimum of the process whose rewards are the advantages."""
    process, values, choice, found, accuracy = candidate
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
    if not _holds(residual, best.values, spare) or np.ptp(np.append(best.values, 0)) > spread:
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
        loss = ChainSystem(chain, patient=False).solve(chain.reward)
    except IllConditioned:
        return None
    return np.abs(loss) if _holds(chain, loss, spare) else None


def _holds(residual: Process, w: Numbers, spare: Numbers | float) -> bool:
    """Whether w meets every inequality, given that each reward holds a `spare` part."""
    value, rounding = advantages(residual, w)
    return bool((value + rounding <= spare).all())
