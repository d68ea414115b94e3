"""Solve a process one part after another, each after the parts that it leads to."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from mdpsolve.arrays import Ints, Numbers, gather, padded
from mdpsolve.model.process import Process
from mdpsolve.model.transitions.rows import Rows
from mdpsolve.solvers import compiled
from mdpsolve.solvers.bellman import Ranking
from mdpsolve.solvers.engine import loading
from mdpsolve.solvers.engine.choice import runnable, uses_numba
from mdpsolve.solvers.estimates.estimate import Estimate
from mdpsolve.solvers.graphs.components import Components, by_tarjan, small_components
from mdpsolve.solvers.graphs.expansion import expanded
from mdpsolve.solvers.kernels import in_place, searches
from mdpsolve.solvers.kernels.structures import Links, Standings, Sweep, Table

# Sweeps of a component that gain less than a digit in this many will not finish in time.
JUDGED_EVERY = 30
# A component of this many states stays in the cache in any order.
IN_CACHE_STATES = 2_000
# Transitions that no longer fit a core's cache, so that many sweeps repay a copy in their order.
WORTH_RENUMBERING = 100_000


def by_components(
    process: Process, start: Numbers | None, tolerance: float, patience: int
) -> Iterator[Estimate]:
    """One pass, if there are no cycles. Otherwise each component is swept until it is still."""
    if process.in_steps:
        for estimate in by_components(expanded(process), None, 0.0, patience):
            yield Estimate(estimate.values[: process.state_count], unfinished=estimate.unfinished)
        return
    parts = small_components(process) or by_tarjan(process)
    assert parts is not None
    if parts.acyclic:
        yield _in_one_pass(process, parts)
        return
    values, order = padded(process.zeros() if start is None else start), parts.order
    is_large = not parts.are_single_states and np.diff(parts.offsets).max() > IN_CACHE_STATES
    copy = renumbered(process, order) if is_large else None
    if copy is not None:
        values[:-1], order = values.take(parts.order), np.arange(len(order), dtype=np.int32)
    at_rest = runnable(in_place.settle, process)(
        Table.of(copy or process),
        Links(parts.offsets, order).unsigned(),
        in_place.Patience(tolerance, patience, JUDGED_EVERY),
        values,
    )
    if copy is not None:
        values[parts.order] = values[:-1].copy()
    yield Estimate(values[:-1], at_rounding=not tolerance, unfinished=not at_rest)


def _in_one_pass(process: Process, parts: Components) -> Estimate:
    if not uses_numba(process):
        acting = parts.order[np.count_nonzero(process.terminal) :]
        table, heights = InOrder(process, acting), parts.height.take(acting)
        values = np.zeros(len(acting) + 1)
        for low, high in pairwise(
            [*np.flatnonzero(np.diff(heights, prepend=-1)).tolist(), len(acting)]
        ):
            values[low:high] = table.backup(values, low, high)
        return Estimate(table.restored(values))
    standings = Standings.blank(process.state_count)
    summary = compiled.rank_in_place(process, standings.best, standings, Sweep(), parts.order)
    if not summary.residual < np.inf:
        return Estimate(standings.best[:-1], unfinished=True)
    # Each value is the very backup that a second pass would find.
    summary = summary._replace(least_change=0.0, greatest_change=0.0)
    return Estimate(standings.best[:-1], Ranking(standings, summary))


def renumbered(process: Process, order: Ints) -> Process | None:
    """A copy with the states in this order, if many sweeps in place will repay it.

    It is for estimates only: proofs read the rewards' magnitudes, which are not copied.
    """
    if process.size < WORTH_RENUMBERING or not uses_numba(process):
        return None
    position = np.full(process.state_count + 1, process.episode_end, dtype=np.int32)
    position[order] = np.arange(process.state_count, dtype=np.int32)
    table = Table.of(process)
    copy = table._replace(
        first_pair=np.empty_like(table.first_pair),
        first_outcome=np.empty_like(table.first_outcome),
        successor=np.empty_like(table.successor),
        probability=np.empty_like(table.probability),
        reward=np.empty_like(table.reward),
    )
    loading.compiled(searches.renumber)(table, order, position, copy)
    rows = Rows(copy.first_outcome.view(np.int32), copy.successor.view(np.int32), copy.probability)
    first_pair = copy.first_pair.view(np.int32)
    return process.rebuilt(Process, first_pair=first_pair, transitions=rows, reward=copy.reward)


class InOrder:
    """The states that act, renumbered so that numpy can back up any range of them at once.

    In its values, the terminals share the last place with the end of the episode.
    """

    def __init__(self, process: Process, order: Ints) -> None:
        self.position = np.full(process.state_count + 1, len(order))
        self.position[order] = np.arange(len(order))
        pairs, self._first_pair = gather(process.first_pair, order)
        rows = process.rows.take(pairs)
        self._rows = rows.leading_to(self.position.take(rows.successor))
        self._reward, self._gamma = process.reward.take(pairs), process.discount

    def restored(self, values: Numbers) -> Numbers:
        return values.take(self.position[:-1])

    def backup(self, values: Numbers, low: int, high: int) -> Numbers:
        """The new values of the states from `low` up to `high`."""
        rows, first_pair = self._rows, self._first_pair[low : high + 1]
        first_outcome = rows.first_outcome[first_pair[0] : first_pair[-1] + 1]
        outcomes = slice(first_outcome[0], first_outcome[-1])
        terms = values.take(rows.successor[outcomes])
        terms *= rows.probability[outcomes]
        q = np.add.reduceat(terms, first_outcome[:-1] - first_outcome[0])
        q *= self._gamma
        q += self._reward[first_pair[0] : first_pair[-1]]
        return np.maximum.reduceat(q, first_pair[:-1] - first_pair[0])
