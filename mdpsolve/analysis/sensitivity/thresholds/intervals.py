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


class _Closed(NamedTuple):
    low: Number
    best: Best | None  # without its ties, which would fill the memory
    lasting: Ints  # of each state's best actions, the one that has been best the longest
    renewed: Bools  # the states in which no action has lasted from the interval before


class Joiner:
    """Takes what is best at rising values of the parameter. None stands for unbounded values."""

    def __init__(self, process: Process) -> None:
        self.process = process
        self._closed: list[_Closed] = []
        self._low: Number | None = None
        self._shared: Best | None = None  # what has been optimal since `_low`
        self._lasting: Bools | None = None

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
        self._close()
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

    def _close(self) -> None:
        if self._low is None:
            return
        shared, process = self._shared, self.process
        if shared is None:
            nothing = np.zeros(0, dtype=bool)
            self._closed.append(_Closed(self._low, None, nothing.astype(np.int32), nothing))
            self._lasting = None
            return
        lasting = shared.tied & (False if self._lasting is None else self._lasting)
        renewed = first_in_each_state(process, lasting) < 0
        self._lasting = np.where(renewed[:, process.pair_state], shared.tied, lasting)
        kept = shared._replace(tied=shared.tied[:, :0].copy())
        first = first_in_each_state(process, self._lasting)
        self._closed.append(_Closed(self._low, kept, first, renewed))
        count = len(self._closed)
        advice = f"narrow the range, or ask for one solution a point with {keyword('step')}"
        limits.require(count, limits.SWEEP_INTERVALS, "policies", advice)
        limits.require(count * first.size, limits.KEPT_VALUES, "actions in the policies", advice)

    def intervals(self, low: Number, high: Number) -> list[Interval]:
        """All of them, once everything has been added."""
        self._close()
        intervals: list[Interval] = []
        later: _Closed | None = None
        while self._closed:
            each = self._closed.pop()
            start = each.low if self._closed else low
            if each.best is None:
                intervals.append(Interval(start, high, None))
            else:
                if later is not None and later.best is not None:
                    each = each._replace(
                        lasting=np.where(later.renewed, each.lasting, later.lasting)
                    )
                assert each.best is not None
                stages = _made_to_end(each.lasting, each.best)
                intervals.append(Interval(start, high, stages, each.best.doomed))
            later, high = each, start
        return intervals[::-1]


def _made_to_end(stages: Ints, best: Best) -> Ints:
    """With the action of a policy that is known to end, in any state that would circle."""
    if best.loops is None or (stages == best.stages).all():
        return stages
    process, exempt = best.loops
    circling = graph.trapped(process.following(np.where(exempt, -1, stages[0])))
    return np.where(circling, best.stages, stages)
