"""Sweeps in place over a window that moves outward from where episodes end.

With the states in order of their distance from an end, a value depends mostly on those before it,
and on later ones with an influence that fades fast. So each state settles in a few dozen updates
while the window passes, however deep the process is.
"""

import sys
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mdpsolve import progress
from mdpsolve.arrays import Ints, Numbers, gather, offsets_of, padded, pick, reduce_segments
from mdpsolve.model.process import Process
from mdpsolve.solvers import bellman, graph
from mdpsolve.solvers.engine.choice import uses_numba
from mdpsolve.solvers.engine.loading import compiled
from mdpsolve.solvers.engine.threads import in_parts
from mdpsolve.solvers.estimates.estimate import Estimate
from mdpsolve.solvers.estimates.in_order import InOrder
from mdpsolve.solvers.graphs.links import glance, neighbours, search
from mdpsolve.solvers.kernels import in_place
from mdpsolve.solvers.kernels.structures import Margin, Table, unsigned

# How many layers enter the window at each sweep in place.
LAYERS_AT_ONCE = 3
UPDATES_BETWEEN_REPORTS = 10_000_000
SMALLEST_FLOAT = sys.float_info.min
NO_PENALTY = Margin(0.0, 0.0)


class Layers(NamedTuple):
    """The states outward from where episodes end: the terminals first, and last those cut off."""

    order: Ints
    ends: Ints  # where each layer ends in `order`
    cut_off: int  # how many states can reach no end


def may_be_deep(process: Process) -> bool:
    """Whether there are ends, and most pairs do not lead straight to one."""
    return not process.in_steps and glance(process).ending < 0.7 and graph.may_end(process)


def layers(process: Process) -> Layers:
    if Layers not in process.memo:
        order, depth = search(process, neighbours(process).sources, *_head_starts(process))
        depths, terminals = depth.take(order), process.terminal.nonzero()[0]
        changes = (depths[1:] != depths[:-1]).nonzero()[0]
        ends = np.append(changes + (1 + len(terminals)), process.state_count)
        cut_off = terminals[:0]
        if len(terminals) + len(order) < process.state_count:
            cut_off = np.flatnonzero((depth < 0) & ~process.terminal)
        order = np.concatenate((terminals, order, cut_off), dtype=np.int32)
        process.memo[Layers] = Layers(order, ends, len(cut_off))
    found: Layers = process.memo[Layers]
    return found


