"""The engine that needs nothing but numpy and scipy. It also works in fractions."""

from collections.abc import Callable
from functools import reduce
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np

from mdpsolve.arrays import (
    EPSILON,
    Bools,
    Ints,
    Numbers,
    first_marked,
    gather,
    offsets_of,
    owners,
)
from mdpsolve.model.process import Process
from mdpsolve.solvers.engines import blocks, factoring, rows
from mdpsolve.solvers.engines.kernels import backups
from mdpsolve.solvers.engines.numba_loader import Kernel, interpreted
from mdpsolve.solvers.engines.products import Product
from mdpsolve.solvers.engines.rows import (
    Advantages,
    Components,
    Layers,
    Links,
    Margin,
    Ranking,
    Rows,
    dynamics,
    padded,
    remembered,
)

# What numpy's calls cost in one pass over the transitions, in transitions.
OVERHEAD = 3_000
# How many synchronous sweeps do about what two in place would.
RELAXING_SWEEPS = 8
# Sweeps of a component that gain less than a digit in this many will not finish in time.
JUDGED_EVERY = 30


class Swept(NamedTuple):
    values: Numbers  # with a last 0 for the end
    least_change: float
    greatest_change: float


class PolicySweeps(Protocol):
    def adopt(self, choice: Ints) -> None: ...

    def sweep(self, values: Numbers) -> Swept:
        """One synchronous sweep under the choice. `values` has a last 0 for the end."""


class Wavefront(Protocol):
    def slide(self, still: Margin, toll: Margin | None, updates_per_state: int) -> bool:
        """Pass over the states once. Returns whether all came to rest within so many updates.

        A value is at rest once it changes by no more than `still`. With a `toll`, values only
        rise, and each update gives that up.
        """

    def values(self) -> Numbers: ...


class NumpyEngine:
    def __init__(self, with_scipy: bool = False) -> None:
        self._with_scipy = with_scipy

    @staticmethod
    def work_of_a_pass(process: Process) -> int:
        known = process.memo.get(Rows)
        if known is None:
            return OVERHEAD + process.transition_count
        return OVERHEAD + len(known.successor) + len(known.row_of_pair)

    def run(self, kernel: Kernel) -> Kernel:
        """For the loops that numpy has no quick form of."""
        return interpreted(kernel)

    def rows(self, process: Process) -> Rows:
        found: Rows | None = process.memo.get(Rows)
        if found is None:
            sharing = rows.likely_to_share(process)
            found = self._equal_rows(process) if sharing else rows.own_rows(process)
            process.memo[Rows] = found
        return found

    def longest_row(self, process: Process) -> int:
        self.rows(process)
        return _longest_row(process)

    def _equal_rows(self, process: Process) -> Rows:
        return rows.equal_rows(process)

    # Backups

    def product(self, process: Process) -> Product:
        found: Product | None = process.memo.get((Product, self._with_scipy))
        if found is None:
            found = Product(self.rows(process), process.state_count, self._with_scipy)
            process.memo[Product, self._with_scipy] = found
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
        acting, starts, width = _acting(process)
        if width:
            found = reduce(np.maximum, by_pair.reshape(-1, width).T)
        elif _few_actions(process):
            found = reduce(np.maximum, (by_pair.take(pairs) for pairs in _few_actions(process)))
        else:
            found = np.maximum.reduceat(by_pair, starts)
        if len(acting) == process.state_count:
            return found
        by_state = np.zeros(process.state_count, dtype=by_pair.dtype)
        by_state[acting] = found
        return by_state

    def backup(self, process: Process, values: Numbers) -> Numbers:
        return self.largest(process, self.look_ahead(process, values))

    def rank(self, process: Process, values: Numbers, known: Ranking | None = None) -> Ranking:
        """A state with a positive lead in `known` is sure to keep its pair. That may save work."""
        q = self.look_ahead(process, values)
        best = self.largest(process, q).copy()
        if np.isnan(best).any():  # inf - inf is never the best
            q[np.isnan(q)] = -np.inf
            best = self.largest(process, q).copy()
        winners = np.flatnonzero(q >= np.repeat(best, _pair_counts(process)))
        acting = _acting(process)
        if len(winners) > len(acting.states):  # some tie exactly
            states = process.pair_state.take(winners)
            winners = winners[np.append(True, states[1:] != states[:-1])]
        choice = np.full(process.state_count, -1)
        choice[acting.states] = winners
        q[winners] = -np.inf
        return Ranking(best, choice, np.where(choice < 0, np.inf, best - self.largest(process, q)))

    def first_tied(
        self,
        process: Process,
        values: Numbers,
        gross: Numbers,
        ranking: Ranking,
        close: Ints,
        slacks: tuple[float, float],
    ) -> tuple[Ints, float]:
        """The ranking's choice, moved in the `close` states to the first pair that ties with it.

        Also the most Q that a state gave up. Each Q may be off by its share `slacks[0]` of the
        reward and `slacks[1]` of the next state's `gross` value.
        """
        pairs, offsets = gather(process.first_pair, close)
        if 4 * len(pairs) < process.pair_count and not self.rows(process).shared:
            part, chosen = process.only(pairs), np.arange(len(pairs))
        else:
            part, chosen = process, pairs
        q = self.look_ahead(part, values)[chosen]
        slack = slacks[0] * part.reward_magnitude + slacks[1] * self.expect(part, gross)
        slack = slack[chosen]
        winners = ranking.choice[close] - process.first_pair[close] + offsets[:-1]
        floor = np.repeat(q[winners] - slack[winners], np.diff(offsets))
        first = first_marked(q + slack >= floor, offsets)
        choice = ranking.choice.copy()
        choice[close] = pairs[first]
        return choice, float((q[winners] - q[first]).max(initial=0))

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
        return ChainSweeps(self, process)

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
        values, sweep = padded(values), self.run(backups.sweep_in_place)
        sweep(order, *dynamics(process), process.reward, process.discount, values)
        return values[:-1]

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
        values, settle = padded(values), self.run(backups.settle)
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

    def relax(self, process: Process, values: Numbers) -> Numbers:
        """Some quick sweeps of any kind, which carry a change of policy several steps on."""
        for _ in range(RELAXING_SWEEPS):
            values = self.backup(process, values)
        return values

    def wavefront(self, process: Process, layers: Layers, values: Numbers) -> Wavefront:
        return blocks.Window(process, layers, values)

    # Linear systems

    def work_of_an_inverse(self, process: Process) -> float:
        """What it costs to make and use one, in transitions of a policy's sweeps."""
        count = process.state_count
        dense = count**3 / 40 if count <= factoring.DENSE_STATES else np.inf
        return min(dense, 300 * count + 50 * OVERHEAD) if self._with_scipy else dense

    def inverse(self, process: Process, choice: Ints) -> factoring.Inverse:
        """An approximate inverse of I - gamma P, for the chain of a choice that is sure to end."""
        chain = process.following(choice)
        count = chain.state_count
        sparse = count > 200 and chain.transition_count < 20 * count
        if count <= factoring.DENSE_STATES and not (self._with_scipy and sparse):
            return factoring.direct_inverse(chain, dense=True)
        if count <= factoring.DIRECT_STATES and sparse:
            return factoring.direct_inverse(chain, dense=False)
        return factoring.krylov_inverse(chain)

    def neighbourly(self, process: Process) -> tuple[Process, Ints] | None:
        """The process renumbered so that `inverse` is quicker, if it can be, and that order."""
        return None

    # Graphs

    def targets(self, process: Process, allowed: Bools | None) -> Links:
        """For each state, where its allowed pairs may lead. A target may be listed again."""
        part = process if allowed is None else process.only(np.flatnonzero(allowed))
        return Links(part.first_outcome[part.first_pair], part.successor)

    def transposed(self, links: Links, count: int) -> Links:
        """For each of `count` items, the lists that hold it."""
        offsets = offsets_of(np.bincount(links.items, minlength=count))
        return Links(offsets, owners(links.offsets)[np.argsort(links.items, kind="stable")])

    def redirected(self, successor: Ints, target: Ints) -> Ints:
        return target[successor]

    def all_doomed(self, process: Process, allowed: Bools, order: Ints | None) -> bool:
        """A quick test that every allowed pair may lead, step by step, to the end.

        False proves nothing. `order` has each state after most of those that it leads to.
        """
        turn = np.arange(process.state_count + 1, dtype=np.int32)
        if order is not None:
            turn[order] = np.arange(process.state_count)
        turn[np.append(process.terminal, True)] = -1
        earliest = np.minimum.reduceat(turn[process.successor], process.first_outcome[:-1])
        return bool(((earliest < np.repeat(turn[:-1], _pair_counts(process))) | ~allowed).all())


