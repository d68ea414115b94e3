"""The part of an engine that finds out how a process is built, in numpy."""

import numpy as np

from mdpsolve.arrays import (
    Bools,
    Ints,
    Numbers,
    gather,
    offsets_of,
    owners,
)
from mdpsolve.model.process import Process
from mdpsolve.solvers.engines import rows, sharing
from mdpsolve.solvers.engines.kernels import samples
from mdpsolve.solvers.engines.numba_loader import Kernel, interpreted
from mdpsolve.solvers.engines.plain import blocks, ranking
from mdpsolve.solvers.engines.rows import (
    Glance,
    Links,
    Rows,
    SteadySteps,
    dynamics,
)

# About how many passes a caller makes that does not say.
MANY_PASSES = 50


class NumpyStructure:
    def run(self, kernel: Kernel) -> Kernel:
        """For the loops that numpy has no quick form of."""
        return interpreted(kernel)

    def rows(self, process: Process) -> Rows:
        return process.memo.get(Rows) or self.share_rows(process, MANY_PASSES)

    def share_rows(self, process: Process, passes: float) -> Rows:
        """Decide, if that is still open, whether so many passes repay a search for equal rows."""
        found: Rows | None = process.memo.get(Rows)
        if found is None or not found.shared:
            found = rows.own_rows(process)
            if sharing.sharing_pays(process, passes, self.run):
                shared = self._equal_rows(process)
                if 2 * len(shared.successor) <= process.transition_count:
                    found = shared
            process.memo[Rows] = found
        return found

    def _equal_rows(self, process: Process) -> Rows:
        return sharing.shared_by_numpy(process)

    def glance(self, process: Process) -> Glance:
        found: Glance | None = process.memo.get(Glance)
        if found is None:
            found = process.memo[Glance] = Glance(*self.run(samples.glance)(*dynamics(process)))
        return found

    def longest_row(self, process: Process) -> int:
        first_outcome = self.rows(process).first_outcome
        return int((first_outcome[1:] - first_outcome[:-1]).max(initial=0))

    def chance_of_ending(self, process: Process, pairs: Ints) -> Numbers:
        """For each of these pairs, the chance of reaching a terminal or the end."""
        outcomes, offsets = gather(process.first_outcome, pairs)
        ending = np.append(process.terminal, True).take(process.successor[outcomes])
        return np.add.reduceat(process.probability[outcomes] * ending, offsets[:-1])

    def steady_steps(self, process: Process, sign: int) -> SteadySteps:
        """They are not steady after all if `least_ending` is 0."""
        amounts = sign * process.reward
        others = np.flatnonzero(amounts <= 0)
        for pairs in (others[:: 1 + len(others) // 100], others):  # a sample often settles it
            chances = self.chance_of_ending(process, pairs)
            ending = process.one_minus_gamma + process.discount * chances
            if not (ending > 0).all():
                return SteadySteps(sign, 0.0, 0.0, 0.0)
        exception = (-amounts[others] / ending).max(initial=0)
        amounts[others] = np.inf
        return SteadySteps(sign, amounts.min(initial=np.inf), ending.min(initial=1), exception)

    def absorbing_states(self, process: Process) -> Ints:
        """Those that only ever stay put, for nothing."""
        first = process.first_pair[:-1]
        unpaid = process.reward.take(first, mode="clip") == 0
        likely: Ints = np.flatnonzero(unpaid & ~process.terminal)
        first_successor = process.successor.take(process.first_outcome.take(first.take(likely)))
        likely = likely.compress(first_successor == likely)
        if not len(likely):
            return likely
        pairs, pair_offsets = gather(process.first_pair, likely)
        outcomes, offsets = gather(process.first_outcome[process.first_pair], likely)
        staying = process.successor[outcomes] == np.repeat(likely, np.diff(offsets))
        absorbing: Bools = np.logical_and.reduceat(staying, offsets[:-1])
        absorbing &= np.logical_and.reduceat(process.reward[pairs] == 0, pair_offsets[:-1])
        return likely.compress(absorbing)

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

    def all_doomed(self, process: Process, allowed: Bools | None, order: Ints | None) -> bool:
        """A quick test that every allowed pair may lead, step by step, to the end.

        False proves nothing. `order` has each state after most of those that it leads to.
        """
        turn = np.arange(process.state_count + 1, dtype=np.int32)
        if order is not None:
            turn[order] = np.arange(process.state_count)
        turn[np.append(process.terminal, True)] = -1
        earliest = np.minimum.reduceat(turn[process.successor], process.first_outcome[:-1])
        closer = earliest < np.repeat(turn[:-1], ranking.pair_counts(process))
        return bool(closer.all() if allowed is None else closer[allowed].all())

    def all_may_end(self, process: Process, order: Ints | None) -> bool:
        """A quick test that every state has a way to the end. False proves nothing."""
        return False

    def numbered_in_order(self, process: Process, upward: bool) -> Ints | None:
        """The heights of `Components`, if a quick look shows that all links lead this one way."""
        count, acting = process.state_count, ranking.acting(process)
        if not process.pair_count:
            return None
        turns = np.append(np.arange(count, dtype=np.int32)[:: -1 if upward else 1], np.int32(-1))
        latest, starts = np.full(count, -1), process.first_outcome[acting.first_pairs]
        latest[acting.states] = np.maximum.reduceat(turns.take(process.successor), starts)
        latest = np.maximum.accumulate(latest[::-1] if upward else latest)
        if (latest >= np.arange(count)).any():
            return None
        # A run of states ends before the first one that has a link into it.
        cuts, most_runs = [0], process.transition_count // blocks.WORTH_A_BLOCK
        while cuts[-1] < count and len(cuts) <= most_runs:
            cuts.append(int(latest.searchsorted(cuts[-1])))
        if cuts[-1] < count:
            return None
        height = np.repeat(np.arange(1, len(cuts), dtype=np.int32), np.diff(cuts))
        return height[::-1].copy() if upward else height

    def renumbered(self, process: Process, order: Ints) -> Process | None:
        """A copy with the states in this order, for estimates only, if many sweeps repay it."""
        return None
