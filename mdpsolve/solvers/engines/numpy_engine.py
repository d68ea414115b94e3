"""The engine that needs nothing but numpy and scipy. It also works in fractions."""

from itertools import pairwise

import numpy as np

from mdpsolve.arrays import (
    EPSILON,
    Ints,
    Numbers,
    first_marked,
    gather,
)
from mdpsolve.model.process import Process
from mdpsolve.solvers.engines import factoring
from mdpsolve.solvers.engines.interfaces import Inverter, PolicySweeps, StageRunner, Wavefront
from mdpsolve.solvers.engines.kernels import in_place
from mdpsolve.solvers.engines.plain import blocks, ranking
from mdpsolve.solvers.engines.plain.evaluation import FEW_STATES, ChainSweeps, LibraryInverter
from mdpsolve.solvers.engines.plain.products import Product
from mdpsolve.solvers.engines.rows import (
    Advantages,
    Components,
    Layers,
    Margin,
    Ranking,
    Rows,
    Shortcuts,
    Slacks,
    Standings,
    Summary,
    dynamics,
    padded,
)
from mdpsolve.solvers.engines.structure import NumpyStructure
from mdpsolve.solvers.engines.sweeping_inverter import SweepingInverter

# What numpy's calls cost in one pass over the transitions, in transitions.
OVERHEAD = 3_000
# How many synchronous sweeps do about what two in place would.
RELAXING_SWEEPS = 4
# With fewer transitions than this for each state, those cost less than a round.
NARROW = 50
# Sweeps of a component that gain less than a digit in this many will not finish in time.
JUDGED_EVERY = 30
# BiCGSTAB alone gets this many steps for each digit, before a matrix is made.
STEPS_FOR_A_DIGIT = 25