class ChainSweeps:
    def __init__(self, engine: NumpyEngine, process: Process) -> None:
        self._engine, self._process = engine, process
        self._expect: Callable[[Numbers], Numbers]

    def adopt(self, choice: Ints) -> None:
        process, table = self._process, self._engine.rows(self._process)
        self._acting = _acting(process).states
        pairs = choice[self._acting]
        self._paid = process.reward.take(pairs)
        if table.shared:
            chosen = table.row_of_pair.take(pairs).astype(np.intp)
            self._expect = lambda values: self._engine.expect_by_row(process, values).take(chosen)
        else:
            self._expect = self._engine.product(process).of_rows(pairs)

    def sweep(self, values: Numbers) -> Swept:
        q = self._expect(values)
        q *= self._process.discount
        q += self._paid
        following = np.zeros(len(values))
        following[self._acting if len(q) < len(values) - 1 else slice(-1)] = q
        change = following[:-1] - values[:-1]
        return Swept(following, change.min(), change.max())


class Acting(NamedTuple):
    states: Ints
    first_pairs: Ints
    width: int  # the number of actions, if many states all have the same few, and else 0


@remembered
def _acting(process: Process) -> Acting:
    states = np.flatnonzero(~process.terminal)
    counts = _pair_counts(process)[states]
    few = len(states) >= 1_000 and counts[0] <= 8 and (counts == counts[0]).all()
    return Acting(states, process.first_pair[states].astype(np.intp), int(counts[0]) if few else 0)


@remembered
def _few_actions(process: Process) -> list[Ints]:
    """Each state's first pair, its second or else its last, and so on, if many states have few."""
    states, first_pairs, _ = _acting(process)
    counts = _pair_counts(process)[states]
    if len(states) < 1_000 or counts.max() > 6:
        return []
    return [first_pairs + np.minimum(place, counts - 1) for place in range(counts.max())]


@remembered
def _longest_row(process: Process) -> int:
    first_outcome = process.memo[Rows].first_outcome
    return int((first_outcome[1:] - first_outcome[:-1]).max(initial=0))


@remembered
def _pair_counts(process: Process) -> Ints:
    return np.diff(process.first_pair).astype(np.intp)
