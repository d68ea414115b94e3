"""Sums over one row of transitions, and the fetching of rows before they are needed."""

from typing import Any

import numpy as np

from mdpsolve.arrays import Ints, Numbers
from mdpsolve.solvers.engines.kernels.lanes import (
    LANES,
    add_product,
    added_up,
    is_run,
    load,
    prefetch,
    spread,
)

# Transitions that fit into the cache of a core.
IN_CACHE = 80_000
# In rows of this length, on average, each term of a plain sum would wait for the one before.
LONG_ROW = 32

# fmt: off


def expected_value(
    row: Any, first_outcome: Ints, successor: Ints, probability: Numbers, values: Numbers
) -> float:
    """The sum of P(s') U(s') over one row."""
    total, index = 0.0, np.uint64(row)
    # numba would unroll a `for`, which is slower on short rows.
    outcome, stop = np.uint64(first_outcome[index]), first_outcome[index + np.uint64(1)]
    if len(successor) >= LONG_ROW * len(first_outcome):
        total, outcome = long_sum(outcome, stop, successor, probability, values)
    while outcome < stop:
        total += probability[outcome] * values[successor[outcome]]
        outcome += np.uint64(1)
    return total


def long_sum(
    at: Any, stop: Any, successor: Ints, probability: Numbers, values: Numbers
) -> tuple[float, Any]:
    """The same, several terms at a time, and where the last few that are left begin."""
    total, lanes = 0.0, spread(0.0)
    while at + np.uint64(LANES) <= stop:
        if is_run(successor, at):
            lanes = add_product(lanes, load(probability, at), load(values, successor[at]))
            at += np.uint64(LANES)
        else:
            part = probability[at] * values[successor[at]]
            for step in range(np.uint64(1), np.uint64(4)):
                part += probability[at + step] * values[successor[at + step]]
            total, at = total + part, at + np.uint64(4)
    return total + added_up(lanes), at


def expected_size(
    row: Any, first_outcome: Ints, successor: Ints, probability: Numbers, values: Numbers
) -> float:
    total = 0.0
    for outcome in range(first_outcome[row], first_outcome[row + 1]):
        total += probability[outcome] * abs(values[successor[outcome]])
    return total


def chance_among(
    low: Any, high: Any, pair: Any, first_outcome: Ints, successor: Ints, probability: Numbers
) -> float:
    chance, outcome = 0.0, np.uint64(first_outcome[pair])
    while outcome < first_outcome[pair + np.uint64(1)]:
        chance += probability[outcome] * (low <= successor[outcome] < high)
        outcome += np.uint64(1)
    return chance


def expect(
    low: int, high: int, first_outcome: Ints, successor: Ints, probability: Numbers,
    values: Numbers, expected: Numbers,
) -> None:
    for row in range(np.uint32(low), np.uint32(high)):
        expected[row] = expected_value(row, first_outcome, successor, probability, values)


def pair_value(
    pair: Any, row_of_pair: Ints, first_outcome: Ints, successor: Ints, probability: Numbers,
    reward: Numbers, gamma: float, values: Numbers, by_row: Numbers,
) -> Any:
    """Q. Where pairs share rows, `by_row` has each row's expected value already."""
    if len(by_row):
        return reward[pair] + gamma * by_row[row_of_pair[pair]]
    ahead = expected_value(pair, first_outcome, successor, probability, values)
    return reward[pair] + gamma * ahead


def fetch_state(
    turn: Any, ahead: int, order: Ints, first_pair: Ints, first_outcome: Ints, successor: Ints,
    probability: Numbers, reward: Numbers,
) -> None:
    """Send for what the next states of an order need, each array once the one before has come."""
    prefetch(first_pair, order[np.uint64(turn + 3 * ahead)])
    pair = first_pair[order[np.uint64(turn + 2 * ahead)]]
    prefetch(first_outcome, pair)
    prefetch(reward, pair)
    outcome = first_outcome[first_pair[order[np.uint64(turn + ahead)]]]
    prefetch(successor, outcome)
    prefetch(probability, outcome)
    prefetch(probability, outcome + 7)
    prefetch(probability, outcome + 14)
    prefetch(successor, outcome + 14)


def fetch_row(
    state: Any, ahead: int, choice: Ints, first_outcome: Ints, successor: Ints, probability: Numbers
) -> None:
    """The same for the chosen rows of the next states in the numbering."""
    prefetch(first_outcome, choice[np.uint64(state + 4 * ahead)])
    outcome = first_outcome[choice[np.uint64(state + 2 * ahead)]]
    prefetch(successor, outcome)
    prefetch(successor, outcome + 15)
    prefetch(probability, outcome)
    prefetch(probability, outcome + 8)
    prefetch(probability, outcome + 16)


HELPERS = (
    expected_value, long_sum, expected_size, chance_among, pair_value, fetch_state, fetch_row,
)
