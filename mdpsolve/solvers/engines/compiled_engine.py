"""The engine whose loops numba compiles."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mdpsolve.arrays import Bools, Ints, Numbers
from mdpsolve.model.names import Names
from mdpsolve.model.process import Process
from mdpsolve.solvers.engines import factoring, rows
from mdpsolve.solvers.engines.kernels import backups, searches
from mdpsolve.solvers.engines.numba_loader import Kernel, compiled, in_parts
from mdpsolve.solvers.engines.numpy_engine import JUDGED_EVERY, NumpyEngine, PolicySweeps, Wavefront
from mdpsolve.solvers.engines.packed import PackedSweeps, PackedWindow
from mdpsolve.solvers.engines.preconditioning import PreconditionedInverse, neighbourly_order
from mdpsolve.solvers.engines.rows import (
    Advantages,
    Components,
    Layers,
    Links,
    Ranking,
    Rows,
    dynamics,
    padded,
)

NOT_WORKED_OUT = np.zeros(0)
# A table with this many bits holds any likely number of distinct rows, and stays in the cache.
MOST_HASH_BITS = 19
# Transitions that no longer fit a core's cache, so that many sweeps repay a copy in their order.
WORTH_RENUMBERING = 100_000


class CompiledEngine(NumpyEngine):
    def run(self, kernel: Kernel) -> Kernel:
        return compiled(kernel)

    def _equal_rows(self, process: Process) -> Rows:
        """Each thread numbers the rows of some pairs. Their distinct rows are then merged."""
        own, row_of_pair = rows.own_rows(process), np.empty(process.pair_count, np.int32)
        shares = (process.pair_count, process.first_outcome, process.transition_count)
        parts = in_parts(_numbered_rows, *shares, own, row_of_pair)
        originals = np.concatenate([part.originals for part in parts])
        if 2 * len(originals) > process.pair_count * len(parts):
            return own
        if len(parts) > 1:
            merged, first = np.empty(len(originals), np.int32), 0
            kept = _numbered_rows(0, len(originals), rows.gathered(process, originals), merged)
            for low, high, distinct in parts:
                numbers = merged[first : first + len(distinct)]
                compiled(searches.redirect)(low, high, row_of_pair, numbers, row_of_pair)
                first += len(distinct)
            originals = originals[kept.originals]
        return rows.shared_rows(process, originals, row_of_pair)

    def expect_by_row(self, process: Process, values: Numbers) -> Numbers:
        _, first_outcome, successor, probability = self.rows(process)
        expected = np.empty(len(first_outcome) - 1)
        arrays = (first_outcome, successor, probability, values, expected)
        in_parts(compiled(backups.expect), len(expected), first_outcome, len(successor), *arrays)
        return expected

    def backup(self, process: Process, values: Numbers) -> Numbers:
        return self.rank(process, values).best

    def rank(self, process: Process, values: Numbers, known: Ranking | None = None) -> Ranking:
        count, table, values = process.state_count, self.rows(process), padded(values)
        if known is None:
            ranking = Ranking(np.empty(count), np.empty(count, np.int64), np.zeros(count))
        else:
            ranking = Ranking(np.empty(count), known.choice.copy(), known.lead.copy())
        by_row = self.expect_by_row(process, values) if table.shared else NOT_WORKED_OUT
        work = process.pair_count if table.shared else process.transition_count
        arrays = (process.first_pair, *table, process.reward, process.discount, values, by_row)
        in_parts(compiled(backups.rank), count, process.first_pair, work, *arrays, *ranking)
        return ranking

    def first_tied(
        self,
        process: Process,
        values: Numbers,
        gross: Numbers,
        ranking: Ranking,
        close: Ints,
        slacks: tuple[float, float],
    ) -> tuple[Ints, float]:
        choice, rewards = ranking.choice.copy(), (process.reward, process.reward_magnitude)
        arrays = (process.first_pair, *self.rows(process), *rewards, process.discount)
        tables = (padded(values), padded(gross), *slacks, ranking.best, choice)
        return choice, compiled(backups.first_tied)(close, *arrays, *tables)

    def advantages(self, process: Process, values: Numbers) -> Advantages:
        found = Advantages(np.empty(process.pair_count), np.empty(process.pair_count))
        arrays = (*dynamics(process), process.reward, process.reward_magnitude)
        rest = (process.discount, process.one_minus_gamma, padded(values), *found)
        shares = (process.state_count, process.first_pair, process.transition_count)
        in_parts(compiled(backups.advantages), *shares, *arrays, *rest)
        return found

    def policy_sweeps(self, process: Process) -> PolicySweeps:
        if self.rows(process).shared:
            return super().policy_sweeps(process)
        return PackedSweeps(process)

    def sweep_in_place(self, process: Process, values: Numbers, order: Ints) -> Numbers:
        return self._sweep_by_loop(process, values, order.astype(np.int32))

    def settle(
        self, process: Process, parts: Components, values: Numbers, tolerance: float, sweeps: int
    ) -> tuple[Numbers, bool]:
        order, one_pass = parts.order, len(parts.ends) == len(parts.order)
        if one_pass or process.transition_count < WORTH_RENUMBERING:
            return self.settle_by_loop(
                process, order, parts.ends, values, tolerance, sweeps, JUDGED_EVERY
            )
        in_order = np.arange(len(order), dtype=np.int32)
        values, at_rest = self.settle_by_loop(
            self._renumbered(process, order),
            in_order,
            parts.ends,
            values.take(order),
            tolerance,
            sweeps,
            JUDGED_EVERY,
        )
        restored = np.empty(len(order))
        restored[order] = values
        return restored, at_rest

    def _renumbered(self, process: Process, order: Ints) -> Process:
        known = process.memo.get(searches.renumber)
        if known is None or known[0] is not order:
            position = np.full(process.state_count + 1, process.episode_end, dtype=np.int32)
            position[order] = np.arange(process.state_count, dtype=np.int32)
            old_pair = np.empty(process.pair_count, np.int32)
            copies: list[Any] = [np.empty_like(each) for each in dynamics(process)]
            renumber: Callable[..., None] = compiled(searches.renumber)
            renumber(order, position, *dynamics(process), old_pair, *copies)
            known = process.memo[searches.renumber] = (order, old_pair, copies)
        _, old_pair, (first_pair, first_outcome, successor, probability) = known
        return process.rebuilt(
            Process,
            states=Names.numbered(process.state_count),
            first_pair=first_pair,
            first_outcome=first_outcome,
            successor=successor,
            probability=probability,
            reward=process.reward.take(old_pair),
            reward_magnitude=process.reward_magnitude.take(old_pair),
        )

    def relax(self, process: Process, values: Numbers) -> Numbers:
        order = np.arange(process.state_count, dtype=np.int32)
        there_and_back = np.concatenate((order, order[::-1]))
        ends = np.array([len(there_and_back)], dtype=np.int32)
        return self.settle_by_loop(process, there_and_back, ends, values, 0.0, 1)[0]

    def wavefront(self, process: Process, layers: Layers, values: Numbers) -> Wavefront:
        return PackedWindow(process, layers, values)

    def work_of_an_inverse(self, process: Process) -> float:
        return 0

    def inverse(self, process: Process, choice: Ints) -> factoring.Inverse:
        return PreconditionedInverse(process, self.rows(process), choice)

    def neighbourly(self, process: Process) -> tuple[Process, Ints] | None:
        order = neighbourly_order(process)
        return None if order is None else (self._renumbered(process, order), order)

    def targets(self, process: Process, allowed: Bools | None) -> Links:
        offsets = np.zeros(process.state_count + 1, np.int32)
        items = np.empty(process.transition_count + 1, np.int32)
        usable = np.ones(process.pair_count, dtype=bool) if allowed is None else allowed
        last_seen = np.zeros_like(offsets)
        compiled(searches.list_targets)(*dynamics(process)[:3], usable, last_seen, offsets, items)
        return Links(offsets, items[: offsets[-1]])

    def transposed(self, links: Links, count: int) -> Links:
        offsets, items = np.zeros(count + 2, np.int32), np.empty(len(links.items), np.int32)
        compiled(searches.transpose)(*links, offsets, items)
        return Links(offsets[:-1], items)

    def redirected(self, successor: Ints, target: Ints) -> Ints:
        count, redirected = len(successor), np.empty_like(successor)
        in_parts(
            compiled(searches.redirect), count, None, count // 4, successor, target, redirected
        )
        return redirected

    def all_doomed(self, process: Process, allowed: Bools, order: Ints | None) -> bool:
        doomed, remaining = np.append(process.terminal, True), process.state_count
        order = np.arange(process.state_count, dtype=np.int32) if order is None else order
        while True:
            before = remaining
            remaining = compiled(searches.mark_doomed)(
                order, *dynamics(process)[:3], allowed, doomed
            )
            if not 0 < remaining < 0.75 * before:
                return not remaining


class Numbered(NamedTuple):
    low: int
    high: int
    originals: Ints  # one pair for each distinct row among the pairs from low up to high


def _numbered_rows(low: int, high: int, own: Rows, row_of_pair: Ints) -> Numbered:
    table = np.zeros(2 ** min((high - low).bit_length(), MOST_HASH_BITS), np.int32)
    originals, bits = np.empty(high - low, np.int32), own.probability
    count = compiled(backups.number_equal_rows)(
        low, high, own.first_outcome, own.successor, bits.view("u8"), table, row_of_pair, originals
    )
    return Numbered(low, high, originals[:count])
