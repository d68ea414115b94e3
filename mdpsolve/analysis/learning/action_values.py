"""One state's row of Q, which keeps track of its best actions so that no step need search it."""

import math
from typing import TypeAlias

from mdpsolve.arrays import Number

TIED = -1


class ActionValues:
    """`sign` is -1 where the numbers are costs, so that the least is the best."""

    __slots__ = ("_rival", "_sign", "best", "leader", "q", "tied")

    def __init__(self, q: list[Number], sign: int) -> None:
        self.q, self._sign = q, sign
        self._rank()

    def _rank(self) -> None:
        ordered = sorted(self.q, reverse=self._sign > 0)
        self.best: Number = ordered[0]
        # No action but the leader is better than this, once multiplied by the sign.
        self._rival: Number = self._sign * ordered[1] if len(ordered) > 1 else -math.inf
        self.leader = self.q.index(self.best)  # the one best action, or TIED
        if self._rival == self._sign * self.best:
            self.leader = TIED
            self.tied = [action for action, value in enumerate(self.q) if value == self.best]

    def set(self, action: int, value: Number) -> None:
        old, self.q[action] = self.q[action], value
        merit = self._sign * value
        if action == self.leader and merit > self._rival:
            self.best = value
        elif old != self.best and merit < self._sign * self.best:
            self._rival = max(self._rival, merit)
        elif value != old:
            self._rank()


QTable: TypeAlias = dict[int, ActionValues]


class ByPair:
    """Q as one number for each (state, action), so that a method for V serves for Q too."""

    def __init__(self, Q: QTable) -> None:
        self._rows = Q

    def __getitem__(self, pair: tuple[int, int]) -> Number:
        return self._rows[pair[0]].q[pair[1]]

    def __setitem__(self, pair: tuple[int, int], value: Number) -> None:
        self._rows[pair[0]].set(pair[1], value)
