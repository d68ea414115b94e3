"""Samples of a process's rows, and the search for equal ones. The samples also run interpreted."""

from typing import Any

import numpy as np

from mdpsolve.arrays import Ints, Numbers
from mdpsolve.solvers.engines.kernels.lanes import LANES, prefetch, same_bits

SAMPLED_PAIRS = 40
SAMPLED_LINKED = 200
SAMPLED_OUTCOMES = 12
# Its multiples fall evenly between whole numbers, and in step with no numbering.
GOLDEN = 0.6180339887498949

# fmt: off


def glance(
    first_pair: Ints, first_outcome: Ints, successor: Ints, probability: Numbers
) -> tuple[bool, bool, float, float, float]:
    """The fields of a `Glance`."""
    count = len(first_pair) - 1
    upward = links = steered = alike = ending = sampled = 0
    for draw in range(min(SAMPLED_PAIRS, count - 1)):
        state = int(draw * GOLDEN % 1 * (count - 1))
        pairs = first_pair[state + 1] - first_pair[state]
        if not pairs:
            continue
        pair = int(first_pair[state] + draw * draw * GOLDEN % 1 * pairs)
        first, stop = int(first_outcome[pair]), int(first_outcome[pair + 1])
        ends, likeliest, moving_on = False, 0.0, 1.0
        for outcome in range(first, stop, 1 + (stop - first) // SAMPLED_OUTCOMES):
            target = successor[outcome]
            upward += int(state < target < count) - int(target < state)
            links += int(target < count)
            ends |= target == count or first_pair[target] == first_pair[target + 1]
            if target == state:
                moving_on -= probability[outcome]
            else:
                likeliest = max(likeliest, probability[outcome])
        steered += likeliest > (0.5 if stop - first <= 2 else 0.49) * moving_on or not likeliest
        sampled, ending = sampled + 1, ending + ends
        # The next state's first outcomes, set beside this one's.
        own, others = first_outcome[first_pair[state]], first_outcome[first_pair[state + 1]]
        compared = min(others - own, first_outcome[first_pair[state + 2]] - others)
        moving = near = 0
        for entry in range(min(compared, SAMPLED_OUTCOMES)):
            target, other = successor[own + entry], successor[others + entry]
            if target != state and target != other:
                apart = max(target, other) - min(target, other)
                moving, near = moving + 1, near + (apart <= 1 + count // 64)
        alike += 2 * near > moving
    sampled = max(sampled, 1)
    return upward > 0, abs(upward) == links, steered / sampled, ending / sampled, alike / sampled


def links_against(
    row: Ints, first_outcome: Ints, successor: Ints, values: Numbers
) -> tuple[float, float]:
    """The share of a chain's links that go against the rest: by number, and by value if given."""
    count = len(row)
    links = up_the_numbers = up_the_values = 0
    for draw in range(min(SAMPLED_LINKED, count)):
        state = int(draw * GOLDEN % 1 * count)
        if row[state] < 0:
            continue
        first, stop = int(first_outcome[row[state]]), int(first_outcome[row[state] + 1])
        for outcome in range(first, stop, 1 + (stop - first) // SAMPLED_OUTCOMES):
            target = successor[outcome]
            if target != state and target < count:
                links += 1
                up_the_numbers += target > state
                up_the_values += len(values) > 0 and values[target] > values[state]
    by_number = min(up_the_numbers, links - up_the_numbers)
    by_value = min(up_the_values, links - up_the_values)
    return by_number / max(links, 1), by_value / max(links, 1)


def fingerprint_rows(
    first_outcome: Ints, successor: Ints, probability: Numbers, prints: Numbers
) -> None:
    """For each of a sample of pairs, its row's length plus a fraction that equal rows share."""
    count = len(first_outcome) - 1
    stratum = count / len(prints)
    for draw in range(len(prints)):
        pair = int((draw + draw * draw * GOLDEN % 1) * stratum)
        first, last = int(first_outcome[pair]), int(first_outcome[pair + 1]) - 1
        mixed = GOLDEN * successor[first] + 0.7548776662 * successor[last]
        mixed += 1.3 * probability[first] + 2.9 * probability[(first + last) // 2]
        prints[draw] = last - first + 1 + mixed % 1


def distinct_share(prints: Numbers) -> float:
    """From sorted fingerprints, the transitions in all distinct rows over those in the sample.

    Rows seen once and twice tell how many were not seen at all (Chao, 1984).
    """
    sampled = seen = once = twice = run = 0
    for index in range(len(prints)):
        length, run = int(prints[index]), run + 1
        sampled += length
        if index + 1 == len(prints) or prints[index + 1] != prints[index]:
            once, twice = once + length * (run == 1), twice + length * (run == 2)
            seen, run = seen + length, 0
    return (seen + once * once / (2 * twice + sampled / len(prints))) / sampled


def rows_equal(first: Any, other: Any, length: Any, successor: Ints, bits: Ints) -> bool:
    equal = True
    if length < LANES:
        for entry in range(length):
            here, there = np.uint64(first + entry), np.uint64(other + entry)
            equal &= (bits[here] == bits[there]) & (successor[here] == successor[there])
        return equal
    entry = 0
    while entry < length:
        entry = min(entry, length - LANES)  # the last lanes overlap those before
        prefetch(bits, first + entry + 32 * LANES)
        prefetch(successor, first + entry + 32 * LANES)
        equal &= same_bits(bits, first + entry, bits, other + entry)
        equal &= same_bits(successor, first + entry, successor, other + entry)
        entry += LANES
    return equal


def number_equal_rows(
    low: int, high: int, first_outcome: Ints, successor: Ints, bits: Ints, table: Ints,
    row_of_pair: Ints, originals: Ints,
) -> int:
    """Give equal rows one number, by a hash table of a few entries of each. Returns the count.

    `bits` are the probabilities as integers. `originals` gets one pair for each number.
    """
    count, one, mask = 0, np.uint64(1), np.uint64(len(table) - 1)
    mixer = np.uint64(0x9E3779B97F4A7C15)
    for pair in range(np.uint32(low), np.uint32(high)):
        first = np.uint64(first_outcome[pair])
        length = np.uint64(first_outcome[pair + 1]) - first
        key = (bits[first] + length + (np.uint64(successor[first]) << np.uint64(20))) * mixer
        key = (key + bits[first + (length >> one)] + successor[first + length - one]) * mixer
        slot, row = key >> np.uint64(32), -1
        for _ in range(8):  # beyond a few collisions, one more copy of a row does no harm
            slot = (slot + one) & mask
            if not table[slot]:
                break
            original = originals[np.uint64(table[slot]) - one]
            other = np.uint64(first_outcome[original])
            if first_outcome[original + one] - other == length and rows_equal(
                np.int64(first), np.int64(other), np.int64(length), successor, bits
            ):
                row = table[slot] - 1
                break
        if row < 0:
            row, originals[count], table[slot] = count, pair, count + 1
            count += 1
        row_of_pair[pair] = row
    return count


def copy_rows(
    pairs: Ints, first_outcome: Ints, successor: Ints, probability: Numbers, new_first: Ints,
    new_successor: Ints, new_probability: Numbers,
) -> None:
    for place in range(len(pairs)):
        source, target = np.uint64(first_outcome[pairs[place]]), np.uint64(new_first[place])
        while target < new_first[place + 1]:
            new_successor[target], new_probability[target] = successor[source], probability[source]
            source, target = source + np.uint64(1), target + np.uint64(1)


HELPERS = (rows_equal,)
