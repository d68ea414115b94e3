"""Gauss-Seidel sweeps over a window that moves outward from where episodes end. Needs numba.

States are renumbered by their distance from an end. A value then depends mostly on lower numbers,
and on higher ones with an influence that fades fast. So each state settles in a few dozen updates
while the window passes, however deep the model is.
"""

from typing import NamedTuple

import numpy as np

from mdpsolve import progress
from mdpsolve.arrays import Ints, Numbers, gather, offsets_of, pick
from mdpsolve.model.process import Process
from mdpsolve.solvers import graph
from mdpsolve.solvers.bellman import chance_of_ending
from mdpsolve.solvers.engines import engine
from mdpsolve.solvers.engines import wavefront_kernels as kernels
from mdpsolve.solvers.engines.wavefront_kernels import LANES

# Updates for each state, after which the model has shown that it does not flow one way.
PATIENCE = 1_500
# How many layers enter the window at each sweep.
LAYERS = 3
FEWEST_LAYERS = 30
# Table entries for each transition, above which a state's actions share too few successors.
MOST_PADDING = 10
UPDATES_BETWEEN_REPORTS = 10_000_000


class Ordering(NamedTuple):
    order: Ints
    layer_ends: Ints
    reached: int  # the states after these cannot reach an end


def ordering(model: Process) -> Ordering | None:
    """The states outward from the ends, or None if the model is too shallow or wide for that."""
    if model.transition_count > 100 * model.state_count:
        return None
    targets, sources = graph.neighbours(model)
    if (
        _table_rows(model, targets)[1].sum(dtype=np.int64)
    ) * LANES > MOST_PADDING * model.transition_count:
        return None
    terminals = np.flatnonzero(model.terminal)
    last = np.unique(
        sources.items[gather(sources.offsets, np.append(terminals, model.state_count))[0]]
    )
    order, depth = graph.search(model, sources, *_head_starts(model, last))
    layer_ends = np.flatnonzero(np.diff(depth.take(order))) + 1 + len(terminals)
    if len(layer_ends) < FEWEST_LAYERS:
        return None
    unreached = np.flatnonzero((depth < 0) & ~model.terminal)
    order = np.concatenate((terminals, order, unreached), dtype=np.int32)
    return Ordering(
        order, np.append(layer_ends, model.state_count), model.state_count - len(unreached)
    )


def _head_starts(model: Process, last: Ints) -> tuple[Ints, Ints]:
    """The states next to an end, each delayed by the steps that a better end would be worth."""
    pairs = gather(model.first_pair, last)[0]
    chance = chance_of_ending(model, pairs)
    ending, step = np.flatnonzero(chance), np.median(model.reward[:: 1 + model.pair_count // 1000])
    prize = (model.reward[pairs[ending]] - step) / chance[ending]
    lost_in_a_step = max(-step, 0) + model.one_minus_gamma * np.abs(prize).max(initial=0)
    with np.errstate(all="ignore"):
        delays = np.nan_to_num((prize.max(initial=-np.inf) - prize) / lost_in_a_step).clip(
            0, model.state_count
        )
    first = np.argsort(delays, kind="stable")
    states = np.searchsorted(model.first_pair, pairs[ending[first]], side="right") - 1
    return states.astype(np.int64), delays[first].astype(np.int64)


def _table_rows(model: Process, targets: graph.Links) -> tuple[Ints, Ints]:
    """For each state, its padded number of successors and the rows of its table."""
    width = (np.diff(targets.offsets) + (LANES - 1)) & -LANES
    return width, (width + 1) * ((np.diff(model.first_pair) + (LANES - 1)) // LANES)


class Wavefront:
    def __init__(self, model: Process, ordering: Ordering) -> None:
        progress.report("ordering the states")
        self.count, self.layer_ends = model.state_count, ordering.layer_ends
        order, (targets, sources) = ordering.order, graph.neighbours(model)
        self.rank = np.full(model.state_count + 1, model.state_count, dtype=np.int32)
        self.rank[order] = np.arange(model.state_count, dtype=np.int32)
        first_link, first_row = (
            offsets_of(each.take(order)) for each in _table_rows(model, targets)
        )
        links, lowest_source = (
            np.empty(first_link[-1], np.int32),
            np.empty(model.state_count, np.int32),
        )
        self.tables = (
            first_link,
            links,
            first_row,
            np.empty(LANES * int(first_row[-1])),
            lowest_source,
        )
        arrays = (
            *engine.dynamics(model),
            model.reward,
            model.discount,
            model.one_minus_gamma,
            *targets,
            *sources,
        )
        engine.across_states(
            model, model.transition_count, kernels.pack, *arrays, self.rank, *self.tables
        )
        # From above, a loop would look better than a way out until its costs had piled up.
        floor = model.reward.min(initial=0) / max(
            model.one_minus_gamma, 1 / (3 * len(self.layer_ends))
        )
        self.values = np.full(model.state_count + 1, floor)
        self.values[: np.count_nonzero(model.terminal)] = self.values[-1] = 0
        if len(unreached := order[ordering.reached :]):
            self.values[ordering.reached : -1] = (
                pick(model.reward, model.first_pair[unreached]) / model.one_minus_gamma
            )
        self.updates_left = PATIENCE * model.state_count

    def run(self, tolerance: float) -> bool:
        """Pass over the model once, unless patience runs out."""
        window, slide = np.zeros(2, dtype=np.int64), engine.compiled(kernels.slide)
        while window[0] < self.count and self.updates_left > 0:
            progress.report("sweeping outward", int(window[0]), self.count)
            self.updates_left -= slide(
                *self.tables,
                self.layer_ends,
                self.values,
                window,
                LAYERS,
                tolerance,
                UPDATES_BETWEEN_REPORTS,
            )
        return bool(window[0] >= self.count)

    def current(self) -> Numbers:
        values: Numbers = self.values.take(self.rank[:-1])
        return values
