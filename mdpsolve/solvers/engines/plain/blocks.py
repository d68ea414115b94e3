"""Sweeps in place for numpy, which can only be quick on many states at once.

The states are renumbered, so that any range of them can be backed up together.
"""

from fractions import Fraction

import numpy as np

from mdpsolve import progress
from mdpsolve.arrays import Bools, Ints, Numbers, gather, owners, reduce_segments
from mdpsolve.model.process import Process
from mdpsolve.solvers.engines.kernels import searches
from mdpsolve.solvers.engines.numba_loader import interpreted
from mdpsolve.solvers.engines.rows import Layers, Margin, padded

# With fewer transitions than this in each block, an interpreted loop is the faster.
WORTH_A_BLOCK = 80


class Blocks:
    def __init__(self, process: Process, order: Ints) -> None:
        """`order` must leave out the terminals. They share the last place with the end."""
        self.order, self.gamma = order, process.discount
        self.position = np.full(process.state_count + 1, len(order))
        self.position[order] = np.arange(len(order))
        pairs, self.first_pair = gather(process.first_pair, order)
        outcomes, self.first_outcome = gather(process.first_outcome, pairs)
        self.successor = self.position[process.successor[outcomes]]
        self.probability, self.reward = process.probability[outcomes], process.reward[pairs]
        self._table = self._as_table()

    def _as_table(self) -> tuple[Ints, Numbers, Numbers] | None:
        """By action, outcome and state, if the rows are even enough: numpy sums that faster."""
        actions, lengths = np.diff(self.first_pair), np.diff(self.first_outcome)
        shape = (int(actions.max(initial=0)), int(lengths.max(initial=0)), len(self.order))
        if not 0 < np.prod(shape, dtype=float) <= 2 * len(self.successor):
            return None
        state = owners(self.first_pair)
        action = np.arange(len(state)) - self.first_pair[state]
        cells = np.arange(len(self.successor)) + np.repeat(
            action * shape[1] - self.first_outcome[:-1], lengths
        )
        cells = cells * shape[2] + np.repeat(state, lengths)
        successor, probability = np.full(shape, len(self.order)), np.zeros(shape)
        successor.ravel()[cells], probability.ravel()[cells] = self.successor, self.probability
        reward = np.full((shape[0], shape[2]), -np.inf)
        reward[action, state] = self.reward
        return successor, probability, reward

    def arranged(self, values: Numbers) -> Numbers:
        return padded(values[self.order])

    def restored(self, values: Numbers) -> Numbers:
        return values.take(self.position[:-1])

    def backup(self, values: Numbers, low: int, high: int) -> Numbers:
        """The new values of the states from `low` up to `high`."""
        if self._table:
            successor, probability, reward = self._table
            ahead = values.take(successor[..., low:high])
            q = np.einsum("aos,aos->as", ahead, probability[..., low:high])
            q *= self.gamma
            q += reward[:, low:high]
            best: Numbers = q.max(axis=0)
            return best
        first_pair = self.first_pair[low : high + 1]
        first_outcome = self.first_outcome[first_pair[0] : first_pair[-1] + 1]
        outcomes = slice(first_outcome[0], first_outcome[-1])
        terms = values.take(self.successor[outcomes])
        terms *= self.probability[outcomes]
        q = np.add.reduceat(terms, first_outcome[:-1] - first_outcome[0])
        q *= self.gamma
        q += self.reward[first_pair[0] : first_pair[-1]]
        return np.maximum.reduceat(q, first_pair[:-1] - first_pair[0])


def by_level(process: Process, level: Ints) -> tuple[Ints, list[int]]:
    """The states that act, by rising level, and where each level begins and the last ends."""
    acting = np.flatnonzero(~process.terminal)
    order = acting[np.argsort(level[acting], kind="stable")]
    return order, [0, *(np.flatnonzero(np.diff(level[order])) + 1).tolist(), len(order)]


def with_loops_solved(process: Process) -> Process:
    """The same values, with gamma folded into the chances and no state leading to itself."""
    staying = process.successor == owners(process.first_outcome[process.first_pair])
    weight = process.discount * np.where(staying, 0, process.probability)
    leaving = process.one_minus_gamma + np.add.reduceat(weight, process.first_outcome[:-1])
    leaving[~np.logical_or.reduceat(staying, process.first_outcome[:-1])] = 1
    scale = np.divide(1, leaving, out=np.zeros(len(leaving)), where=leaving > 0)
    return process.rebuilt(
        Process,
        gamma=Fraction(1),
        probability=weight * np.repeat(scale, np.diff(process.first_outcome)),
        reward=np.where(leaving > 0, process.reward * scale, -np.inf),
    )


def still_moving(old: Numbers, new: Numbers, still: Margin) -> Bools:
    return np.abs(new - old) > still.of(new)


class Window:
    """Sweeps over a window that moves outward through the layers."""

    def __init__(self, process: Process, layers: Layers, values: Numbers) -> None:
        terminals = np.count_nonzero(process.terminal)
        self._blocks = Blocks(with_loops_solved(process), layers.order[terminals:])
        self._ends = (layers.ends - terminals).tolist()
        self._values = self._blocks.arranged(values)
        sources = self._blocks.position[layers.sources.items]
        lowest = reduce_segments(np.minimum, sources, layers.sources.offsets, self._ends[-1])
        self._lowest_source = lowest[self._blocks.order]

    def slide(self, still: Margin, toll: Margin | None, updates_per_state: int) -> bool:
        values, count = self._values, self._ends[-1]
        # Values travel one step in each of these sweeps, so it takes more than in place.
        low, layer, updates_left = 0, 0, 4 * updates_per_state * count
        while (low < count) and updates_left > 0:
            progress.report("sweeping outward", low, count)
            high = self._ends[min(layer, len(self._ends) - 1)]
            new = self._blocks.backup(values, low, high) if low < high else values[:0]
            if toll:
                new = np.maximum(new - toll.of(new), values[low:high])
            moving = still_moving(values[low:high], new, still)
            values[low:high] = new
            updates_left -= high - low
            low, layer = self._lowest_source[low:high][moving].min(initial=high), layer + 1
        return bool(low >= count)

    def values(self) -> Numbers:
        return self._blocks.restored(self._values)


def schedule_of(process: Process, order: Ints) -> tuple[Blocks, list[int]] | None:
    """Blocks that do the work of one sweep in this order, unless they would be too small."""
    if process.exact or process.transition_count < 10 * WORTH_A_BLOCK:
        return None
    key = (id(order), id(process.reward), process.gamma)
    known = process.memo.get(Blocks)
    if known is None or known[0] != key:
        turn = np.full(process.state_count + 1, process.state_count)
        turn[order] = np.arange(len(order))
        level, first_target = np.zeros_like(turn), process.first_outcome[process.first_pair]
        interpreted(searches.sweep_levels)(order, first_target, process.successor, turn, level)
        acting, cuts = by_level(process, level)
        large = process.transition_count >= WORTH_A_BLOCK * len(cuts)
        schedule = (Blocks(process, acting), cuts) if large else None
        # The arrays are kept too, so that no other can take their ids.
        known = process.memo[Blocks] = (key, schedule, order, process.reward)
    found: tuple[Blocks, list[int]] | None = known[1]
    return found
