"""Bound the error of approximate values u, however they were found.

With A the advantages under u, any w with w >= A + gamma P w at every pair makes u + w an upper
bound on the optimum. Any w with w >= -A + gamma P w at a policy's pairs makes u - w a lower bound
on what that policy earns. Rounding is added to A in both, so the bounds hold in floats.
"""

from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import EPSILON, Ints, Numbers, mask_of, pick
from mdpsolve.model import Model
from mdpsolve.solvers.backup import Advantages, advantages
from mdpsolve.solvers.improvement import improve
from mdpsolve.solvers.linear import ChainSystem, IllConditioned

PROMISED = 1e-6
# Added to each step, so that w meets its inequalities with more to spare than its own rounding.
MARGIN = 1e-21
MOST_ROUNDS = 20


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


def certify(
    model: Model, values: Numbers, choice: Ints, found: Advantages, accuracy: Accuracy
) -> tuple[Numbers | None, Ints]:
    """Each state's error bound if one meets the accuracy, and the most promising choice seen."""
    bound = quick_bound(model, values, choice, found, accuracy)
    if bound is None:
        bound, choice = _tight_bound(model, values, choice, found, accuracy)
    return bound if accuracy.met(values, bound) else None, choice


def quick_bound(
    model: Model, values: Numbers, choice: Ints, found: Advantages, accuracy: Accuracy
) -> Numbers | None:
    """Try for w a multiple of something that falls at every step, which needs no linear solve."""
    excess = found.gain + found.rounding
    used = choice[choice >= 0]
    shortfall = found.rounding[used] - found.gain[used]
    if model.leak > 0:
        worst = max(excess.max(initial=0), shortfall.max(initial=0)) * (1 + 8 * EPSILON)
        if accuracy.met(values, bound := np.where(model.terminal, 0, worst / model.leak)):
            return bound
    if 2 * np.count_nonzero(model.reward[used] < 0) <= len(used):
        return None
    # Where steps cost, the cost still to pay falls. The offset covers a prize at the last step.
    offset = values.max() + 20 * model.reward.max(initial=0) + np.abs(model.reward[used]).mean()
    height = np.where(model.terminal, 0, offset - values)
    rise = advantages(model.paying(np.zeros(model.pair_count)), height)
    fall = -rise.gain - rise.rounding
    if not (fall[used] > 0).all():
        return None
    over = np.flatnonzero(excess > 0)
    if not (fall[over] > 0).all():
        return None
    rate = max((excess[over] / fall[over]).max(initial=0), (shortfall / fall[used]).max(initial=0))
    rate *= 1 + 8 * EPSILON
    bound = rate * height
    return bound if (excess <= rate * fall).all() and accuracy.met(values, bound) else None


def _margin(values: Numbers, accuracy: Accuracy) -> float:
    return float(MARGIN * max(np.abs(values).max(), accuracy.scale))


def loss_bound(
    model: Model, values: Numbers, choice: Ints, found: Advantages, accuracy: Accuracy
) -> Numbers | None:
    """How much less than `values` a choice that is sure to end may earn."""
    used, chain = choice[choice >= 0], model.following(choice)
    spare = found.rounding[used] + _margin(values, accuracy)
    chain = chain.paying(found.rounding[used] - found.gain[used] + spare)
    try:
        loss = ChainSystem(chain, patient=False).solve(chain.reward)
    except IllConditioned:
        return None
    check = advantages(chain, loss)
    return np.abs(loss) if (check.gain + check.rounding <= spare).all() else None


def _tight_bound(
    model: Model, values: Numbers, choice: Ints, found: Advantages, accuracy: Accuracy
) -> tuple[Numbers | None, Ints]:
    """Solve for the least w: it is the optimum of the problem whose rewards are the advantages."""
    # A pair that falls short by more than the spread of w meets its inequality anyway.
    spread = accuracy.allowed(values).max()
    excess = found.gain + found.rounding
    pairs = np.flatnonzero((excess > -spread) | mask_of(choice, model.pair_count))
    spare = found.rounding[pairs] + _margin(values, accuracy)
    residual = model.only(pairs).paying(excess[pairs] + spare)
    start = np.where(choice < 0, -1, np.searchsorted(pairs, choice))
    try:
        best = improve(residual, start, threshold=spare / 2, most_rounds=MOST_ROUNDS, patient=False)
    except IllConditioned:
        return None, choice
    holds = (best.advantages.gain + best.advantages.rounding <= spare).all()
    if not holds or best.values.max(initial=0) - best.values.min(initial=0) > spread:
        return None, pick(pairs, best.choice, -1)
    loss = loss_bound(model, values, choice, found, accuracy)
    return None if loss is None else np.maximum(np.abs(best.values), loss), choice
