"""The engine whose loops numba compiles."""

from functools import partial
from typing import Any

import numpy as np

from mdpsolve.arrays import Ints, Numbers, scattered
from mdpsolve.model.process import Process
from mdpsolve.solvers.engines import rows
from mdpsolve.solvers.engines.compiled.preconditioning import PreconditionedInverter
from mdpsolve.solvers.engines.compiled.stages import CompiledStages
from mdpsolve.solvers.engines.compiled.structure import CompiledStructure
from mdpsolve.solvers.engines.compiled.sweeps import CompiledSweeps, work_of_rows
from mdpsolve.solvers.engines.compiled.window import PackedWindow
from mdpsolve.solvers.engines.interfaces import Inverter, PolicySweeps, StageRunner, Wavefront
from mdpsolve.solvers.engines.kernels import backups, bounds, searches, sums
from mdpsolve.solvers.engines.numba_loader import compiled
from mdpsolve.solvers.engines.numpy_engine import JUDGED_EVERY, NumpyEngine
from mdpsolve.solvers.engines.rows import (
    Advantages,
    Components,
    Layers,
    Ranking,
    Shortcuts,
    Slacks,
    Standings,
    Summary,
    dynamics,
    padded,
)
from mdpsolve.solvers.engines.threads import in_parts

NOT_WORKED_OUT = np.zeros(0)
NUMBERING = np.zeros(0, dtype=np.int32)
# A component of this many states stays in the cache in any order.
IN_CACHE_STATES = 2_000
# The states around a few are this share of all, and their sweeps cost as much as so many passes.
NEIGHBOURHOOD = 32
LOCAL_PASSES = 3
# Those sweeps end once so many in a row have moved no state.
MOST_IDLE_SWEEPS = 12
# Rows this long are swept far faster than they are factored. With so many transitions in a sweep,
# that repays a few more steps of BiCGSTAB, run by scipy.
VERY_LONG_ROW = 128
WORTH_SWEEPING = 60_000
STEPS_FOR_A_DIGIT = 5


