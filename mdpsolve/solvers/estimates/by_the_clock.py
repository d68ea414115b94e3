"""Backward induction for a process in steps whose state has a clock."""

from collections.abc import Iterator

import numpy as np

from mdpsolve import progress
from mdpsolve.arrays import Ints, Numbers, gather, offsets_of, padded
from mdpsolve.model.process import Process
from mdpsolve.model.transitions.steps import Steps
from mdpsolve.solvers.estimates.estimate import Estimate
from mdpsolve.solvers.graphs.links import remembered


@remembered
def time_left(process: Process) -> Ints | None:
    """For each state, a count that falls by more than a half in expectation, whatever one does.

    So every policy ends, within twice that many steps on average. None if no such count is known.
    """
    steps = process.transitions
    if not isinstance(steps, Steps) or steps.clock is None:
        return None
    left = np.where(process.terminal, 0, steps.clock.max() + 1 - steps.clock)
    falls = left.take(process.pair_state) - steps.times(padded(left.astype(float)))
    return left if falls.min(initial=1) > 0.9 else None


def by_the_clock(
    process: Process, start: Numbers | None, tolerance: float, patience: int
) -> Iterator[Estimate]:
    """One pass from the last time to the first. Each reads only its own part of the steps."""
    steps, left = process.transitions, time_left(process)
    assert isinstance(steps, Steps) and left is not None
    order, offsets = np.argsort(left, kind="stable"), offsets_of(np.bincount(left))
    values = np.zeros(process.state_count + 1)
    for time in np.flatnonzero(np.diff(offsets[1:])) + 1:
        progress.report("backward induction", int(time), len(offsets))
        states = order[offsets[time] : offsets[time + 1]]
        pairs, first_pair = gather(process.first_pair, states)
        q = process.reward.take(pairs) + process.discount * steps.pruned(pairs).times(values)
        values[states] = np.maximum.reduceat(q, first_pair[:-1])
    yield Estimate(values[:-1])
