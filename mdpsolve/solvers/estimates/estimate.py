"""The methods, what each aims for, and what it hands to the certificate."""

from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

from mdpsolve.arrays import EPSILON, Ints, Numbers
from mdpsolve.solvers.bellman import Advantages, Ranking

# A backup that changes a value by no more than this share of it has nothing left to say.
ROUNDING = 4 * EPSILON
# Values below this share of the largest drown in a linear solve, and are swept instead.
TINY = 1e-6
# A policy is far from settled while more than this share of the states take another pair.
UNSETTLED = 0.01
# With fewer transitions than this for each state, a sweep costs much less than an evaluation.
NARROW = 50


class Method(Enum):
    POLICY_ITERATION = "policy iteration"
    COMPONENTS = "sweeps over the components in order"
    CLOCK = "backward induction over the clock"
    WAVEFRONT = "wavefront sweeps"
    MODIFIED = "modified policy iteration"
    INTERVAL_ITERATION = "interval iteration"
    ELIMINATION = "policy iteration, proved by elimination"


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
        """Whether each value is to be brought to its own rounding."""
        return self.residual <= self.rounding


class Interval(NamedTuple):
    """Bounds that a method has proved for itself. The estimate's choice earns the lower one."""

    lower: Numbers
    upper: Numbers
    # Where the values were not brought to rounding, as ties need: a way to do that.
    refined: Callable[[], Numbers] | None = None


class Estimate(NamedTuple):
    values: Numbers
    ranking: Ranking | None = None  # their backup, if the method had to work it out anyway
    rounds: int = 1
    at_rounding: bool = True  # whether floats can bring the values no closer
    unfinished: bool = (
        False  # whether the method gave up, so that they are only a start for another
    )
    choice: Ints | None = None  # the policy whose values they are, if they are one's
    advantages: Advantages | None = None  # under those values
    interval: Interval | None = None