class CompiledEngine(CompiledStructure, NumpyEngine):
    def expect_by_row(self, process: Process, values: Numbers) -> Numbers:
        _, first_outcome, successor, probability = self.rows(process)
        expected = np.empty(len(first_outcome) - 1)
        arrays = (first_outcome, successor, probability, values, expected)
        work = work_of_rows(len(expected), len(successor))
        in_parts(compiled(sums.expect), len(expected), first_outcome, work, *arrays)
        return expected

    def _by_row(self, process: Process, values: Numbers) -> Numbers:
        return self.expect_by_row(process, values) if self.rows(process).shared else NOT_WORKED_OUT

    def backup(self, process: Process, values: Numbers) -> Numbers:
        standings = Standings.blank(process.state_count)
        self.rank(process, padded(values), standings, 0.0, Shortcuts())
        return standings.best[:-1]

    def rank(
        self,
        process: Process,
        values: Numbers,
        standings: Standings,
        gain: float,
        shortcuts: Shortcuts,
    ) -> Summary:
        table, by_row = self.rows(process), self._by_row(process, values)
        pairs = process.pair_count
        work = pairs if table.shared else work_of_rows(pairs, process.transition_count)
        arrays = (process.first_pair, *table, process.reward, process.discount, values, by_row)
        shares = (process.state_count, process.first_pair, work)
        rest = (*standings, gain, *shortcuts[:3])
        way = (NUMBERING, False, 0)
        return _joined(in_parts(compiled(backups.rank), *shares, *way, *arrays, *rest))

    def greedy(
        self, process: Process, values: Numbers, gross: Numbers, slacks: Slacks, widest: float
    ) -> tuple[Numbers, Ints]:
        best, choice, _ = found = Standings.blank(process.state_count)
        if not self.rank(process, padded(values), found, 0.0, Shortcuts()).least_lead > widest:
            choice, _ = self.first_tied(process, values, gross, found, slacks, widest)
        return best[:-1], choice

    def rank_in_place(
        self,
        process: Process,
        values: Numbers,
        standings: Standings,
        gain: float,
        shortcuts: Shortcuts,
        order: Ints | None,
        downward: bool,
    ) -> Summary:
        count = process.state_count if order is None else len(order)
        kernel: Any = compiled(backups.rank)
        way = (NUMBERING if order is None else order, downward, shortcuts.reach)
        arrays = (process.first_pair, *rows.own_rows(process), process.reward, process.discount)
        rest = (standings.choice, standings.lead, gain, *shortcuts[:3])

        def sweep(low: int, high: int) -> Any:
            # Each thread has values of its own, so that the result does not depend on their timing.
            own = values if high - low == count else values.copy()
            found = kernel(low, high, *way, *arrays, own, NOT_WORKED_OUT, own, *rest)
            if own is not values:
                standings.best[low:high] = own[low:high]
            return found

        work = process.transition_count // 2 if order is None else 0
        parts = in_parts(sweep, count, process.first_pair, work)
        if len(parts) > 1:
            values[:] = standings.best
        return _joined(parts)

    def sweep_around(
        self, process: Process, values: Numbers, standings: Standings, gain: float, states: Ints
    ) -> None:
        queue = np.empty(max(process.state_count // NEIGHBOURHOOD, 4 * len(states)), np.int32)
        seen = np.zeros(process.state_count + 1, dtype=bool)
        queue[: len(states)], seen[states], seen[-1] = states, True, True
        found = compiled(searches.widen)(*dynamics(process)[:3], seen, queue, len(states))
        nearby, enough, idle = queue[:found], 0.0, 0
        for sweep in range(LOCAL_PASSES * process.state_count // len(queue)):
            swept = self.rank_in_place(
                process, values, standings, gain, Shortcuts(), nearby, downward=sweep % 2 == 1
            )
            enough, idle = enough or swept.residual / 100, 0 if swept.moved else idle + 1
            if swept.residual <= enough or idle > MOST_IDLE_SWEEPS:
                break

    def tell_copies_apart(self, process: Process, values: Numbers, standings: Standings) -> float:
        arrays = (process.first_pair, *self.rows(process), process.reward, process.discount)
        return compiled(backups.leads_over_others)(*arrays, values, *standings[1:])

    def climb(
        self,
        process: Process,
        values: Numbers,
        standings: Standings,
        gain: float,
        negligible: float,
    ) -> int:
        count, (best, choice, _) = process.state_count, standings
        arrays = (*dynamics(process), process.reward, process.discount, values, best, choice)
        work = 6 * count * (2 + process.transition_count // process.pair_count)
        return sum(in_parts(compiled(backups.climb), count, None, work, *arrays, gain, negligible))

    def first_tied(
        self,
        process: Process,
        values: Numbers,
        gross: Numbers,
        found: Standings,
        slacks: Slacks,
        widest: float,
    ) -> tuple[Ints, float]:
        choice, rewards = found.choice.copy(), (process.reward, process.reward_magnitude)
        arrays = (process.first_pair, *self.rows(process), *rewards, process.discount)
        rest = (padded(values), padded(gross), *slacks, widest, found.best, choice, found.lead)
        shares = (process.state_count, process.first_pair, process.pair_count)
        return choice, max(in_parts(compiled(backups.first_tied), *shares, *arrays, *rest))

    def stage_runner(
        self, process: Process, horizon: int, slacks: Slacks, may_end: bool
    ) -> StageRunner | None:
        rows, longest = self.rows(process), self.longest_row(process)
        return CompiledStages(process, rows, horizon, slacks, longest, may_end)

    def advantages(self, process: Process, values: Numbers) -> Advantages:
        found = Advantages(np.empty(process.pair_count), np.empty(process.pair_count))
        arrays = (*dynamics(process), process.reward, process.reward_magnitude)
        rest = (process.discount, process.one_minus_gamma, padded(values), *found)
        shares = (process.state_count, process.first_pair, process.transition_count)
        in_parts(compiled(bounds.advantages), *shares, *arrays, *rest)
        return found

    def policy_sweeps(self, process: Process) -> PolicySweeps:
        if self.sweeps_share_rows(process):
            by_row = partial(self.expect_by_row, process)
            return CompiledSweeps(process, self.rows(process), self.longest_row(process), by_row)
        own = rows.own_rows(process)
        return CompiledSweeps(process, own, self.longest_row(process), lambda _: NOT_WORKED_OUT)

    def sweep_in_place(self, process: Process, values: Numbers, order: Ints) -> Numbers:
        return self._sweep_by_loop(process, values, order.astype(np.int32))

    def in_one_pass(self, process: Process, parts: Components) -> Ranking | None:
        best, choice, lead = standings = Standings.blank(process.state_count)
        order, downward = (None, parts.order[0] > 0) if parts.numbered else (parts.order, False)
        way = (NUMBERING if order is None else order, bool(downward), 0)
        arrays = (process.first_pair, *rows.own_rows(process), process.reward, process.discount)
        rest = (best, NOT_WORKED_OUT, *standings, 0.0, *Shortcuts()[:3])
        kernel: Any = compiled(backups.rank)
        summary = Summary(*kernel(0, process.state_count, *way, *arrays, *rest))
        if not summary.residual < np.inf:
            return None
        # Each value is the very backup that a second pass would find.
        summary = summary._replace(least_change=0.0, greatest_change=0.0)
        return Ranking(best[:-1], choice, lead, summary)

    def settle(
        self, process: Process, parts: Components, values: Numbers, tolerance: float, sweeps: int
    ) -> tuple[Numbers, bool]:
        order, one_pass = parts.order, len(parts.ends) == len(parts.order)
        large = not one_pass and np.diff(parts.ends, prepend=0).max() > IN_CACHE_STATES
        copy = self.renumbered(process, order) if large else None
        if copy is None:
            return self.settle_by_loop(
                process, order, parts.ends, values, tolerance, sweeps, JUDGED_EVERY
            )
        in_order = np.arange(len(order), dtype=np.int32)
        values, at_rest = self.settle_by_loop(
            copy, in_order, parts.ends, values.take(order), tolerance, sweeps, JUDGED_EVERY
        )
        return scattered(values, order), at_rest

    def wavefront(self, process: Process, layers: Layers, values: Numbers) -> Wavefront:
        return PackedWindow(process, layers, values)

    def work_of_an_inverse(self, process: Process) -> float:
        return 0

    def inverter(self, process: Process) -> Inverter:
        factored = PreconditionedInverter(
            process, self.rows(process), self.glance(process).shuffled
        )
        long_rows = process.transition_count >= VERY_LONG_ROW * process.pair_count
        if long_rows and self.work_of_a_sweep(process) >= WORTH_SWEEPING:
            return self._sweeping_inverter(process, factored, STEPS_FOR_A_DIGIT)
        return factored


def _joined(parts: list[Any]) -> Summary:
    if len(parts) == 1:
        return Summary(*parts[0])
    moved, least, greatest, largest, smallest, lead = zip(*parts, strict=True)
    return Summary(sum(moved), min(least), max(greatest), max(largest), min(smallest), min(lead))
