"""The search for pairs whose rows of transitions are equal."""

from typing import Any

import numpy as np

from mdpsolve.arrays import GOLDEN, Ints
from mdpsolve.solvers.kernels.structures import Matrix

ONE = np.uint64(1)
# Multiplying by a large odd number spreads each bit of a number over the higher ones.
MIXER = np.uint64(0x9E3779B97F4A7C15)
# Beyond a few collisions in the hash table, one more copy of a row does no harm.
MOST_PROBES = 8


def distinct_share(rows: Matrix, samples: int) -> float:
    """From a sample of the rows, the share of the transitions that lie in distinct ones.

    Rows that are seen once and twice tell how many were not seen at all (Chao, 1984).
    """
    # For each row in the sample, its length plus a fraction that equal rows share.
    count, prints = len(rows.first_outcome) - 1, np.empty(samples)
    for draw in range(samples):
        row = int((draw + draw * draw * GOLDEN % 1) * count / samples)
        first, last = int(rows.first_outcome[row]), int(rows.first_outcome[row + 1]) - 1
        mixed = GOLDEN * rows.successor[first] + 0.7548776662 * rows.successor[last]
        mixed += 1.3 * rows.probability[first] + 2.9 * rows.probability[(first + last) // 2]
        prints[draw] = last - first + 1 + mixed % 1
    prints.sort()
    sampled = seen = once = twice = run = 0
    for index in range(samples):
        length, run = int(prints[index]), run + 1
        sampled += length
        if index + 1 == samples or prints[index + 1] != prints[index]:
            once, twice = once + length * (run == 1), twice + length * (run == 2)
            seen, run = seen + length, 0
    return (seen + once * once / (2 * twice + sampled / samples)) / sampled * samples / count


def are_equal(rows: Matrix, first: Any, other: Any, length: Any) -> bool:
    differences = 0
    for entry in range(length):
        differences |= rows.probability[first + entry] != rows.probability[other + entry]
        differences |= rows.successor[first + entry] != rows.successor[other + entry]
    return not differences


def find_originals(
    low: int, high: int, rows: Matrix, bits: Ints, table_size: int, original: Ints
) -> None:
    """For each row, the first from `low` on that is equal to it, by a hash of a few entries.

    `bits` are the probabilities as integers.
    """
    first_outcome, successor = rows.first_outcome, rows.successor
    table, mask = np.zeros(table_size, np.uint32), np.uint64(table_size - 1)
    for row in range(np.uint64(low), np.uint64(high)):
        first = np.uint64(first_outcome[row])
        length = np.uint64(first_outcome[row + ONE]) - first
        key = (bits[first] + length + (np.uint64(successor[first]) << np.uint64(20))) * MIXER
        key = (key + bits[first + (length >> ONE)] + successor[first + length - ONE]) * MIXER
        slot, found = key >> np.uint64(32), np.uint64(row)
        for _ in range(MOST_PROBES):
            slot = (slot + ONE) & mask
            if not table[slot]:
                break
            earlier = np.uint64(table[slot]) - ONE
            other = np.uint64(first_outcome[earlier])
            if first_outcome[earlier + ONE] - other == length and are_equal(
                rows, first, other, length
            ):
                found = earlier
                break
        original[row], table[slot] = found, found + ONE


HELPERS = (are_equal,)
