"""The improvement step of modified policy iteration."""

import numpy as np

from mdpsolve.arrays import Ints, Numbers, padded
from mdpsolve.model.process import Process
from mdpsolve.solvers import bellman, compiled
from mdpsolve.solvers.bellman import Ranking
from mdpsolve.solvers.engine.choice import uses_numba
from mdpsolve.solvers.estimates.estimate import NARROW, UNSETTLED
from mdpsolve.solvers.graphs.links import glance
from mdpsolve.solvers.kernels.structures import Standings, Summary, Sweep

# With this many pairs for each state, a pass over them all costs more than an evaluation.
WORTH_CLIMBING = 30
# A sweep in place that moves more than this share of the states is followed by one back.
RESTLESS = 0.1
# Near the optimum, each round should cut the residual by far more than this factor.
CREEPING = 3
# After so many rounds in which it does not, a gain is carried on as if all the states ahead would
# share it. That may overshoot, so the wait is doubled each time.
LONG_CREEP = 4
# On the numpy engine, so many synchronous sweeps stand in for two in place.
RELAXING_SWEEPS = 4


class RoughImprovement:
    """It holds the values, which have a last 0 for the end of the episode."""

    def __init__(self, process: Process, start: Numbers | None, order: Ints | None) -> None:
        """`order` is for the sweeps in place, if they are not to follow the numbering."""
        count, self._process, self._order = process.state_count, process, order
        self._standings = Standings.blank(count)
        self.choice = self._standings.choice
        self._narrow = process.size < NARROW * count
        wide = process.pair_count >= WORTH_CLIMBING * count
        self._compiled = uses_numba(process) and not process.in_steps
        self.in_place_pays = not wide and (
            self._compiled or (self._narrow and not process.in_steps)
        )
        self.climbing = wide and self._compiled and start is None
        self._climbs = 0
        if self.climbing:
            self.choice[:] = process.first_choice()
        self._downward = order is not None or not (self._compiled and glance(process).upward)
        if start is None and not self._narrow and not wide:
            start = bellman.best_of(process, process.reward)  # which saves a pass
        self.values = np.zeros(count + 1) if start is None else padded(start)
        self._residual = np.inf  # of the round before
        # Whether a border between two actions is moving along, a few states in each round.
        self.creeping = False
        self._rounds_crept, self._long_creep = 0, LONG_CREEP

    def by_backup(self, sweep: Sweep) -> Ranking:
        """One synchronous sweep, which leaves the values as they are until `advance`."""
        summary = bellman.rank_into(self._process, self.values, self._standings, sweep)
        self._watch(summary)
        return Ranking(self._standings, summary)

    def advance(self) -> None:
        """Take the backup as the values. The old values become room for the next backup."""
        self.values, self._standings = (
            self._standings.best,
            self._standings._replace(best=self.values),
        )

    def in_place(self, sweep: Sweep) -> Summary:
        """Sweeps that carry a gain on through many states, up and down the order in turn."""
        if not self._compiled:
            for _ in range(RELAXING_SWEEPS):
                self.values[:-1] = bellman.backup(self._process, self.values[:-1]) - sweep.gain
            summary = self.by_backup(sweep).summary
            self.advance()
            return summary
        was_creeping = self.creeping
        if self._rounds_crept >= self._long_creep:
            self._long_creep *= 2
        self._rounds_crept = self._rounds_crept + 1 if was_creeping else 0
        summary = self._sweep_in_place(sweep)
        if self._narrow and (summary.moved > RESTLESS * len(self.choice) or was_creeping):
            creeping, back = self.creeping, self._sweep_in_place(sweep)
            summary, self.creeping = back if back.moved else summary, creeping
        return summary

    def _sweep_in_place(self, sweep: Sweep) -> Summary:
        self._downward = not self._downward
        extrapolating = self._rounds_crept >= self._long_creep and self._order is None
        sweep = Sweep(sweep.gain, sweep.negligible, self._downward, True, extrapolating)
        summary = compiled.rank_in_place(
            self._process, self.values, self._standings, sweep, self._order
        )
        self._watch(summary)
        return summary

    def by_climbing(self, sweep: Sweep) -> int:
        """Try only some pairs near each choice, for as long as that moves many states."""
        moved = compiled.climb(self._process, self.values, self._standings, sweep)
        self.advance()
        self._climbs += 1
        self.climbing = self._climbs == 1 or moved > UNSETTLED * len(self.choice)
        # The other pairs have not been tried, so the policy is not known to be settled.
        return len(self.choice) if self._climbs == 1 else max(moved, 1)

    def _watch(self, summary: Summary) -> None:
        few_moved = 0 < summary.moved <= UNSETTLED * len(self.choice)
        self.creeping = few_moved and summary.residual > self._residual / CREEPING
        self._residual = summary.residual
