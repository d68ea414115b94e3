"""An exact LU of a chain whose steps are all short in the numbering, as in a queue or a dam.

Row i of `band` has the chances of going to the states from i - `below` on. Each pivot is a sum of
chances of leaving, so nothing is subtracted (Grassmann, Taksar and Heyman, 1985).
"""

import numpy as np

from mdpsolve.arrays import Numbers
from mdpsolve.solvers.kernels.structures import System

SUMS_IN_ANY_ORDER = True


def measure(system: System) -> tuple[int, int]:
    """The longest steps down and up the numbering, among the states that act."""
    (first_outcome, successor, _), choice = system.rows, system.row
    count, below, above = len(choice), 0, 0
    for state in range(count):
        if choice[state] >= 0:
            for outcome in range(first_outcome[choice[state]], first_outcome[choice[state] + 1]):
                target = successor[outcome]
                if target < count and choice[target] >= 0:
                    below, above = max(below, state - target), max(above, target - state)
    return below, above


def factor(system: System, below: int, band: Numbers) -> None:
    """`band` comes as zeros. It ends with L, the inverse of the pivot, and U in each row."""
    (first_outcome, successor, probability), choice, gamma, row_sum = system
    (count, width), leaks = band.shape, np.empty(len(band))
    for state in range(count):
        row, pair, leak = band[state], choice[state], row_sum
        if pair < 0:
            row[below] = leaks[state] = 1.0
            continue
        for outcome in range(first_outcome[pair], first_outcome[pair + 1]):
            target = successor[outcome]
            if target < count and choice[target] >= 0:
                row[below + target - state] += gamma * probability[outcome]
            else:
                leak += gamma * probability[outcome]
        for place in range(max(below - state, 0), below):
            if row[place]:
                earlier = state - below + place
                row[place] = share = row[place] * band[earlier, below]
                leak += share * leaks[earlier]
                onward, filled = band[earlier, below + 1 :], row[place + 1 :]
                for step in range(np.uint64(len(onward))):
                    filled[step] += share * onward[step]
        leaks[state] = leaving = leak
        for place in range(below + 1, width):
            leaving += row[place]
        row[below] = 1.0 / leaving


def solve(band: Numbers, below: int, x: Numbers) -> None:
    """`x` comes as the right side, with `below` zeros before it and the band's width after."""
    count, width = band.shape
    for state in range(np.uint64(count)):
        total = 0.0
        for place in range(np.uint64(below)):
            total += band[state, place] * x[state + place]
        x[state + np.uint64(below)] += total
    for turn in range(count):
        row = np.uint64(count - 1 - turn)
        total = x[row + np.uint64(below)]
        for place in range(np.uint64(below + 1), np.uint64(width)):
            total += band[row, place] * x[row + place]
        x[row + np.uint64(below)] = total * band[row, below]
