"""Solve x = b + gamma P x by eliminating states one at a time, in floats or fractions.

This is the method of Grassmann, Taksar and Heyman. A pivot is the sum of the chances of leaving a
state, never 1 minus the chance of staying, so nothing cancels and floats stay accurate however
long the chain takes to end.
"""

from collections.abc import Iterable
from heapq import heapify, heappop, heappush
from typing import Any

import numpy as np

from mdpsolve import limits, progress
from mdpsolve.arrays import EPSILON, Numbers
from mdpsolve.errors import NoAnswer, TooLarge
from mdpsolve.model.process import Process
from mdpsolve.solvers.bellman import outcome_states


class Budget:
    """A count of arithmetic, so that work on growing fractions is refused rather than endless."""

    def __init__(self, work: int | None = None) -> None:
        self.left = float(limits.EXACT_WORK if work is None else work)

    def spend(self, operations: int, samples: Iterable[Any]) -> None:
        bits = max((_bits(number) for number in samples), default=0)
        self.left -= operations * (1 + bits / 400 + (bits / 1000) ** 2)
        if bits * 0.302 > limits.EXACT_DIGITS or self.left < 0:
            raise TooLarge(
                "the fractions outgrow the limit of exact arithmetic",
                "leave out --exact, or ask for a smaller problem or fewer sweeps",
            )


def _bits(number: Any) -> int:
    if isinstance(number, float):
        return 0
    return int(max(number.numerator.bit_length(), number.denominator.bit_length()))


class Elimination:
    def __init__(self, chain: Process, budget: Budget) -> None:
        self.budget = budget
        self._roundings = 0
        self._smallest = 1.0
        gamma, count = chain.discount, chain.state_count
        terminal = [*chain.terminal.tolist(), True]
        ending = [chain.number(1) if done else chain.one_minus_gamma for done in terminal]
        rows: list[dict[int, Any]] = [{} for _ in range(count)]
        sources: list[set[int]] = [set() for _ in range(count)]
        outcomes = (outcome_states(chain), chain.successor, chain.probability * gamma)
        for state, target, chance in zip(*(each.tolist() for each in outcomes), strict=True):
            if terminal[target]:
                ending[state] += chance
            elif target != state:
                rows[state][target] = rows[state].get(target, 0) + chance
                sources[target].add(state)

        def fill(state: int) -> int:
            return len(rows[state]) * len(sources[state])

        # For each state in turn: its pivot, its row, and the share of it that others took over.
        self.steps: list[tuple[int, Any, dict[int, Any], list[tuple[int, Any]]]] = []
        queue = [(fill(state), state) for state in range(count)]
        heapify(queue)
        while queue:
            cost, state = heappop(queue)
            if fill(state) > cost:
                heappush(queue, (fill(state), state))
                continue
            progress.report("eliminating states", len(self.steps), count)
            row = rows[state]
            pivot = ending[state] + sum(row.values())
            if pivot == 0:
                cause = "some states are left so seldom that the chance is lost in rounding"
                raise NoAnswer(cause, "use --exact, which computes in fractions")
            budget.spend(2 * (len(row) + 1) * (len(sources[state]) + 1), [pivot])
            self._roundings += (len(row) + 12) * (len(sources[state]) + 1)
            shares = [(source, rows[source].pop(state) / pivot) for source in sources[state]]
            for source, share in shares:
                ending[source] += share * ending[state]
                theirs = rows[source]
                for target, chance in row.items():
                    if target in theirs:
                        theirs[target] += share * chance
                    elif target != source:
                        theirs[target] = share * chance
                        sources[target].add(source)
            for target in row:
                sources[target].discard(state)
            self.steps.append((state, pivot, row, shares))
            if not chain.exact:
                factors = (ending[state], *row.values(), *(share for _, share in shares))
                self._smallest = min(self._smallest, *filter(None, factors))
        self._roundings += 8 * chain.transition_count

    @property
    def relative_error(self) -> float:
        """A bound for right sides that are not negative, unless a chance may have underflowed.

        Each solution is a ratio of sums of products with one factor from each row (the matrix-tree
        theorem). So a relative error e in a row moves it by at most 2e, and the errors add up.
        """
        return 4 * EPSILON * self._roundings if self._smallest > 1e-150 else np.inf

    def solve(self, right_side: Numbers) -> Numbers:
        x = right_side.tolist()
        for state, _, _, shares in self.steps:
            self.budget.spend(2 * len(shares), [x[state]])
            for source, share in shares:
                x[source] += share * x[state]
        for state, pivot, row, _ in reversed(self.steps):
            x[state] = (
                x[state] + sum(chance * x[target] for target, chance in row.items())
            ) / pivot
            self.budget.spend(2 * len(row) + 1, [x[state]])
        return np.array(x, dtype=right_side.dtype)

    def solve_transposed(self, start: Numbers) -> Numbers:
        """y = start + gamma y P, by the two passes of `solve`, each transposed."""
        y = start.tolist()
        for state, pivot, row, _ in self.steps:
            self.budget.spend(2 * len(row) + 1, [y[state]])
            y[state] /= pivot
            for target, chance in row.items():
                y[target] += y[state] * chance
        for state, _, _, shares in reversed(self.steps):
            y[state] += sum(y[source] * share for source, share in shares)
            self.budget.spend(2 * len(shares), [y[state]])
        return np.array(y, dtype=start.dtype)
