"""Backward induction: many stages in one call, each with its first best pairs.

`values` has two rows, which take turns to be read and written. Stage k writes row k % 2, and row k
of `places`, which has each choice as its place among the state's pairs.
"""

from typing import Any

import numpy as np

from mdpsolve.arrays import Ints, Numbers
from mdpsolve.solvers.engines.kernels import backups
from mdpsolve.solvers.engines.kernels.backups import first_tied, first_tied_pair, rank
from mdpsolve.solvers.engines.kernels.lanes import (
    LANES,
    add_product,
    any_above,
    highest,
    if_above,
    load,
    magnitude,
    minus,
    same_bits,
    spread,
    store,
)
from mdpsolve.solvers.engines.kernels.sums import expect

# fmt: off


def by_rows(
    low: int, high: int, stage: int, stop: int, span: float, largest: float, first_pair: Ints,
    row_of_pair: Ints, first_outcome: Ints, successor: Ints, probability: Numbers, reward: Numbers,
    reward_magnitude: Numbers, gamma: float, reward_slack: float, value_slack: float,
    largest_reward: float, values: Numbers, places: Ints, sizes: Numbers, rounding: float,
    may_end: bool, by_row: Numbers, choice: Ints, lead: Numbers,
) -> tuple[float, float, float]:
    """From `stage` down to `stop`. A state whose lead must still hold reads only its best row.

    A lead shrinks by no more than the `span` of the last stage's changes (Hastings, 1976).
    `largest` is the size of its values. Returns the least and greatest change and that size.
    """
    least = greatest = 0.0
    for step in range(stage, stop, -1):
        later, now = values[(step + 1) % 2], values[step % 2]
        sizes[step], widest = largest, 2 * (reward_slack * largest_reward + value_slack * largest)
        drift = span + 4 * rounding * (largest_reward + 2 * (largest + span))
        expect(0, len(by_row), first_outcome, successor, probability, later, by_row)
        _, least, greatest, largest, _, least_lead = rank(
            low, high, first_pair[:0], False, 0, first_pair, row_of_pair, first_outcome,
            successor, probability, reward, gamma, later, by_row, now, choice, lead, 0.0, 0.0,
            drift, widest,
        )
        if not least_lead > widest:
            first_tied(
                low, high, first_pair, row_of_pair, first_outcome, successor, probability, reward,
                reward_magnitude, gamma, later, later, reward_slack, value_slack, widest, now,
                choice, lead,
            )
        for state in range(np.uint32(low), np.uint32(high)):
            places[step, state] = max(choice[state] - np.int64(first_pair[state]), 0)
        if may_end:
            least, greatest = min(least, 0.0), max(greatest, 0.0)
        span = greatest - least
    return least, greatest, largest


def by_slices(
    low: int, high: int, stage: int, stop: int, span: float, largest: float, first_pair: Ints,
    row_of_pair: Ints, first_outcome: Ints, successor: Ints, probability: Numbers, reward: Numbers,
    reward_magnitude: Numbers, gamma: float, reward_slack: float, value_slack: float,
    largest_reward: float, values: Numbers, places: Ints, sizes: Numbers, first_group: Ints,
    groups: Ints, columns: Ints, pool: Numbers,
) -> tuple[float, float, float]:
    """The same for the slices from `low` up to `high`, which `pack_slices` describes.

    Each row of `values` has LANES numbers to spare before its first.
    """
    zero, one, discount, nothing = spread(0.0), spread(1.0), spread(gamma), spread(-np.inf)
    for step in range(stage, stop, -1):
        later, now, own_places = values[(step + 1) % 2], values[step % 2], places[step]
        sizes[step], widest = largest, 2 * (reward_slack * largest_reward + value_slack * largest)
        size = zero
        for part in range(np.uint64(low), np.uint64(high)):
            top, held, held_place, place, doubt = nothing, nothing, zero, zero, zero
            group = np.uint64(first_group[part])
            column = np.uint64(groups[group, 0])
            while group < first_group[part + np.uint64(1)]:
                ahead, paid, group = zero, load(pool, groups[group, 1]), group + np.uint64(1)
                while column < groups[group, 0]:
                    chances = load(pool, columns[column, 1])
                    ahead = add_product(ahead, chances, load(later, columns[column, 0]))
                    column += np.uint64(1)
                q = add_product(paid, discount, ahead)
                # A gain within `tie` is surely one, and a gain beyond twice the widest surely not.
                gain, tie = minus(q, held), add_product(zero, spread(reward_slack), magnitude(q))
                doubt = if_above(gain, tie, if_above(gain, spread(2 * widest), zero, one), doubt)
                held = if_above(gain, tie, q, held)
                held_place = if_above(gain, tie, place, held_place)
                top, place = if_above(q, top, q, top), add_product(place, one, one)
            first_state = int(np.int64(part)) * LANES
            store(now, LANES + first_state, top)
            store(own_places, first_state, held_place)
            size = if_above(magnitude(top), size, magnitude(top), size)
            if any_above(doubt, zero):
                for state in range(first_state, min(first_state + LANES, len(first_pair) - 1)):
                    first = np.int64(first_pair[state])
                    own_places[state] = first_tied_pair(
                        first, first + np.int64(own_places[state]), now[LANES + state], row_of_pair,
                        first_outcome, successor, probability, reward, reward_magnitude, gamma,
                        later[LANES:], later[LANES:], reward_slack, value_slack, widest,
                    )[0] - first
        largest = highest(size)
    return 0.0, 0.0, largest


