"""Gauss-Seidel sweeps over a window that moves outward from where episodes end. Needs numba.

States are renumbered from the best estimated value to the worst, as in Dijkstra's algorithm. A
value then depends mostly on lower numbers, and on higher ones with an influence that fades fast.
So each state settles in a few dozen updates while the window passes, however deep the model is.
"""

import numpy as np

from mdpsolve import progress
from mdpsolve.arrays import Numbers, offsets_of
from mdpsolve.model import Model
from mdpsolve.solvers import engine, graph
from mdpsolve.solvers import wavefront_kernels as kernels

# Updates for each state, after which the model has shown that it does not flow one way.
PATIENCE = 300
# How many layers of neighbours enter the window at each sweep.
LAYERS = 3
UPDATES_BETWEEN_REPORTS = 2_000_000


class Wavefront:
    def __init__(self, model: Model) -> None:
        progress.report("ordering the states")
        self.model, count = model, model.end
        estimate, self.order = np.zeros(count + 1), np.empty(count, dtype=np.int32)
        self.depth = engine.compiled(kernels.order_by_estimate)(
            *graph.arrivals(model),
            model.pair_state,
            *engine.dynamics(model),
            model.reward,
            model.discount,
            estimate,
            self.order,
        )
        self.rank = np.empty(count + 1, dtype=np.int32)
        self.rank[self.order], self.rank[count] = np.arange(count, dtype=np.int32), count
        first_pair = offsets_of(np.diff(model.first_pair)[self.order])
        self.arrays = (
            first_pair,
            np.empty(model.pair_count + 1, dtype=np.int32),
            np.empty(model.size, dtype=np.int32),
            np.empty(model.size),
            np.empty(model.pair_count),
        )
        self.reach = (np.arange(count + 1, dtype=np.int32), np.arange(count + 1, dtype=np.int32))
        engine.compiled(kernels.renumber)(
            self.order,
            self.rank,
            *engine.dynamics(model),
            model.reward,
            model.discount,
            model.leak,
            *self.arrays,
            *self.reach,
        )
        np.maximum.accumulate(self.reach[1][:-1], out=self.reach[1][:-1])
        # From above, a loop would look better than a way out until its costs had piled up.
        floor = 3 * estimate.min()
        if model.leak > 0:
            floor = max(floor, model.reward.min(initial=0) / model.leak)
        self.values = np.append(np.where(model.terminal[self.order], 0, floor), 0)
        self.updates_left = PATIENCE * count

    def run(self, tolerance: float) -> Numbers | None:
        """Pass over the model once; None if patience ran out."""
        count, window = self.model.end, np.zeros(2, dtype=np.int64)
        while window[0] < count:
            progress.report("sweeping outward", int(window[0]), count)
            self.updates_left -= engine.compiled(kernels.slide)(
                *self.arrays,
                *self.reach,
                self.values,
                window,
                LAYERS,
                tolerance,
                UPDATES_BETWEEN_REPORTS,
            )
            if self.updates_left < 0:
                return None
        return self.current()

    def current(self) -> Numbers:
        values: Numbers = self.values.take(self.rank[:-1])
        return values
