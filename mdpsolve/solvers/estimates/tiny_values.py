"""Values far below the largest, worked out to their own rounding so that they rank actions too."""

import numpy as np

from mdpsolve.arrays import Bools, Numbers, padded
from mdpsolve.model.process import Process
from mdpsolve.solvers import bellman
from mdpsolve.solvers.bellman import Ranking
from mdpsolve.solvers.engine.choice import uses_numba
from mdpsolve.solvers.engine.loading import compiled
from mdpsolve.solvers.estimates.estimate import NARROW, TINY
from mdpsolve.solvers.graphs.links import neighbours, search
from mdpsolve.solvers.kernels import in_place
from mdpsolve.solvers.kernels.structures import Links, Margin, Table

MOST_SWEEPS_IN_PLACE = 2_000
MOST_SYNCHRONOUS_SWEEPS = 20_000


def with_tiny_values(process: Process, values: Numbers, ranking: Ranking) -> Numbers | None:
    """None if the values, which are otherwise at rounding, will do as they are."""
    limit = TINY * ranking.summary.largest
    if ranking.summary.least_gap > limit:
        return None
    magnitudes = np.abs(values)
    tiny = magnitudes < limit
    if not (tiny & (ranking.gap <= limit)).any():
        return None
    if ranking.summary.smallest >= limit and not values[tiny].any():
        return None  # they are 0, and so is their backup
    # Noise would never fade from a value that is really 0.
    values = np.where(magnitudes < TINY * limit, 0, values)
    return swept_to_rounding(process, values, tiny & ~process.terminal)


def swept_to_rounding(process: Process, values: Numbers, states: Bools) -> Numbers:
    """The values, with those of these states swept until they are still."""
    if process.in_steps or not uses_numba(process):
        part = process.only(np.flatnonzero(states[process.pair_state]))
        for _ in range(MOST_SYNCHRONOUS_SWEEPS if part.pair_count else 0):
            before, values = values, np.where(states, bellman.backup(part, values), values)
            if not (np.abs(values - before) > Margin().of(values)).any():
                break
        return values
    order = np.flatnonzero(states)
    if process.size < NARROW * process.state_count:  # outward from the other states
        seeds = np.flatnonzero(~states)
        outward, _ = search(process, neighbours(process).sources, seeds)
        order = np.concatenate((outward[len(seeds) :], order[~np.isin(order, outward)]))
    values, component = padded(values), Links(np.array([0, len(order)]), order).unsigned()
    patience = in_place.Patience(0.0, MOST_SWEEPS_IN_PLACE, MOST_SWEEPS_IN_PLACE)
    compiled(in_place.settle)(Table.of(process), component, patience, values)
    return values[:-1]
