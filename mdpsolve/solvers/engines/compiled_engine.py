"""The engine whose loops numba compiles."""

from collections.abc import Callable

import numpy as np

from mdpsolve import progress
from mdpsolve.arrays import Bools, Ints, Numbers, offsets_of, reduce_segments
from mdpsolve.model.process import Process
from mdpsolve.solvers.engines import factoring, rows
from mdpsolve.solvers.engines.kernels import backups, krylov, searches, wavefront
from mdpsolve.solvers.engines.kernels.wavefront import LANES
from mdpsolve.solvers.engines.numba_loader import Kernel, compiled, in_parts
from mdpsolve.solvers.engines.numpy_engine import NumpyEngine, PolicySweeps, Swept, Wavefront
from mdpsolve.solvers.engines.rows import (
    Advantages,
    Components,
    IllConditioned,
    Layers,
    Links,
    Margin,
    Ranking,
    Rows,
    dynamics,
    padded,
    remembered,
)

NOT_WORKED_OUT = np.zeros(0)
# The share of the fill that an incomplete LU drops which is moved to its diagonal. All of it could
# make a pivot 0.
RELAXATION = 0.98
# How many layers enter the wavefront's window at each sweep.
LAYERS_AT_ONCE = 3
UPDATES_BETWEEN_REPORTS = 10_000_000
# Table entries for each transition, above which a state's actions share too few successors to be
# packed together.
MOST_PADDING = 10


class CompiledEngine(NumpyEngine):
    def run(self, kernel: Kernel) -> Kernel:
        return compiled(kernel)

    def _equal_rows(self, process: Process) -> Rows:
        originals = np.empty(process.pair_count // 2, np.int32)
        table = np.zeros(2 ** process.pair_count.bit_length(), np.int32)
        row_of_pair, bits = np.empty(process.pair_count, np.int32), process.probability.view("u8")
        count = compiled(backups.number_equal_rows)(
            process.first_outcome, process.successor, bits, table, row_of_pair, originals
        )
        if count < 0:
            return rows.own_rows(process)
        return rows.shared_rows(process, originals[:count], row_of_pair)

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
        return self.settle_by_loop(process, parts.order, parts.ends, values, tolerance, sweeps)

    def relax(self, process: Process, values: Numbers) -> Numbers:
        order, _ = _neighbourly_order(process)
        there_and_back = np.concatenate((order, order[::-1]))
        ends = np.array([len(there_and_back)], dtype=np.int32)
        return self.settle_by_loop(process, there_and_back, ends, values, 0.0, 1)[0]

    def wavefront(self, process: Process, layers: Layers, values: Numbers) -> Wavefront:
        width = (np.diff(layers.targets.offsets) + (LANES - 1)) & -LANES
        table_rows = (width + 1) * ((np.diff(process.first_pair) + (LANES - 1)) // LANES)
        if table_rows.sum(dtype=np.int64) * LANES > MOST_PADDING * process.transition_count:
            return super().wavefront(process, layers, values)
        return PackedWindow(process, layers, values, width, table_rows)

    def work_of_an_inverse(self, process: Process) -> float:
        return 0

    def inverse(self, process: Process, choice: Ints) -> factoring.Inverse:
        count, (order, position) = process.state_count, _neighbourly_order(process)
        used = choice[choice >= 0]
        room = int((process.first_outcome[used + 1] - process.first_outcome[used]).sum())
        lower, upper = _triangle(count, room), _triangle(count, room)
        inverse_pivots, excess, work = np.empty(count), np.empty(count), np.empty((8, count))
        outcomes = (
            process.first_outcome,
            process.successor,
            process.probability,
            process.discount,
            process.one_minus_gamma,
        )
        factors = (lower, upper, inverse_pivots, excess)
        compiled(krylov.factor)(
            order, position, choice, *outcomes, RELAXATION, lower, upper, inverse_pivots, excess
        )
        steps = factoring.most_krylov_steps(count)

        def inverse(right_side: Numbers, reduction: float) -> Numbers:
            answer = np.empty(count)
            solve = compiled(krylov.solve)
            reached, _ = solve(order, *factors, right_side, reduction, steps, work, answer)
            if not reached <= factoring.LEAST_REDUCTION:
                raise IllConditioned
            return answer

        return inverse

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


class PackedSweeps:
    """Keeps the policy's rows side by side, and copies only those that change."""

    def __init__(self, process: Process) -> None:
        self._process, count = process, process.state_count
        lengths = np.diff(process.first_outcome)
        longest = int(lengths.max())
        if longest * count <= min(process.transition_count, 1.3 * lengths.mean() * count):
            first_entry = np.arange(count + 1, dtype=np.int32) * longest
        else:
            first_entry = offsets_of(reduce_segments(np.maximum, lengths, process.first_pair))
        self._entries = int(first_entry[-1])
        targets, chances = np.zeros(self._entries, np.int32), np.zeros(self._entries)
        self._packed = (first_entry, targets, chances, np.zeros(count))
        self._held = np.full(count, -1)

    def adopt(self, choice: Ints) -> None:
        process = self._process
        arrays = (*dynamics(process)[1:], process.reward, choice, self._held, *self._packed)
        in_parts(compiled(backups.pack_policy), len(choice), None, self._entries, *arrays)

    def sweep(self, values: Numbers) -> Swept:
        following = np.empty(len(values))
        following[-1] = 0
        arrays = (*self._packed, self._process.discount, values, following)
        shares = (len(values) - 1, self._packed[0], self._entries)
        least, greatest = zip(
            *in_parts(compiled(backups.follow_policy), *shares, *arrays), strict=True
        )
        return Swept(following, min(least), max(greatest))


class PackedWindow:
    def __init__(
        self, process: Process, layers: Layers, values: Numbers, width: Ints, table_rows: Ints
    ) -> None:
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
        in_parts(compiled(wavefront.pack), *shares, *arrays, *graph, *self._tables)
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


def _triangle(count: int, room: int) -> krylov.Triangle:
    offsets, columns = np.empty(count + 1, np.uint32), np.empty(room, np.uint32)
    return krylov.Triangle(np.empty(count), offsets, columns, np.empty(room))


@remembered
def _neighbourly_order(process: Process) -> tuple[Ints, Ints]:
    """An order in which neighbours stand close, as an incomplete LU needs, and each position.

    Terminals have the last position, with the end of the episode.
    """
    count, first_target = process.state_count, process.first_outcome[process.first_pair]
    order = np.arange(count, dtype=np.int32)
    sample = np.flatnonzero(~process.terminal)[:: 1 + count // 50]
    distances = [
        np.abs(process.successor[first_target[sample] + offset] - sample)
        for offset in (0, (first_target[sample + 1] - first_target[sample]) - 1)
    ]
    if (
        np.count_nonzero(np.minimum(*np.where(distances, distances, count)) > count / 16)
        > len(sample) / 2
    ):
        seen = np.append(np.zeros(count, dtype=bool), True)
        compiled(searches.search_forward)(first_target, process.successor, seen, order)
    position = np.full(count + 1, count, dtype=np.int32)
    position[order] = np.arange(count, dtype=np.int32)
    position[:-1][process.terminal] = count
    return order, position
