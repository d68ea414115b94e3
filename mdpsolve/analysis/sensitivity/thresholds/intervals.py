"""Join what is optimal along a range into intervals of one policy.

Ties come and go, with rounding and at special points, and are no change of policy. An interval
lasts as long as one policy stays optimal, and a state keeps its action for as long as it can.
"""

from typing import NamedTuple

import numpy as np

from mdpsolve import limits
from mdpsolve.analysis.sensitivity.results import Interval
from mdpsolve.arrays import Bools, Ints, Number, first_marked, is_finite, pick
from mdpsolve.errors import NoAnswer, keyword
from mdpsolve.model.process import Process
from mdpsolve.solvers import graph
from mdpsolve.solvers.graphs.expansion import expanded
from mdpsolve.solvers.optimum.accuracy import Accuracy
from mdpsolve.solvers.optimum.optimum import optimum

# In a run of fewer steps than this, rounding cannot add up to a loss that shows.
LONG_RUN = 1_000_000


class Loops(NamedTuple):
    """With gamma = 1 a tied action may go round in a circle, and never earn its value."""

    process: Process  # with the transitions that there are here
    exempt: Bools  # states that need not end: they rest for ever at no reward, or are doomed

    def heading(self, allowed: Bools) -> Ints:
        """Allowed pairs that lead to an end or an exempt state. -1 there, and where none does."""
        whole, count = expanded(self.process), len(self.exempt)
        targets = whole.terminal | np.pad(self.exempt, (0, whole.state_count - count))
        allowed = np.pad(allowed, (0, whole.pair_count - len(allowed)), constant_values=True)
        return graph.approach(whole, targets, allowed)[:count]


class Best(NamedTuple):
    """What is optimal over a short stretch, with a row for each stage."""

    stages: Ints
    tied: Bools
    doomed: Bools
    loops: Loops | None = None


def first_in_each_state(process: Process, marked: Bools) -> Ints:
    """For each row of marks on the pairs: each state's first marked pair, or -1."""
    starts = np.arange(len(marked))[:, None] * process.pair_count
    offsets = np.append(starts + process.first_pair[:-1], marked.size)
    first = first_marked(marked.ravel(), offsets).reshape(len(marked), -1)
    return np.where(first < 0, -1, first - starts).astype(np.int32)


def loses_over_long_runs(process: Process, choice: Ints) -> bool:
    """Whether actions that tie up to rounding in each step fall short of the optimum together."""
    if process.one_minus_gamma * LONG_RUN > 1:
        return False
    try:
        best, earned = optimum(process).values, optimum(process.following(choice)).values
    except NoAnswer:
        return False
    finite = is_finite(best)
    allowed = Accuracy(process.reward_scale).allowed(best[finite])
    return bool((np.abs(best[finite] - earned[finite]) > 2 * allowed).any())


class Joiner:
    """Takes what is best at rising values of the parameter. None stands for unbounded values."""

    def __init__(self, process: Process) -> None:
        self.process = process
        self._closed: list[Interval] = []
        self._low: Number | None = None
        self._shared: Best | None = None  # what has been optimal since `_low`

    def continues_with(self, best: Best | None) -> bool:
        if best is None or self._shared is None:
            return best is self._shared and self._low is not None
        return self.policy_with(best) is not None

    def policy_with(self, best: Best) -> Ints | None:
        """The policy of the present interval, if it can go on through `best`."""
        shared = self._shared and self._in_common(self._shared, self._with_usable_ties(best))
        return shared.stages if shared else None

    def add(self, start: Number, best: Best | None) -> None:
        """`best` holds from `start` on."""
        if best is not None:
            best = self._with_usable_ties(best)
            if self._shared is not None and (shared := self._in_common(self._shared, best)):
                self._shared = shared
                return
        elif self.continues_with(None):
            return
        self._close(start)
        self._low, self._shared = start, best

    def _with_usable_ties(self, best: Best) -> Best:
        tied = best.tied.copy()
        if best.loops:
            tied[:, best.loops.exempt[self.process.pair_state]] = False
        for row, choice in zip(tied, best.stages, strict=True):
            row[choice[choice >= 0]] = True
        return best._replace(tied=tied)

    def _in_common(self, before: Best, after: Best) -> Best | None:
        if (before.doomed != after.doomed).any():
            return None
        # A free wait ties all along, but earns the value only where that has come down to 0.
        if before.loops and after.loops and (before.loops.exempt != after.loops.exempt).any():
            return None
        tied = before.tied & after.tied
        stages = first_in_each_state(self.process, tied)
        if ((stages < 0) & ~self.process.terminal).any():
            return None
        if after.loops:
            own = after.stages[0]
            if not pick(tied[0], own, True).all():
                own = np.where(after.loops.exempt, stages[0], after.loops.heading(tied[0]))
                if ((own < 0) & ~self.process.terminal).any():
                    return None
            stages = own[None]
        return after._replace(stages=stages, tied=tied)

    def _close(self, high: Number) -> None:
        """End the present interval. A state keeps its action from the one before, if it can."""
        if self._low is None:
            return
        if (best := self._shared) is None:
            self._closed.append(Interval(self._low, high, None))
            return
        stages = first_in_each_state(self.process, best.tied)
        if self._closed and (before := self._closed[-1].stages) is not None:
            kept = [pick(tied, choice) for tied, choice in zip(best.tied, before, strict=True)]
            stages = np.where(kept, before, stages)
        if best.loops and (stages != best.stages).any():
            moving = np.where(best.loops.exempt, -1, stages[0])
            circling = graph.trapped(best.loops.process.following(moving))
            stages = np.where(circling, best.stages, stages).astype(np.int32)
        self._closed.append(Interval(self._low, high, stages, best.doomed))
        count = len(self._closed)
        advice = f"narrow the range, or ask for one solution a point with {keyword('step')}"
        limits.require(count, limits.SWEEP_INTERVALS, "policies", advice)
        limits.require(count * stages.size, limits.KEPT_VALUES, "actions in the policies", advice)

    def intervals(self, low: Number, high: Number) -> list[Interval]:
        """All of them, once everything has been added."""
        self._close(high)
        return [self._closed[0]._replace(low=low), *self._closed[1:]]