class NumpyEngine(NumpyStructure):
    def __init__(self, with_scipy: bool = False) -> None:
        self._with_scipy = with_scipy

    @staticmethod
    def work_of_a_pass(process: Process) -> int:
        known = process.memo.get(Rows)
        if known is None:
            return OVERHEAD + process.transition_count
        return OVERHEAD + len(known.successor) + len(known.row_of_pair)

    @staticmethod
    def work_of_a_sweep(process: Process) -> int:
        """Under one policy."""
        own = process.transition_count * process.state_count // process.pair_count
        known = process.memo.get(Rows)
        return OVERHEAD + (min(own, len(known.successor)) if known else own)

    def sweeps_share_rows(self, process: Process) -> bool:
        """Whether all the distinct rows are less to read than one for each state."""
        table = self.rows(process)
        return table.shared and self.work_of_a_sweep(process) == OVERHEAD + len(table.successor)

    # Backups

    def product(self, process: Process) -> Product:
        key = (Product, self._with_scipy, self.rows(process).shared)
        found: Product | None = process.memo.get(key)
        if found is None:
            found = Product(self.rows(process), process.state_count, self._with_scipy)
            process.memo[key] = found
        return found

    def expect_by_row(self, process: Process, values: Numbers) -> Numbers:
        """`values` has a last 0 for the end."""
        return self.product(process)(values)

    def expect(self, process: Process, values: Numbers) -> Numbers:
        by_row, table = self.expect_by_row(process, padded(values)), self.rows(process)
        return by_row.take(table.row_of_pair) if table.shared else by_row

    def look_ahead(self, process: Process, values: Numbers) -> Numbers:
        q = self.expect(process, values)
        q *= process.discount
        q += process.reward
        return q

    def largest(self, process: Process, by_pair: Numbers) -> Numbers:
        """Each state's largest number, and 0 at terminals."""
        return ranking.largest(process, by_pair)

    def backup(self, process: Process, values: Numbers) -> Numbers:
        return self.largest(process, self.look_ahead(process, values))

    @np.errstate(invalid="ignore")
    def rank(
        self,
        process: Process,
        values: Numbers,
        standings: Standings,
        gain: float,
        shortcuts: Shortcuts,
    ) -> Summary:
        """Fill in the standings from one backup, less the `gain`. `values` has a last 0."""
        q = self.look_ahead(process, values[:-1])
        return ranking.rank(process, q, values, standings, gain, shortcuts.negligible)

    def greedy(
        self, process: Process, values: Numbers, gross: Numbers, slacks: Slacks, widest: float
    ) -> tuple[Numbers, Ints]:
        """The backup, and each state's first pair that ties for it. See `first_tied`."""
        with np.errstate(invalid="ignore"):
            best, choice, lead = ranking.best_and_close(
                process, self.look_ahead(process, values), widest
            )
        if not lead.all():
            choice, _ = self.first_tied(
                process, values, gross, Standings(best, choice, lead), slacks, widest
            )
        return best, choice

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
        """Rank, and change the values by sweeps of any kind that carry a gain several steps on."""
        if process.transition_count < NARROW * process.state_count:
            for _ in range(RELAXING_SWEEPS):
                values[:-1] = self.backup(process, values[:-1]) - gain
        summary = self.rank(process, values, standings, gain, shortcuts)
        values[:] = standings.best
        return summary

    def sweep_around(
        self, process: Process, values: Numbers, standings: Standings, gain: float, states: Ints
    ) -> None:
        """Many sweeps in place near these few states, if that costs less than sweeping them all."""

    def tell_copies_apart(self, process: Process, values: Numbers, standings: Standings) -> float:
        """Raise each lead of 0 that is over mere copies of the choice. Returns the least lead.

        Copies tie whatever the values are. It may stop at any other tie, and return 0.
        """
        return 0.0

    def climb(
        self,
        process: Process,
        values: Numbers,
        standings: Standings,
        gain: float,
        negligible: float,
    ) -> int:
        """Improve the choice and fill in its Q, perhaps from only some pairs. Returns the moves."""
        return self.rank(process, values, standings, gain, Shortcuts(negligible)).moved

    @np.errstate(invalid="ignore")
    def first_tied(
        self,
        process: Process,
        values: Numbers,
        gross: Numbers,
        found: Standings,
        slacks: Slacks,
        widest: float,
    ) -> tuple[Ints, float]:
        """The choice that was `found`, moved to the first pair that ties with it.

        Also the most Q that a state gave up. `gross` has the size of each value, which sets its
        slack. No tie is wider than `widest`.
        """
        close = np.flatnonzero(~(found.lead > widest))
        pairs, offsets = gather(process.first_pair, close)
        if 4 * len(pairs) < process.pair_count and not self.rows(process).shared:
            part, chosen = process.only(pairs), np.arange(len(pairs))
        else:
            part, chosen = process, pairs
        q = self.look_ahead(part, values)[chosen]
        slack = slacks.of_the_reward * part.reward_magnitude[chosen]
        slack += slacks.of_the_next_value * self.expect(part, gross)[chosen]
        winners = found.choice[close] - process.first_pair[close] + offsets[:-1]
        floor = np.repeat(q[winners] - slack[winners], np.diff(offsets))
        first = first_marked(q + slack >= floor, offsets)
        choice = found.choice.copy()
        choice[close] = pairs[first]
        return choice, float((q[winners] - q[first]).max(initial=0))

    def stage_runner(
        self, process: Process, horizon: int, slacks: Slacks, may_end: bool
    ) -> StageRunner | None:
        """None if the engine has nothing quicker than the textbook's loop."""
        return None

    def advantages(self, process: Process, values: Numbers) -> Advantages:
        starts, counts = process.first_outcome[:-1], np.diff(process.first_outcome)
        here = values[process.pair_state]
        terms = padded(values).take(process.successor)
        terms -= np.repeat(here, counts)
        terms *= process.probability
        found = process.reward + process.discount * np.add.reduceat(terms, starts)
        found -= process.one_minus_gamma * here
        if process.exact:
            return Advantages(found, np.zeros(len(found), dtype=object))
        magnitude = process.discount * np.add.reduceat(np.abs(terms, out=terms), starts)
        magnitude += process.reward_magnitude + process.one_minus_gamma * np.abs(here)
        return Advantages(found, (8 + counts) * EPSILON * magnitude)

    def policy_sweeps(self, process: Process) -> PolicySweeps:
        shared = self.sweeps_share_rows(process)
        return ChainSweeps(process, self.rows(process), self.product(process), shared)

    # Sweeps in place

    def sweep_in_place(self, process: Process, values: Numbers, order: Ints) -> Numbers:
        schedule = blocks.schedule_of(process, order)
        if schedule:
            table, cuts = schedule
            values = table.arranged(values)
            for low, high in pairwise(cuts):
                values[low:high] = table.backup(values, low, high)
            return table.restored(values)
        return self._sweep_by_loop(process, values, order)

    def _sweep_by_loop(self, process: Process, values: Numbers, order: Ints) -> Numbers:
        values, sweep = padded(values), self.run(in_place.sweep_in_place)
        sweep(order, *dynamics(process), process.reward, process.discount, values)
        return values[:-1]

    def in_one_pass(self, process: Process, parts: Components) -> Ranking | None:
        """The optimum of a process with no cycles, if the engine can rank as it goes."""
        return None

    def settle(
        self, process: Process, parts: Components, values: Numbers, tolerance: float, sweeps: int
    ) -> tuple[Numbers, bool]:
        """Sweep each component in turn until it is still. Also whether all came to rest."""
        if process.transition_count < blocks.WORTH_A_BLOCK * int(parts.height.max()):
            return self.settle_by_loop(
                process, parts.order, parts.ends, values, tolerance, sweeps, JUDGED_EVERY
            )
        order, cuts = blocks.by_level(process, parts.height)
        table = blocks.Blocks(
            blocks.with_loops_solved(process) if parts.looping else process, order
        )
        values = table.arranged(values)
        for low, high in pairwise(cuts):
            moving = len(parts.ends) < len(parts.order)
            values[low:high] = table.backup(values, low, high)
            # Values travel one step in each of these sweeps, so it takes more than in place.
            for _ in range(sweeps * 16):
                if not moving:
                    break
                new = table.backup(values, low, high)
                moving = bool(blocks.still_moving(values[low:high], new, Margin(tolerance)).any())
                values[low:high] = new
            if moving:
                return table.restored(values), False
        return table.restored(values), True

    def settle_by_loop(
        self,
        process: Process,
        order: Ints,
        ends: Ints,
        values: Numbers,
        tolerance: float,
        sweeps: int,
        judged_every: int | None = None,
    ) -> tuple[Numbers, bool]:
        values, settle = padded(values), self.run(in_place.settle)
        discounts = (process.discount, process.one_minus_gamma)
        at_rest = settle(
            order,
            ends,
            *dynamics(process),
            process.reward,
            *discounts,
            tolerance,
            sweeps,
            judged_every or sweeps,
            values,
            np.empty(len(order)),
        )
        return values[:-1], at_rest

    def wavefront(self, process: Process, layers: Layers, values: Numbers) -> Wavefront:
        return blocks.Window(process, layers, values)

    # Linear systems

    def work_of_an_inverse(self, process: Process) -> float:
        """What it costs to make and use one, in transitions of a policy's sweeps."""
        count = process.state_count
        dense = count**3 / 40 if count <= factoring.DENSE_STATES else np.inf
        return min(dense, 300 * count + 50 * OVERHEAD) if self._with_scipy else dense

    def inverter(self, process: Process) -> Inverter:
        by_a_matrix = LibraryInverter(process, self._with_scipy)
        if self._with_scipy and process.state_count > FEW_STATES:
            return self._sweeping_inverter(process, by_a_matrix, STEPS_FOR_A_DIGIT)
        return by_a_matrix

    def _sweeping_inverter(self, process: Process, other: Inverter, patience: int) -> Inverter:
        unpaid = self.policy_sweeps(process.paying(np.zeros(process.pair_count)))
        return SweepingInverter(process, unpaid, other, patience)
