"""Improve a policy with as little reading of the other actions as will do."""

import numpy as np

from mdpsolve.arrays import Ints, Numbers
from mdpsolve.model.process import Process
from mdpsolve.solvers import bellman, graph
from mdpsolve.solvers.engines.rows import Ranking, Shortcuts, Standings, Summary, padded
from mdpsolve.solvers.engines.selection import engine_for
from mdpsolve.solvers.fast.estimate import NARROW, UNSETTLED

# With this many pairs for each state, a pass over them all costs more than an evaluation.
WORTH_CLIMBING = 30
# With fewer than this, keeping track of the leads costs what it saves.
WORTH_SKIPPING = 3
# A sweep in place that moves more than this share of the states is followed by one back.
RESTLESS = 0.1
# Near the optimum, each round should cut the residual by far more than this.
CREEPING = 3
# After so many rounds in which it does not, a gain is carried on as if all ahead would share it.
# That may overshoot, so the wait is doubled each time.
LONG_CREEP = 4


class RoughImprovement:
    def __init__(self, process: Process, start: Numbers | None, order: Ints | None) -> None:
        """`order` is for the sweeps in place, if that is not the numbering."""
        count, engine = process.state_count, engine_for(process, passes=0)
        self._process = process
        self.doubt = 0.0  # a lead no larger might hide a tie, so it is always measured afresh
        self._standings = Standings.blank(count)
        self.choice = self._standings.choice
        self._narrow = process.transition_count < NARROW * count
        self._skipping = process.pair_count >= WORTH_SKIPPING * count
        shared, wide = engine.rows(process).shared, process.pair_count >= WORTH_CLIMBING * count
        self.in_place_pays = not shared and not wide
        self.climbing = wide and not shared and start is None
        self._climbs = 0
        if self.climbing:
            self.choice[:] = process.first_choice()
        self._order, self._downward = order, order is not None or not engine.glance(process).upward
        if start is None and not self._narrow and not wide:
            start = bellman.best_of(process, process.reward)  # which saves a pass
        self.values = np.zeros(count + 1) if start is None else padded(start)
        # The values at which the leads were measured, and how far from those they may have been.
        self._measured_at: Numbers | None = None
        self._blur = self._largest = 0.0
        self._last = Summary(count, -np.inf, np.inf, 0.0, 0.0, 0.0)
        # Whether a border between two actions is moving along, a few states in each round.
        self.creeping = False
        self._crept, self._long_creep = 0, LONG_CREEP  # in rounds

    def by_backup(self, gain: float, negligible: float) -> Ranking:
        """One synchronous sweep, which leaves the values as they are until `advance`."""
        process, (best, choice, lead) = self._process, self._standings
        shortcuts = self._shortcuts(negligible)
        engine = engine_for(process, passes=2)
        summary = engine.rank(process, self.values, self._standings, gain, shortcuts)
        summary = self._without_copies(summary)
        self._note_leads(summary, 0.0)
        return Ranking(best[:-1], choice, lead, summary)

    def advance(self) -> None:
        """Take the backup as the values. The old ones become room for the next."""
        best, choice, lead = self._standings
        self.values, self._standings = best, Standings(self.values, choice, lead)

    def in_place(self, gain: float, negligible: float) -> Summary:
        """Sweeps that carry a gain on through many states, up and down the order in turn."""
        few, was_creeping = 2 * UNSETTLED * len(self.choice), self.creeping
        before = self.choice.copy() if 0 < self._last.moved <= few else None
        if self._crept >= self._long_creep:
            self._long_creep *= 2
        self._crept = self._crept + 1 if was_creeping else 0
        summary = self._sweep(gain, negligible)
        if self._narrow and (summary.moved > RESTLESS * len(self.choice) or was_creeping):
            creeping, back = self.creeping, self._sweep(gain, negligible)
            summary, self.creeping = back if back.moved else summary, creeping
        if self.creeping and was_creeping and before is not None:
            moved = (self.choice != before).nonzero()[0]
            if len(moved) <= few:
                engine, self._measured_at = engine_for(self._process, passes=0), None
                engine.sweep_around(self._process, self.values, self._standings, gain, moved)
        return summary

    def _sweep(self, gain: float, negligible: float) -> Summary:
        process, shortcuts = self._process, self._shortcuts(negligible)
        self._downward = not self._downward
        if self._crept >= self._long_creep and self._order is None:
            shortcuts = shortcuts._replace(reach=process.state_count)
        summary = engine_for(process, passes=4).rank_in_place(
            process, self.values, self._standings, gain, shortcuts, self._order, self._downward
        )
        summary = self._without_copies(summary)
        self._note_leads(summary, max(summary.greatest_change, 0) - min(summary.least_change, 0))
        return summary

    def by_climbing(self, gain: float, negligible: float) -> int:
        """Try only some pairs near each choice, for as long as that moves many states."""
        process, first = self._process, not self._climbs
        engine = engine_for(process, passes=1)
        moved = engine.climb(process, self.values, self._standings, gain, negligible)
        self.advance()
        self._climbs += 1
        self.climbing = first or moved > UNSETTLED * len(self.choice)
        # The other pairs have not been tried, so the policy is not known to be settled.
        return len(self.choice) if first else max(moved, 1)

    def _without_copies(self, summary: Summary) -> Summary:
        """A tie between copies of one pair needs no close values to be told."""
        if summary.least_lead or not self.doubt or summary.moved > UNSETTLED * len(self.choice):
            return summary
        engine = engine_for(self._process, passes=0)
        least_lead = engine.tell_copies_apart(self._process, self.values, self._standings)
        return summary._replace(least_lead=least_lead)

    def _note_leads(self, summary: Summary, blur: float) -> None:
        few_moved = 0 < summary.moved <= UNSETTLED * len(self.choice)
        self.creeping = few_moved and summary.residual > self._last.residual / CREEPING
        self._last, self._measured_at = summary, None
        if self._skipping and summary.moved < RESTLESS * len(self.choice):
            self._measured_at, self._blur = self.values.copy(), blur
            self._largest = summary.largest + summary.residual

    def _shortcuts(self, negligible: float) -> Shortcuts:
        """No Q gains on another by more than the span of the change in the values."""
        if self._measured_at is None:
            return Shortcuts(negligible)
        process = self._process
        change = np.subtract(self.values, self._measured_at, out=self._measured_at)
        if not graph.may_end(process):
            change = change[:-1]
        low, high = float(np.minimum.reduce(change)), float(np.maximum.reduce(change))
        # Each Q was rounded, then and now. Leads must also stay clear of any tie.
        largest = self._largest + max(high, -low)
        drift = high - low + self._blur + 4 * bellman.rounding_of_q(process, largest)
        return Shortcuts(negligible, drift, self.doubt + 16 * bellman.widest_tie(process, largest))
