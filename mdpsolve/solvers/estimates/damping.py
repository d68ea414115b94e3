"""How far ahead each evaluation of a policy looks.

Its change to the values is damped, as if by a further discount. So a policy that never ends, or
that has several closed classes, moves them only so far, and needs no repair. The damping shrinks
once it holds back more than the policy's own faults do.
"""

import numpy as np

from mdpsolve.model.process import Process
from mdpsolve.solvers.estimates.estimate import UNSETTLED

# From nothing, the first evaluation looks 50 steps ahead. From a good start, it looks further.
FIRST = 0.02
FIRST_FROM_A_START = 1e-4
LEAST = 1e-14
# Relative values have no level of their own, so their system needs some damping to be solved.
LEAST_FOR_THE_AVERAGE = 1e-9
# With less of a discount than this, it stays as it is while it explains less than a share of the
# residual.
SAFE_DISCOUNT = 1e-4
HARMLESS = 0.03
# It grows again, by this, if the residual has grown by as much.
BLOWN_UP = 1_000


class Damping:
    def __init__(self, process: Process, average: bool, from_a_start: bool) -> None:
        self._one_minus_gamma = one_minus_gamma = process.one_minus_gamma
        self._reward = process.largest_reward
        self._least = LEAST_FOR_THE_AVERAGE if average else LEAST
        self._total = FIRST_FROM_A_START if from_a_start else FIRST
        self.amount = max(self._total - one_minus_gamma, 0.0)  # beyond the process's own discount
        self._residual = np.inf
        self.held_back = 0.0  # the residual that it left in the latest evaluation
        self.rising = False  # whether that one lowered no value by much

    def after_improvement(self, share_moved: float, residual: float) -> None:
        blown_up, self._residual = residual > BLOWN_UP * self._residual, residual or np.inf
        if blown_up:
            self.scale(min(BLOWN_UP, FIRST / self._total))
        elif not self._stays(residual):
            self.scale(0.3 if share_moved > UNSETTLED else 0.05 if share_moved else 1e-4)

    def _stays(self, residual: float) -> bool:
        if self._one_minus_gamma >= SAFE_DISCOUNT or not 0 < self.held_back < HARMLESS * residual:
            return False
        # Values that still rise by a reward at every step are only far from their limit. They do
        # not come from a policy that never ends, so the damping can shrink.
        return not (self.rising and self.held_back > 0.3 * self._reward)

    def scale(self, factor: float) -> None:
        self._total = max(self._total * factor, self._least)
        self.amount = max(self._total - self._one_minus_gamma, 0.0)