def pack_slices(
    first_pair: Ints, first_outcome: Ints, successor: Ints, probability: Numbers, reward: Numbers,
    least_fill: float, leeway: int, column_of: Ints, known: Ints, first_group: Ints, groups: Ints,
    columns: Ints, pool: Numbers, bits: Ints,
) -> int:
    """Lay the process out in slices of LANES states, which are backed up side by side.

    A slice has a group for each place among its states' pairs: its first column, and its rewards.
    A column is a run of LANES successors, one for each state: the first of them, and their chances.
    Rewards and chances are kept in the `pool`, equal ones once. `bits` is the pool as integers.

    Returns the number of groups and columns, or 0 as soon as they hold too few transitions each.
    """
    count, group, column, used = len(first_pair) - 1, 0, 0, 0
    for part in range(len(first_group) - 1):
        first_state, first_group[part], most_pairs = part * LANES, group, 1
        lanes = min(LANES, count - first_state)
        for state in range(first_state, first_state + lanes):
            most_pairs = max(most_pairs, int(np.int64(first_pair[state + 1] - first_pair[state])))
        transitions = first_outcome[first_pair[first_state + lanes]]
        for place in range(most_pairs):
            if (group + column) * least_fill > transitions + leeway:
                return 0
            # The rewards, and then each column's chances, are put together beyond the pool's end.
            first_column, draft = column, used
            store(pool, draft, spread(-np.inf if place else 0.0))
            for lane in range(lanes):
                pair = np.int64(first_pair[first_state + lane]) + place
                if pair >= first_pair[first_state + lane + 1]:
                    continue
                pool[draft + lane] = reward[pair]
                for outcome in range(first_outcome[pair], first_outcome[pair + 1]):
                    if successor[outcome] == count:
                        continue
                    run = np.uint64(successor[outcome] + LANES - lane)
                    if column_of[run] <= first_column:
                        columns[column, 0], column = run, column + 1
                        column_of[run] = column
                        store(pool, draft + (column - first_column) * LANES, spread(0.0))
                    entry = draft + (np.int64(column_of[run]) - first_column) * LANES + lane
                    pool[np.uint64(entry)] += probability[outcome]
            groups[group, 0] = first_column
            groups[group, 1], used = pooled(draft, used, pool, bits, known)
            for each in range(first_column, column):
                draft += LANES
                columns[each, 1], used = pooled(draft, used, pool, bits, known)
            group += 1
    first_group[len(first_group) - 1], groups[group, 0] = group, column
    return group + column


def pooled(draft: int, used: int, pool: Numbers, bits: Ints, known: Ints) -> tuple[Any, int]:
    """Where the pool has the lanes drafted at this place, and how much of it is then in use."""
    key = np.uint64(0)
    for lane in (0, LANES // 2, LANES - 1):
        key = (key + bits[np.uint64(draft + lane)]) * np.uint64(0x9E3779B97F4A7C15)
        key ^= key >> np.uint64(32)
    slot = key & np.uint64(len(known) - 1)
    earlier = np.int64(known[slot])
    if earlier < used and same_bits(bits, earlier, bits, draft):
        return earlier, used
    store(pool, used, load(pool, draft))
    known[slot] = used
    return used, used + LANES


HELPERS = (*backups.HELPERS, expect, rank, first_tied, pooled)
