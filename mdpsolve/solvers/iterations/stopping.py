"""When a run stops, and which of its iterates it keeps."""

from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import Number
from mdpsolve.errors import InputError, keyword
from mdpsolve.model.process import Process
from mdpsolve.results import Iterate, Stop

DEFAULT_TOLERANCE = 1e-10
# A run that will not stop is given up after seconds' worth of transitions, within these counts.
SWEPT_TRANSITIONS = 2_000_000_000
FEWEST_SWEEPS = 5_000
MOST_SWEEPS = 100_000
# A rule that the caller chose gets this many times as long.
PATIENCE = 10
# Few episodes are longer than this, whatever gamma is.
UNDISCOUNTED_STEPS = 100


@dataclass(frozen=True)
class StopRule:
    """One of three ways to stop. With none, the tolerance is the default."""

    tol: Number | None = None
    epsilon: Number | None = None
    iterations: int | None = None

    def __post_init__(self) -> None:
        if [self.tol, self.epsilon, self.iterations].count(None) < 2:
            raise InputError(
                f"{keyword('tol')}, {keyword('epsilon')} and {keyword('iterations')} are three "
                "ways to stop: give only one"
            )
        for name, value in {"tol": self.tol, "epsilon": self.epsilon}.items():
            if value is not None and not value > 0:
                raise InputError(f"{keyword(name)} must be above 0")
        if self.iterations is not None:
            require_count(self.iterations, "iterations", least=0)

    @property
    def given(self) -> bool:
        return self != StopRule()

    @property
    def reason(self) -> Stop:
        if self.iterations is not None:
            return Stop.COUNT
        return Stop.TOLERANCE if self.epsilon is None else Stop.EPSILON

    def threshold(self, process: Process) -> Number:
        """What the largest change is compared with."""
        if self.epsilon is None:
            threshold = DEFAULT_TOLERANCE if self.tol is None else self.tol
        elif process.gamma == 1:
            raise InputError(
                f"{keyword('epsilon')} stops at a change of epsilon*(1 - gamma)/gamma, which is 0 "
                "for gamma = 1",
                f"use {keyword('tol')}, or no stop rule: the final utilities are then within 1e-6",
            )
        elif process.gamma == 0:
            threshold = np.inf
        else:
            threshold = self.epsilon * (1 - process.gamma) / process.gamma
        return threshold if process.exact else float(threshold)

    def is_met(self, k: int, delta: Number, threshold: Number) -> bool:
        if self.iterations is not None:
            return k == self.iterations
        if self.epsilon is not None:
            return bool(delta <= threshold)
        return bool(delta < threshold)

    def expected_sweeps(self, process: Process) -> float:
        """A guess. The change shrinks by gamma at each sweep, and by 1e-10 in 23 / (1 - gamma)."""
        return self.iterations or 23 / max(float(process.one_minus_gamma), 1 / UNDISCOUNTED_STEPS)

    def cap(self, process: Process) -> int:
        """The most sweeps that a run under this rule makes."""
        if self.iterations is not None:
            return self.iterations
        return PATIENCE * sweep_cap(process) if self.given else sweep_cap(process)


def sweep_cap(process: Process) -> int:
    affordable = SWEPT_TRANSITIONS // max(int(process.transitions.work), 1)
    return min(max(affordable, FEWEST_SWEEPS), MOST_SWEEPS)


def require_count(sweeps: object, name: str, least: int, unit: str = "sweeps") -> None:
    """Check a number of sweeps that was given for the keyword `name`."""
    if not isinstance(sweeps, Integral) or int(sweeps) < least:
        raise InputError(f"{keyword(name)} must be a whole number, {least} or more")
    limits.require(int(sweeps), limits.SWEEPS, unit)


class Shown(NamedTuple):
    """Which iterates to keep."""

    ranges: tuple[range, ...] = ()
    everything: bool = False

    def wants(self, k: int) -> bool:
        return (self.everything and k > 0) or any(k in each for each in self.ranges)

    @property
    def last(self) -> int:
        """The latest iterate that was asked for by its number."""
        return max((each[-1] for each in self.ranges), default=0)


NOTHING = Shown()


def keep(trace: list[Iterate], iterate: Iterate) -> None:
    limits.require((len(trace) + 1) * len(iterate.values), limits.KEPT_VALUES, "values to show")
    trace.append(iterate)
