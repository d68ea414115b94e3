"""The two steps of modified policy iteration: improve the policy, and sweep under it."""

from typing import Any

import numpy as np

from mdpsolve.arrays import EPSILON, Ints, Numbers, offsets_of, reduce_segments
from mdpsolve.model.process import Process
from mdpsolve.solvers.bellman import Backup, padded, transition_matrix
from mdpsolve.solvers.engines import engine


class Follower:
    def __init__(self, model: Process, choice: Ints | None = None) -> None:
        """With a first choice, an action is kept until another gains on it."""
        self.model, self._backup = model, Backup(model)
        self._loyal, self._acting = choice is not None, np.flatnonzero(~model.terminal)
        self._choice = model.first_choice() if choice is None else choice
        self._matrix: Any = None  # the choice's rows, cut out when they are first needed

    def improve(self, values: Numbers) -> Numbers:
        """The backup. The policy becomes greedy."""
        best, choice = self._backup.greedy(values)
        if self._loyal:
            kept = best <= self.follow(values) + 4 * EPSILON * np.abs(best)
            choice = np.where(kept, self._choice, choice)
        if (choice != self._choice).any():
            self._choice, self._matrix = choice, None
        return best

    def follow(self, values: Numbers) -> Numbers:
        if self._matrix is None:
            pairs = self._choice[self._acting]
            self._matrix, self._paid = (
                transition_matrix(self.model)[pairs],
                self.model.reward[pairs],
            )
        q = engine.product(self._matrix, padded(values))
        q *= self._backup.gamma
        q += self._paid
        if len(q) == len(values):
            return q
        following = np.zeros(len(values))
        following[self._acting] = q
        return following


class CompiledFollower(Follower):
    """Keeps the policy's rows side by side, and looks again only where the winner may change.

    No Q can gain on another by more than the span of the change in the values. So a state whose
    best action led by more than that keeps it, and its other rows are not even read.
    """

    def __init__(self, model: Process, may_end: bool) -> None:
        self.model, self._may_end = model, may_end
        counts = np.diff(model.first_outcome)
        if (longest := int(counts.max())) * model.state_count <= model.transition_count:
            offsets = np.arange(model.state_count + 1, dtype=np.int32) * longest
        else:
            offsets = offsets_of(reduce_segments(np.maximum, counts, model.first_pair))
        rows = (np.empty(offsets[-1], np.int32), np.empty(offsets[-1]), np.zeros(model.state_count))
        self._rows = (offsets, offsets[:-1].copy(), *rows, model.discount)
        self._held, self._lead = np.full(model.state_count, -1), np.full(model.state_count, -np.inf)
        self._last = np.zeros(model.state_count + 1)

    def improve(self, values: Numbers) -> Numbers:
        model, best, values = self.model, np.empty(self.model.state_count), padded(values)
        change, self._last = values - self._last, values
        self._lead -= np.ptp(change if self._may_end else change[:-1])
        arrays = (*engine.dynamics(model), model.reward, self._held, self._lead, *self._rows)
        engine.across_states(model, model.transition_count, _improve, *arrays, values, best)
        return best

    def follow(self, values: Numbers) -> Numbers:
        following = np.empty(self.model.state_count)
        work = len(self._rows[2])
        engine.across_states(self.model, work, _follow, *self._rows, padded(values), following)
        return following


# fmt: off


def _improve(
    low: int, high: int, first_pair: Ints, first_outcome: Ints, successor: Ints,
    probability: Numbers, reward: Numbers, held: Ints, lead: Numbers, starts: Ints, stops: Ints,
    targets: Ints, chances: Numbers, paid: Numbers, gamma: float, values: Numbers, best: Numbers,
) -> None:
    for state in range(low, high):
        if lead[state] > 0 or first_pair[state] == first_pair[state + 1]:
            total = 0.0
            for entry in range(starts[state], stops[state]):
                total += chances[entry] * values[targets[entry]]
            best[state] = paid[state] + gamma * total
            continue
        top, second, winner = -np.inf, -np.inf, np.int64(-1)
        for pair in range(first_pair[state], first_pair[state + 1]):
            total = 0.0
            for outcome in range(first_outcome[pair], first_outcome[pair + 1]):
                total += probability[outcome] * values[successor[outcome]]
            q = reward[pair] + gamma * total
            second = max(second, min(top, q))
            if q > top:
                top, winner = q, np.int64(pair)
        best[state], lead[state] = top, top - second
        if winner != held[state]:
            held[state], paid[state], slot = winner, reward[winner], np.uint64(starts[state])
            for outcome in range(first_outcome[winner], first_outcome[winner + 1]):
                targets[slot], chances[slot] = successor[outcome], probability[outcome]
                slot += np.uint64(1)
            stops[state] = slot


def _follow(
    low: int, high: int, starts: Ints, stops: Ints, targets: Ints, chances: Numbers,
    paid: Numbers, gamma: float, values: Numbers, following: Numbers,
) -> None:
    for state in range(low, high):
        total = 0.0
        for entry in range(starts[state], stops[state]):
            total += chances[entry] * values[targets[entry]]
        following[state] = paid[state] + gamma * total
