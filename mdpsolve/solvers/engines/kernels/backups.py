"""Bellman backups."""

from typing import Any

import numpy as np

from mdpsolve.arrays import EPSILON, Ints, Numbers
from mdpsolve.solvers.engines.kernels import sums
from mdpsolve.solvers.engines.kernels.sums import (
    IN_CACHE,
    chance_among,
    expected_size,
    expected_value,
    fetch_row,
    fetch_state,
    pair_value,
)

# Rounding alone may set two Q apart by this share of them.
NOISE = 8 * EPSILON
# A loop that is left less often than this is not trusted to be worth so many repeats.
LEAST_LEAVING = 0.05
# A climb begins with steps of which this many would cross all of a state's pairs.
FIRST_STRIDES = 12

# fmt: off


def rank(
    low: int, high: int, order: Ints, downward: bool, reach: int, first_pair: Ints,
    row_of_pair: Ints, first_outcome: Ints, successor: Ints, probability: Numbers, reward: Numbers,
    gamma: float, values: Numbers, by_row: Numbers, best: Numbers, choice: Ints, lead: Numbers,
    gain: float, negligible: float, drift: float, doubt: float,
) -> tuple[int, float, float, float, float, float]:
    """Each state's best Q, its pair, and its lead over the next best. Returns a `Summary`.

    A state whose lead is still above the `doubt` after the `drift` keeps its pair, and its other
    rows are not read. If `best` is `values`, the sweep is in place. A state that moves to another
    pair may then count on the same gain from itself and the next states, up to `reach` in all.
    """
    moved, least, greatest, largest, smallest, least_lead = 0, np.inf, -np.inf, 0.0, np.inf, np.inf
    one, total, ahead = np.uint64(1), 0.0, -4 if downward else 4
    scattered = not len(by_row) and len(successor) > max(IN_CACHE, 24 * len(choice))
    for turn in range(np.uint64(low), np.uint64(high)):
        state = np.uint64(low + high - 1) - turn if downward else turn
        if len(order):
            if low + 12 <= state < high - 12:
                fetch_state(
                    np.int64(state), ahead, order, first_pair, first_outcome, successor,
                    probability, reward,
                )
            state = np.uint64(order[state])
        pair, stop = np.uint64(first_pair[state]), np.uint64(first_pair[state + one])
        if pair == stop:
            best[state], choice[state], lead[state] = 0.0, -1, np.inf
            continue
        held, margin = np.uint64(choice[state]), lead[state] - drift
        if margin > doubt:
            if scattered and 16 <= state < len(choice) - 16:
                fetch_row(np.int64(state), ahead, choice, first_outcome, successor, probability)
            winner, top = held, pair_value(
                held, row_of_pair, first_outcome, successor, probability, reward, gamma, values,
                by_row,
            )
        else:
            winner, top, second, held_q = pair, -np.inf, -np.inf, -np.inf
            while pair < stop:
                q = pair_value(
                    pair, row_of_pair, first_outcome, successor, probability, reward, gamma, values,
                    by_row,
                )
                lesser = q if q < top else top
                second = lesser if lesser > second else second
                winner = pair if q > top else winner
                top = q if q > top else top
                held_q = q if pair == held else held_q
                pair += one
            margin = top - second
            moves = top - held_q > negligible + NOISE * abs(top)
            moved += moves
            if reach and moves and held_q > -np.inf:
                first = np.int64(state) - (reach - 1) * downward
                staying = gamma * chance_among(
                    first, first + reach, winner, first_outcome, successor, probability
                )
                top += (top - held_q) * staying / max(1 - staying, LEAST_LEAVING)
        top -= gain
        change, size = top - values[state], abs(top)
        best[state], choice[state], lead[state] = top, winner, margin
        least = change if change < least else least
        greatest = change if change > greatest else greatest
        largest = size if size > largest else largest
        size = size if size else np.inf
        smallest = size if size < smallest else smallest
        least_lead = margin if margin < least_lead else least_lead
        total += change
    if total != total:  # the comparisons pass over a NaN
        least, greatest = -np.inf, np.inf
    return moved, least, greatest, largest, smallest, least_lead


def leads_over_others(
    first_pair: Ints, row_of_pair: Ints, first_outcome: Ints, successor: Ints, probability: Numbers,
    reward: Numbers, gamma: float, values: Numbers, choice: Ints, lead: Numbers,
) -> float:
    """Measure each lead of 0 again, without the pairs that have the choice's reward and row."""
    least = np.inf
    for state in range(len(choice)):
        if not lead[state]:
            winner, second = choice[state], -np.inf
            best_row = row_of_pair[winner] if len(row_of_pair) else winner
            first = first_outcome[best_row]
            length = first_outcome[best_row + 1] - first
            for pair in range(np.int64(first_pair[state]), np.int64(first_pair[state + 1])):
                row = row_of_pair[pair] if len(row_of_pair) else pair
                other = first_outcome[row]
                is_copy = first_outcome[row + 1] - other == length
                is_copy &= reward[pair] == reward[winner]
                for entry in range(length if is_copy and row != best_row else np.uint64(0)):
                    is_copy &= successor[other + entry] == successor[first + entry]
                    is_copy &= probability[other + entry] == probability[first + entry]
                if not is_copy:
                    ahead = expected_value(row, first_outcome, successor, probability, values)
                    second = max(second, reward[pair] + gamma * ahead)
            ahead = expected_value(best_row, first_outcome, successor, probability, values)
            if not reward[winner] + gamma * ahead > second:
                return 0.0
            lead[state] = reward[winner] + gamma * ahead - second
        least = min(least, lead[state])
    return least