def _head_starts(process: Process) -> tuple[Ints, Ints]:
    """The states next to an end, each delayed by the steps that a better end would be worth."""
    offsets, sources = neighbours(process).sources
    ends = np.append(process.terminal.nonzero()[0], process.episode_end)
    states = np.unique(sources.take(gather(offsets, ends)[0]))
    if not len(states):
        return states, np.zeros(0, np.int64)
    sample = process.reward[:: 1 + process.pair_count // 20].tolist()
    usual_reward = sorted(sample)[len(sample) // 2]
    pairs, first_pair = gather(process.first_pair, states)
    with np.errstate(all="ignore"):
        ending = bellman.chance_of_ending(process, pairs)
        prizes = np.where(ending > 0, (process.reward.take(pairs) - usual_reward) / ending, -np.inf)
        prizes = np.maximum.reduceat(prizes, first_pair[:-1])
        first = (-prizes).argsort(kind="stable")
        prizes = prizes.take(first)
        lost_in_a_step = max(-usual_reward, 0) + process.one_minus_gamma * max(
            prizes[0], -prizes[-1]
        )
        behind = prizes[0] - prizes
        delays = np.fmin(np.where(behind > 0, behind / lost_in_a_step, 0), process.state_count)
    return states.take(first), delays.astype(np.int64)


def from_below(process: Process) -> Numbers:
    """A start. From above, a loop would look better than a way out until its costs had piled up."""
    found = layers(process)
    steps = 1 / max(process.one_minus_gamma, 1 / (3 * len(found.ends)))
    values = np.where(process.terminal, 0, process.reward.min(initial=0) * steps)
    if found.cut_off:
        cut_off = found.order[-found.cut_off :]
        values[cut_off] = pick(process.reward, process.first_pair[cut_off]) * steps
    return values


def by_wavefront(
    process: Process, start: Numbers | None, tolerance: float, patience: int
) -> Iterator[Estimate]:
    sweeps = window(process, start)
    at_rest = sweeps.slide(Margin(tolerance), NO_PENALTY, patience)
    values = sweeps.values()
    values[np.abs(values) < SMALLEST_FLOAT] = (
        0  # a value that tends to 0 can stick just short of it
    )
    yield Estimate(values, at_rounding=not tolerance, unfinished=not at_rest)


def window(process: Process, start: Numbers | None) -> "PackedWindow | Window":
    start = from_below(process) if start is None else start
    return PackedWindow(process, start) if uses_numba(process) else Window(process, start)


class Window:
    """The numpy engine's, which updates all the states in the window at once."""

    def __init__(self, process: Process, values: Numbers) -> None:
        order, ends, _ = layers(process)
        acting = order[np.count_nonzero(process.terminal) :]
        self._table = InOrder(_with_loops_solved(process), acting)
        self._ends = (ends - (len(order) - len(acting))).tolist()
        self._values = padded(values[acting])
        offsets, sources = neighbours(process).sources
        positions = self._table.position[sources]
        self._lowest_source = reduce_segments(np.minimum, positions, offsets, len(acting))[acting]

    def slide(self, still: Margin, penalty: Margin, updates_per_state: int) -> bool:
        """Pass over the states once. Returns whether all came to rest within so many updates.

        A value is at rest once it changes by no more than `still`. With a penalty, values only
        rise, and each update gives the penalty up.
        """
        values, count = self._values, self._ends[-1]
        # Values travel one step in each of these sweeps, so it takes more of them than in place.
        low, layer, updates_left = 0, 0, 4 * updates_per_state * count
        while low < count and updates_left > 0:
            progress.report("sweeping outward", low, count)
            high = self._ends[min(layer, len(self._ends) - 1)]
            new = self._table.backup(values, low, high) if low < high else values[:0]
            if penalty.share:
                new = np.maximum(new - penalty.of(new), values[low:high])
            moving = np.abs(new - values[low:high]) > still.of(new)
            values[low:high] = new
            updates_left -= high - low
            low, layer = self._lowest_source[low:high][moving].min(initial=high), layer + 1
        return bool(low >= count)

    def values(self) -> Numbers:
        return self._table.restored(self._values)


def _with_loops_solved(process: Process) -> Process:
    """The same values, with gamma folded into the chances and no state leading to itself."""
    staying, starts = (
        process.successor == bellman.outcome_states(process),
        process.first_outcome[:-1],
    )
    weight = process.discount * np.where(staying, 0, process.probability)
    leaving = process.one_minus_gamma + np.add.reduceat(weight, starts)
    leaving[~np.logical_or.reduceat(staying, starts)] = 1
    scale = np.divide(1, leaving, out=np.zeros(len(leaving)), where=leaving > 0)
    return process.rebuilt(
        Process,
        gamma=Fraction(1),
        transitions=process.rows.with_chances(weight * np.repeat(scale, process.rows.lengths)),
        reward=np.where(leaving > 0, process.reward * scale, -np.inf),
    )


class PackedWindow:
    """The numba engine's, which updates one state after another."""

    def __init__(self, process: Process, values: Numbers) -> None:
        progress.report("ordering the states")
        (order, self._ends, _), (targets, sources) = layers(process), neighbours(process)
        count, self._table = process.state_count, Table.of(process)
        position = np.full(count + 1, count, dtype=np.int32)
        position[order] = np.arange(count, dtype=np.int32)
        width, groups = (np.diff(targets.offsets) + 3) & -4, (np.diff(process.first_pair) + 3) // 4
        untabled = width > in_place.MOST_TABLED_LINKS
        width[untabled] = groups[untabled] = 0
        first_link, first_row = (
            offsets_of(width.take(order)),
            offsets_of(((width + 1) * groups).take(order)),
        )
        self._packed = in_place.Packed(
            order=unsigned(order),
            position=unsigned(position),
            first_link=unsigned(first_link),
            links=np.empty(first_link[-1], np.uint32),
            first_row=unsigned(first_row),
            weights=np.empty(4 * int(first_row[-1])),
            lowest_source=np.empty(count, np.uint32),
        )
        arguments = (self._table, targets.unsigned(), sources.unsigned(), self._packed)
        in_parts(compiled(in_place.pack), process.first_pair, process.size, *arguments)
        self._values = padded(values.take(order))

    def slide(self, still: Margin, penalty: Margin, updates_per_state: int) -> bool:
        count, place = len(self._packed.order), np.zeros(2, dtype=np.int64)
        updates_left = updates_per_state * count
        while place[0] < count and updates_left > 0:
            progress.report("sweeping outward", int(place[0]), count)
            updates = min(updates_left, UPDATES_BETWEEN_REPORTS)
            how = in_place.Slide(self._ends, place, LAYERS_AT_ONCE, still, penalty, updates)
            updates_left -= compiled(in_place.slide)(self._table, self._packed, self._values, how)
        return bool(place[0] >= count)

    def values(self) -> Numbers:
        return self._values.take(self._packed.position[:-1])
