"""Bound the error of approximate values u, however they were found.

With A the advantages under u, any w with w >= A + gamma P w at every pair makes u + w an upper
bound on the optimum. Any w with w >= -A + gamma P w at a policy's pairs makes u - w a lower bound
on what that policy earns. Rounding is added to A in both, so the bounds hold in floats.
"""

from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import EPSILON, Ints, Numbers, pick
from mdpsolve.model.process import Process
from mdpsolve.solvers.bellman import Advantages, Backup, advantages, chance_of_ending
from mdpsolve.solvers.chains.linear import ChainSystem, IllConditioned
from mdpsolve.solvers.optimum.improvement import improve

PROMISED = 1e-6
# Added to each step, so that w meets its inequalities with more to spare than its own rounding.
MARGIN = 1e-21
MOST_ROUNDS = 20
QUICK_SWEEPS = 20


class Accuracy(NamedTuple):
    scale: float
    absolute: float | None = None

    @property
    def aim(self) -> float:
        """An error that is small enough in every state."""
        return PROMISED * self.scale if self.absolute is None else self.absolute

    def allowed(self, values: Numbers) -> Numbers:
        if self.absolute is not None:
            return np.full(len(values), self.absolute)
        allowed: Numbers = PROMISED * np.maximum(np.abs(values), self.scale)
        return allowed

    def met(self, values: Numbers, bound: Numbers | None) -> bool:
        return bound is not None and bool((bound <= self.allowed(values)).all())


class Candidate(NamedTuple):
    """Values and a choice that are claimed to be optimal."""

    model: Process
    values: Numbers
    choice: Ints
    found: Advantages
    accuracy: Accuracy
    system: ChainSystem | None = None  # the choice's, if it is already factored

    @property
    def margin(self) -> float:
        return float(MARGIN * max(np.abs(self.values).max(), self.accuracy.scale))


def certify(candidate: Candidate) -> tuple[Numbers | None, Ints]:
    """Each state's error bound if one meets the accuracy, and the most promising choice seen."""
    bound, choice = quick_bound(candidate), candidate.choice
    if bound is None:
        bound, choice = _tight_bound(candidate)
    return bound if candidate.accuracy.met(candidate.values, bound) else None, choice


def quick_bound(candidate: Candidate) -> Numbers | None:
    """Try for w a multiple of something that falls at every step, which needs no linear solve."""
    model, values, choice, found, accuracy, _ = candidate
    mostly_costs = 4 * np.count_nonzero(model.reward >= 0) <= model.pair_count
    if not (model.one_minus_gamma or mostly_costs):
        return None
    excess = found.gain + found.rounding
    used = choice[choice >= 0]
    shortfall = found.rounding[used] - found.gain[used]
    if model.one_minus_gamma > 0:
        worst = max(excess.max(initial=0), shortfall.max(initial=0)) * (1 + 8 * EPSILON)
        if accuracy.met(
            values, bound := np.where(model.terminal, 0, worst / model.one_minus_gamma)
        ):
            return bound
    # Where steps cost, K - u falls by A + cost at each, with cost = K P(ending) - R.
    if not mostly_costs:
        return None
    costless = np.flatnonzero(model.reward >= 0)
    ending = model.one_minus_gamma + model.discount * chance_of_ending(model, costless)
    if not (ending > 0).all():
        return None
    height = (
        max(values.max(), 0)
        + 2 * (model.reward[costless] / ending).max(initial=0)
        - model.reward.min()
    )
    cost = -model.reward
    cost[costless] += height * ending
    over = np.flatnonzero(excess > 0)
    rates = [
        gap / (cost[at] - found.rounding[at])
        for gap, at in ((excess[over], over), (shortfall, used))
    ]
    rate = 1.01 * np.abs(np.concatenate(rates)).max(initial=0)
    bound = np.where(model.terminal, 0, rate * (height - values))
    return bound if rate < 0.005 and accuracy.met(values, bound) else None


def loss_bound(candidate: Candidate) -> Numbers | None:
    """How much less than the values a choice that is sure to end may earn."""
    model, _, choice, found, _, system = candidate
    used = choice[choice >= 0]
    spare = found.rounding[used] + candidate.margin
    chain = model.following(choice).paying(found.rounding[used] - found.gain[used] + spare)
    try:
        loss = (system or ChainSystem(chain, patient=False)).solve(chain.reward)
    except IllConditioned:
        return None
    return np.abs(loss) if _holds(chain, loss, spare) else None


def _tight_bound(candidate: Candidate) -> tuple[Numbers | None, Ints]:
    """Solve for the least w: it is the optimum of the problem whose rewards are the advantages."""
    model, values, choice, found, accuracy, system = candidate
    # A pair that falls short by more than the spread of w meets its inequality anyway.
    spread = accuracy.allowed(values).max()
    contending = found.gain > -spread - found.rounding.max()
    contending[choice[choice >= 0]] = True
    pairs = np.flatnonzero(contending)
    spare = found.rounding[pairs] + candidate.margin
    residual = model.only(pairs).paying(found.gain[pairs] + found.rounding[pairs] + spare)
    gains = _by_sweeps(residual, spare)
    if gains is None:
        start = np.where(choice < 0, -1, np.searchsorted(pairs, choice))
        try:
            best = improve(
                residual,
                start,
                threshold=spare / 2,
                most_rounds=MOST_ROUNDS,
                patient=False,
                system=system,
            )
        except IllConditioned as error:
            return None, choice if error.choice is None else pick(pairs, error.choice, -1)
        gains = best.values
        if not _holds(residual, gains, spare) or np.ptp(np.append(gains, 0)) > spread:
            return None, pick(pairs, best.choice, -1)
    loss = loss_bound(candidate)
    if loss is None or np.ptp(np.append(gains, 0)) > spread:
        return None, choice
    return np.maximum(np.abs(gains), loss), choice


def _holds(residual: Process, w: Numbers, spare: Numbers) -> bool:
    """Whether w meets every inequality, given that each reward holds a `spare` part."""
    check = advantages(residual, w)
    return bool((check.gain + check.rounding <= spare).all())


def _by_sweeps(residual: Process, spare: Numbers) -> Numbers | None:
    """Where runs are short, a few sweeps find w sooner than linear solves do."""
    backup, w = Backup(residual), residual.zeros()
    for _ in range(2):
        for _ in range(QUICK_SWEEPS):
            w = backup.sweep(w)
        if _holds(residual, w, spare):
            return w
    return None
