"""Values far below the largest, worked out to their own rounding so that they rank actions too."""

import numpy as np

from mdpsolve.arrays import Bools, Numbers
from mdpsolve.model.process import Process
from mdpsolve.solvers import graph
from mdpsolve.solvers.bellman import Ranking
from mdpsolve.solvers.engines.selection import INTERPRETED, engine_for
from mdpsolve.solvers.fast.estimate import NARROW, TINY

MOST_SWEEPS = 2_000


def with_tiny_values(process: Process, values: Numbers, ranking: Ranking) -> Numbers | None:
    """None if the values, which are otherwise at rounding, will do as they are."""
    limit = TINY * ranking.summary.largest
    if ranking.summary.least_lead > limit:
        return None
    magnitudes = np.abs(values)
    tiny = magnitudes < limit
    if not (tiny & (ranking.lead <= limit)).any():
        return None
    if ranking.summary.smallest >= limit and not values[tiny].any():
        return None  # they are 0, and so is their backup
    # Noise would never fade from a value that is really 0.
    values = np.where(magnitudes < TINY * limit, 0, values)
    return swept_to_rounding(process, values, tiny & ~process.terminal)


def swept_to_rounding(process: Process, values: Numbers, states: Bools) -> Numbers:
    """The values, with those of these states swept in place, outward from the others."""
    order = np.flatnonzero(states)
    if process.transition_count < NARROW * process.state_count:
        seeds = np.flatnonzero(~states)
        outward, _ = graph.search(process, graph.neighbours(process).sources, seeds, 0 * seeds)
        order = np.concatenate((outward[len(seeds) :], order[~np.isin(order, outward)]))
    passes = 50 * INTERPRETED * len(order) / process.state_count
    ends = np.array([len(order)], dtype=np.int32)
    engine = engine_for(process, passes)
    return engine.settle_by_loop(process, order.astype(np.int32), ends, values, 0.0, MOST_SWEEPS)[0]