def climb(
    low: int, high: int, first_pair: Ints, first_outcome: Ints, successor: Ints,
    probability: Numbers, reward: Numbers, gamma: float, values: Numbers, best: Numbers,
    choice: Ints, gain: float, negligible: float,
) -> int:
    """Improve each choice by steps through its state's pairs, which halve when they gain no more.

    Where the actions are amounts, Q mostly has one peak, or is highest at an end. Returns how many
    states moved.
    """
    moved = 0
    for state in range(np.uint32(low), np.uint32(high)):
        first, stop = np.int64(first_pair[state]), np.int64(first_pair[state + 1])
        if first == stop:
            best[state] = 0.0
            continue
        winner = choice[state]
        ahead = expected_value(winner, first_outcome, successor, probability, values)
        top = held_q = reward[np.uint64(winner)] + gamma * ahead
        for end in (first, stop - 1):
            ahead = expected_value(end, first_outcome, successor, probability, values)
            if reward[np.uint64(end)] + gamma * ahead > top:
                winner, top = end, reward[np.uint64(end)] + gamma * ahead
        stride = max(int(stop - first) // FIRST_STRIDES, 1)
        while stride:
            start = winner
            for step in (stride, -stride):
                while first <= winner + step < stop:
                    pair = np.uint64(winner + step)
                    ahead = expected_value(pair, first_outcome, successor, probability, values)
                    if not reward[pair] + gamma * ahead > top:
                        break
                    winner, top = winner + step, reward[pair] + gamma * ahead
                if winner != start:
                    break
            stride //= 2
        moved += top - held_q > negligible + NOISE * abs(top)
        best[state], choice[state] = top - gain, winner
    return moved


def pack_policy(
    low: int, high: int, first_outcome: Ints, successor: Ints, probability: Numbers,
    reward: Numbers, choice: Ints, held: Ints, first_entry: Ints, targets: Ints,
    chances: Numbers, paid: Numbers,
) -> None:
    """Copy each newly chosen row into its state's slot, and fill the rest with chances of 0."""
    for state in range(low, high):
        pair = choice[state]
        if pair != held[state]:
            held[state], paid[state], slot = pair, reward[pair], np.uint64(first_entry[state])
            for outcome in range(first_outcome[pair], first_outcome[pair + 1]):
                targets[slot], chances[slot] = successor[outcome], probability[outcome]
                slot += np.uint64(1)
            for spare in range(slot, np.uint64(first_entry[state + 1])):
                targets[spare], chances[spare] = state, 0.0


def follow(
    low: int, high: int, row_of_pair: Ints, first_outcome: Ints, successor: Ints,
    probability: Numbers, reward: Numbers, gamma: float, values: Numbers, by_row: Numbers,
    choice: Ints, gain: float, floor: float, ignored: float, changes: Numbers,
) -> tuple[float, float, float]:
    """What a sweep under the choice would change. Returns a `Change`."""
    least, greatest, unrest = np.inf, -np.inf, 0.0
    scattered = not len(by_row) and len(successor) > max(IN_CACHE, 24 * len(changes))
    for state in range(np.uint32(low), np.uint32(high)):
        if scattered and state + 16 < high:
            fetch_row(state, 4, choice, first_outcome, successor, probability)
        change = 0.0
        if choice[state] >= 0:
            pair = np.uint64(choice[state])
            q = pair_value(
                pair, row_of_pair, first_outcome, successor, probability, reward, gamma, values,
                by_row,
            )
            change = q - gain - values[state]
            if floor:
                ratio = abs(change) / (floor + NOISE / 2 * (abs(values[state]) + abs(reward[pair])))
                unrest = unrest if ratio < unrest else ratio
                change = change if ratio > ignored else 0.0
        changes[state] = change
        least = change if change < least else least
        greatest = change if change > greatest else greatest
    return least, greatest, unrest


def first_tied_pair(
    first: Any, winner: Any, top: float, row_of_pair: Ints, first_outcome: Ints, successor: Ints,
    probability: Numbers, reward: Numbers, reward_magnitude: Numbers, gamma: float,
    values: Numbers, gross: Numbers, reward_slack: float, value_slack: float, widest: float,
) -> tuple[Any, float]:
    """The first pair that ties with the winner, and its Q. No tie is wider than `widest`."""
    for pair in range(first, winner):
        row = row_of_pair[pair] if len(row_of_pair) else pair
        ahead = expected_value(row, first_outcome, successor, probability, values)
        q = reward[pair] + gamma * ahead
        if not top - q <= widest:
            continue
        best_row = row_of_pair[winner] if len(row_of_pair) else winner
        sizes = expected_size(row, first_outcome, successor, probability, gross)
        sizes += expected_size(best_row, first_outcome, successor, probability, gross)
        rewards = reward_magnitude[pair] + reward_magnitude[winner]
        if top - q <= reward_slack * rewards + value_slack * sizes:
            return pair, q
    return winner, top


def first_tied(
    low: int, high: int, first_pair: Ints, row_of_pair: Ints, first_outcome: Ints, successor: Ints,
    probability: Numbers, reward: Numbers, reward_magnitude: Numbers, gamma: float,
    values: Numbers, gross: Numbers, reward_slack: float, value_slack: float, widest: float,
    best: Numbers, choice: Ints, lead: Numbers,
) -> float:
    """Move each state from its best pair to the first that ties with it.

    Returns the most Q that a state gave up.
    """
    given_up = 0.0
    for state in range(np.uint32(low), np.uint32(high)):
        if not lead[state] > widest:
            choice[state], q = first_tied_pair(
                np.int64(first_pair[state]), choice[state], best[state], row_of_pair, first_outcome,
                successor, probability, reward, reward_magnitude, gamma, values, gross,
                reward_slack, value_slack, widest,
            )
            given_up = max(given_up, best[state] - q)
    return given_up


HELPERS = (*sums.HELPERS, first_tied_pair)
