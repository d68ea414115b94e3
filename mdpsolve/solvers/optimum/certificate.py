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
from mdpsolve.solvers.bellman import Advantages, advantages, chance_of_ending
from mdpsolve.solvers.chains.linear import ChainSystem
from mdpsolve.solvers.engines.rows import Components, IllConditioned
from mdpsolve.solvers.fast import plan
from mdpsolve.solvers.optimum.accuracy import Accuracy
from mdpsolve.solvers.optimum.improvement import improve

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


class StepCosts(NamedTuple):
    least: float  # that a step costs, apart from the free ones
    least_ending: float  # the least chance that a free step ends the episode
    prize: float  # the most that a free step pays, for each unit of that chance


_step_costs: WeakKeyDictionary[Process, StepCosts | None] = WeakKeyDictionary()


def step_costs(process: Process) -> StepCosts | None:
    """For the common case that every step costs, but for a few that may end the episode."""
    if process not in _step_costs:
        _step_costs[process] = _find_step_costs(process)
    return _step_costs[process]


def _find_step_costs(process: Process) -> StepCosts | None:
    free = process.reward >= 0
    if 4 * np.count_nonzero(free) > process.pair_count:
        return None
    pairs = np.flatnonzero(free)
    ending = process.one_minus_gamma + process.discount * chance_of_ending(process, pairs)
    if not (ending > 0).all():
        return None
    least = -process.reward.max(where=~free, initial=-np.inf)
    return StepCosts(least, ending.min(initial=1), (process.reward[pairs] / ending).max(initial=0))


def quick_bound(
    process: Process, values: Numbers, residual: float, accuracy: Accuracy
) -> Numbers | None:
    """The residual times a bound on the steps to come, where the structure gives one for free."""
    residual *= ROUNDED_UP
    if process.gamma < 1:
        bound = np.where(process.terminal, 0, residual / process.one_minus_gamma)
        if accuracy.met(values, bound):
            return bound
    parts = process.memo.get(Components)
    if parts and parts.acyclic:
        bound = np.where(process.terminal, 0, residual * parts.height)
        if accuracy.met(values, bound):
            return bound
    costs = step_costs(process)
    if costs:
        # With a ceiling this high, ceiling - u falls by about the least cost or more at each step.
        ceiling = max(values.max(), 0) + 2 * costs.prize + costs.least
        least = min(costs.least, ceiling * costs.least_ending / 2)
        if residual < least / 2:
            bound = np.where(
                process.terminal, 0, residual / (least - residual) * (ceiling - values)
            )
            return bound if accuracy.met(values, bound) else None
    return None


def rough_bound(candidate: Candidate) -> Numbers | None:
    """One w for both sides, by a fast method. Each step pays a margin, so a rough w will do."""
    process, values, _, found, accuracy = candidate
    excess, used = found.value + found.rounding, candidate.used
    excess[used] = np.abs(found.value[used]) + found.rounding[used]
    margin = max(excess.max(), candidate.margin)
    spread = accuracy.allowed(values).max()
    # A pair that falls short by more than the spread of w meets its inequality anyway.
    contending = excess > -spread
    if 4 * np.count_nonzero(contending) < process.pair_count:
        pairs = np.flatnonzero(contending)
        process, excess = process.only(pairs), excess[pairs]
    residual = process.paying(excess + margin)
    method = plan.choose(residual)
    if method is plan.Method.POLICY_ITERATION:
        return None
    for _, estimate in plan.estimates(residual, method, margin / 4, residual.zeros()):
        w = estimate.values
        # With some margin to spare, w falls at each chosen step, so the choice must also end.
        if _holds(residual, w, 0.9 * margin):
            return w if w.max() <= spread and accuracy.met(values, w) else None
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
