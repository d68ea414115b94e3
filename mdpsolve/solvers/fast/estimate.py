"""What a fast method aims for, and what it hands to the certificate."""

from typing import NamedTuple

from mdpsolve.arrays import EPSILON, Numbers
from mdpsolve.solvers.bellman import Ranking

# A backup that changes a value by no more than this share of it has nothing left to say.
ROUNDING = 4 * EPSILON
# Values below this share of the largest drown in a linear solve, and are swept in place instead.
TINY = 1e-6
# A policy is far from settled while more than this share of the states take another pair.
UNSETTLED = 0.01
# With fewer transitions than this for each state, a sweep costs much less than an evaluation.
NARROW = 50


class Goal(NamedTuple):
    residual: float  # the change that a backup may still make
    rounding: float  # of the largest value
    floor: float  # the rounding of a tiny value

    @classmethod
    def of(cls, tolerance: float, largest_value: float) -> "Goal":
        rounding = max(ROUNDING * largest_value, 1e-290)
        return cls(max(tolerance / 2, rounding), rounding, TINY * rounding)

    @property
    def is_rounding(self) -> bool:
        """Each value is then to be brought to its own rounding."""
        return self.residual <= self.rounding


class Estimate(NamedTuple):
    values: Numbers
    ranking: Ranking | None  # their backup, if the method had to work it out anyway
    rounds: int
    at_rounding: bool  # whether floats can bring the values no closer
    gain: float = 0.0  # the reward per step, where the values are relative ones
