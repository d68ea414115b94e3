"""Backward induction in the compiled engine.

In a lattice, neighbouring states lead to neighbouring successors, so a slice of them is backed up
at once. Elsewhere each state skips the actions that cannot have caught up since the last stage.
"""

from typing import Any

import numpy as np

from mdpsolve import progress
from mdpsolve.arrays import EPSILON, Ints, Numbers
from mdpsolve.model.process import Process
from mdpsolve.solvers.engines.kernels import stages
from mdpsolve.solvers.engines.kernels.lanes import LANES
from mdpsolve.solvers.engines.numba_loader import compiled
from mdpsolve.solvers.engines.rows import Rows, Slacks, dynamics
from mdpsolve.solvers.engines.threads import in_parts, repays_threads

# Slices are worth packing for this many stages,
WORTH_SLICING = 10
# if each of their groups and columns stands for this many transitions.
LEAST_FILL = 2.0
# A table of this many lately seen lanes finds most of those that come again.
KNOWN_LANES = 2**14
WORK_BETWEEN_REPORTS = 20_000_000


class CompiledStages:
    """A `StageRunner`."""

    def __init__(
        self,
        process: Process,
        rows: Rows,
        horizon: int,
        slacks: Slacks,
        longest: int,
        may_end: bool,
    ) -> None:
        count = self._count = process.state_count
        rewards = (process.reward, process.reward_magnitude, process.discount)
        self._model = (process.first_pair, *rows, *rewards, *slacks, process.largest_reward)
        slices = None if rows.shared or horizon < WORTH_SLICING else _sliced(process, longest)
        self._own: tuple[Any, ...]
        if slices:
            self._work, self._own = slices
            self._kernel: Any = compiled(stages.by_slices)
            self._parts, self._margin = -(-count // LANES), LANES
        else:
            self._work = process.pair_count if rows.shared else process.transition_count
            by_row = np.empty(len(rows.first_outcome) - 1 if rows.shared else 0)
            rounding = (8 + longest) * EPSILON
            self._own = (rounding, may_end, by_row, np.zeros(count, np.int64), np.zeros(count))
            self._kernel, self._parts, self._margin = compiled(stages.by_rows), count, 0

    def run(
        self, last: Numbers, places: Ints, sizes: Numbers, table: Numbers | None
    ) -> tuple[Numbers, Numbers]:
        horizon, states = len(places), slice(self._margin, self._margin + self._count)
        values = _aligned(2 * LANES * (self._count // LANES + 3)).reshape(2, -1)
        values.fill(0)
        values[horizon % 2, states] = last
        arrays = (*self._model, values, places, sizes, *self._own)
        stage, span, largest = horizon - 1, np.inf, float(np.abs(last).max())
        # Threads meet after every stage.
        one_by_one = table is not None or repays_threads(self._work)
        at_once = 1 if one_by_one else WORK_BETWEEN_REPORTS // (1 + self._work)
        while stage >= 0:
            progress.report("backward induction", horizon - stage, horizon)
            steps = (stage, max(stage - at_once, -1), span, largest)
            parts = in_parts(self._kernel, self._parts, None, self._work, *steps, *arrays)
            least, greatest, sizes_found = zip(*parts, strict=True)
            span, largest = max(greatest) - min(least), max(sizes_found)
            if table is not None:
                table[stage] = values[stage % 2, states]
            stage -= at_once
        return values[0, states].copy(), values[1, states].copy()


def _sliced(process: Process, longest_row: int) -> tuple[int, tuple[Any, ...]] | None:
    """The work of a stage and the arrays of the slices, unless too few states move in step."""
    count, transitions = process.state_count, process.transition_count
    leeway = 500 + transitions // 50  # the first states lie on an edge, which is less regular
    room = int((transitions + leeway) / LEAST_FILL) + LANES * longest_row + 3
    first_group = np.empty(-(-count // LANES) + 1, np.int32)
    groups, columns = np.empty((2, room, 2), np.int32)
    column_of, known = np.zeros(count + 2 * LANES, np.int32), np.zeros(KNOWN_LANES, np.int32)
    pool = _aligned(LANES * room)
    slices = (first_group, groups, columns, pool)
    bits: Any = pool.view(np.uint64)
    used = compiled(stages.pack_slices)(
        *dynamics(process), process.reward, LEAST_FILL, leeway, column_of, known, *slices, bits
    )
    return (2 * used, slices) if used else None


def _aligned(length: int) -> Numbers:
    """Room that begins where a line of the cache does, so that no lanes straddle two."""
    room = np.empty(length + LANES)
    skipped = -room.__array_interface__["data"][0] // room.itemsize % LANES
    return room[skipped : skipped + length]
