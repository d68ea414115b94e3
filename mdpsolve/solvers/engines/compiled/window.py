"""Copies of the transitions, laid out for the compiled sweeps that read them many times."""

from collections.abc import Callable

import numpy as np

from mdpsolve import progress
from mdpsolve.arrays import Ints, Numbers, offsets_of
from mdpsolve.model.process import Process
from mdpsolve.solvers.engines.kernels import wavefront
from mdpsolve.solvers.engines.kernels.wavefront import LANES, MOST_TABLED_LINKS
from mdpsolve.solvers.engines.numba_loader import compiled
from mdpsolve.solvers.engines.rows import (
    Layers,
    Links,
    Margin,
    dynamics,
    padded,
)
from mdpsolve.solvers.engines.threads import in_parts

# How many layers enter the wavefront's window at each sweep.
LAYERS_AT_ONCE = 3
UPDATES_BETWEEN_REPORTS = 10_000_000


def table_shapes(process: Process, targets: Links) -> tuple[Ints, Ints]:
    """For each state, the number of its links and the rows of its table."""
    width, pairs = (np.diff(targets.offsets) + (LANES - 1)) & -LANES, np.diff(process.first_pair)
    listed = np.flatnonzero(width > MOST_TABLED_LINKS)
    width[listed] = 0
    table_rows = (width + 1) * ((pairs + (LANES - 1)) // LANES)
    if len(listed):
        width[listed] = np.diff(process.first_outcome[process.first_pair])[listed]
        table_rows[listed] = (1 + 2 * pairs[listed] + width[listed]) // LANES + 1
    return width, table_rows


class PackedWindow:
    def __init__(self, process: Process, layers: Layers, values: Numbers) -> None:
        width, table_rows = table_shapes(process, layers.targets)
        progress.report("ordering the states")
        count, order, self._ends = process.state_count, layers.order, layers.ends
        self._position = np.full(count + 1, count, dtype=np.int32)
        self._position[order] = np.arange(count, dtype=np.int32)
        first_link, first_row = offsets_of(width.take(order)), offsets_of(table_rows.take(order))
        links, lowest_source = np.empty(first_link[-1], np.int32), np.empty(count, np.int32)
        table = np.empty(LANES * int(first_row[-1]))
        self._tables = (first_link, links, first_row, table, lowest_source)
        arrays = (*dynamics(process), process.reward, process.discount, process.one_minus_gamma)
        graph = (*layers.targets, *layers.sources, self._position)
        shares = (count, process.first_pair, process.transition_count)

        def pack(low: int, high: int) -> None:
            slots = np.zeros(count + 1, np.int32)
            compiled(wavefront.pack)(low, high, *arrays, *graph, *self._tables, slots)

        in_parts(pack, *shares)
        self._values = padded(values.take(order))

    def slide(self, still: Margin, toll: Margin | None, updates_per_state: int) -> bool:
        count, window = len(self._position) - 1, np.zeros(2, dtype=np.int64)
        updates_left, tables = updates_per_state * count, (*self._tables, self._ends, self._values)
        slide: Callable[..., int] = compiled(wavefront.slide)
        while window[0] < count and updates_left > 0:
            progress.report("sweeping outward", int(window[0]), count)
            margins = (still.amount, still.share, *(toll or Margin(0.0, 0.0)))
            updates = min(updates_left, UPDATES_BETWEEN_REPORTS)
            updates_left -= slide(*tables, window, LAYERS_AT_ONCE, *margins, updates)
        return bool(window[0] >= count)

    def values(self) -> Numbers:
        return self._values.take(self._position[:-1])
