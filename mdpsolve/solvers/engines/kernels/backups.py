"""Bellman backups."""

import numpy as np

from mdpsolve.arrays import EPSILON, Bools, Ints, Numbers

# A rate of convergence is steady once it moves by less than this share of its distance from 1.
STEADY = 0.003
# A group of up to this many states is too cheap to give up on.
SMALL_GROUP = 50

# fmt: off


def expected_value(
    row: int, first_outcome: Ints, successor: Ints, probability: Numbers, values: Numbers
) -> float:
    """The sum of P(s') U(s') over one row."""
    total = 0.0
    # numba would unroll a `for`, which is slower on short rows.
    outcome, stop = np.uint64(first_outcome[row]), first_outcome[np.uint64(row) + np.uint64(1)]
    while outcome < stop:
        total += probability[outcome] * values[successor[outcome]]
        outcome += np.uint64(1)
    return total


def expect(
    low: int, high: int, first_outcome: Ints, successor: Ints, probability: Numbers,
    values: Numbers, expected: Numbers,
) -> None:
    for row in range(np.uint32(low), np.uint32(high)):
        expected[row] = expected_value(row, first_outcome, successor, probability, values)


def rank(
    low: int, high: int, first_pair: Ints, row_of_pair: Ints, first_outcome: Ints,
    successor: Ints, probability: Numbers, reward: Numbers, gamma: float, values: Numbers,
    by_row: Numbers, best: Numbers, choice: Ints, lead: Numbers,
) -> None:
    """Each state's best Q, its pair, and its lead over the next best.

    A state that comes with a lead keeps its pair, and its other rows are not read. Where pairs
    share rows, `by_row` has each row's expected value already.
    """
    for state in range(np.uint32(low), np.uint32(high)):
        first, stop = np.uint64(first_pair[state]), np.uint64(first_pair[state + 1])
        if first == stop:
            best[state], choice[state], lead[state] = 0.0, -1, np.inf
            continue
        settled = lead[state] > 0
        if settled:
            first = np.uint64(choice[state])
            stop = first + np.uint64(1)
        top, second, winner = -np.inf, -np.inf, int(first)
        for pair in range(first, stop):
            if len(by_row):
                ahead = by_row[row_of_pair[pair]]
            else:
                ahead = expected_value(pair, first_outcome, successor, probability, values)
            q = reward[pair] + gamma * ahead
            lesser = q if q < top else top
            second = lesser if lesser > second else second
            winner = int(pair) if q > top else winner
            top = q if q > top else top
        best[state], choice[state] = top, winner
        if not settled:
            lead[state] = top - second


def first_tied(
    close: Ints, first_pair: Ints, row_of_pair: Ints, first_outcome: Ints, successor: Ints,
    probability: Numbers, reward: Numbers, reward_magnitude: Numbers, gamma: float,
    values: Numbers, gross: Numbers, reward_slack: float, value_slack: float, best: Numbers,
    choice: Ints,
) -> float:
    """Move each of the close states from its best pair to the first that ties with it.

    Returns the most Q that a state gave up.
    """
    given_up = 0.0
    for state in close:
        winner, floor = choice[state], best[state]
        if winner == first_pair[state]:
            continue
        row = row_of_pair[winner] if len(row_of_pair) else winner
        floor -= reward_slack * reward_magnitude[winner]
        floor -= value_slack * expected_value(row, first_outcome, successor, probability, gross)
        for pair in range(first_pair[state], winner):
            row = row_of_pair[pair] if len(row_of_pair) else pair
            ahead = expected_value(row, first_outcome, successor, probability, values)
            q = reward[pair] + gamma * ahead
            slack = reward_slack * reward_magnitude[pair]
            slack += value_slack * expected_value(row, first_outcome, successor, probability, gross)
            if q + slack >= floor:
                choice[state], given_up = pair, max(given_up, best[state] - q)
                break
    return given_up


def advantage(
    pair: int, here: float, first_outcome: Ints, successor: Ints, probability: Numbers,
    reward: Numbers, reward_magnitude: Numbers, gamma: float, one_minus_gamma: float,
    values: Numbers,
) -> tuple[float, float]:
    """Q - U summed over differences, and its rounding. Also runs interpreted."""
    total = magnitude = 0.0
    for outcome in range(first_outcome[pair], first_outcome[pair + 1]):
        term = probability[outcome] * (values[successor[outcome]] - here)
        total += term
        magnitude += abs(term)
    magnitude = reward_magnitude[pair] + gamma * magnitude + one_minus_gamma * abs(here)
    terms = first_outcome[pair + 1] - first_outcome[pair]
    rounding = (8.0 + terms) * EPSILON * magnitude
    return reward[pair] + gamma * total - one_minus_gamma * here, rounding


def advantages(
    low: int, high: int, first_pair: Ints, first_outcome: Ints, successor: Ints,
    probability: Numbers, reward: Numbers, reward_magnitude: Numbers, gamma: float,
    one_minus_gamma: float, values: Numbers, found: Numbers, rounding: Numbers,
) -> None:
    for state in range(np.uint32(low), np.uint32(high)):
        for pair in range(first_pair[state], first_pair[state + 1]):
            found[pair], rounding[pair] = advantage(
                pair, values[state], first_outcome, successor, probability, reward,
                reward_magnitude, gamma, one_minus_gamma, values,
            )


def raise_until_above(
    order: Ints, first_pair: Ints, first_outcome: Ints, successor: Ints, probability: Numbers,
    reward: Numbers, reward_magnitude: Numbers, gamma: float, one_minus_gamma: float,
    first_source: Ints, sources: Ints, extra: float, ceiling: float, values: Numbers,
    suspect: Bools,
) -> int:
    """Raise each suspect state that a pair gains on. Returns how many rose.

    It rises by `extra` more than it must, which saves many small steps later, but never by that
    above all its successors, or a plateau would creep up for ever. Also runs interpreted.
    """
    raised = 0
    for state in order:
        if not suspect[state]:
            continue
        suspect[state] = False
        here = needed = values[state]
        for pair in range(first_pair[state], first_pair[state + 1]):
            found, rounding = advantage(
                pair, here, first_outcome, successor, probability, reward, reward_magnitude,
                gamma, one_minus_gamma, values,
            )
            if found + rounding <= 0:
                continue
            leaving, highest = one_minus_gamma, ceiling if reward[pair] > 0 else -np.inf
            for outcome in range(first_outcome[pair], first_outcome[pair + 1]):
                if successor[outcome] != state:
                    leaving += gamma * probability[outcome]
                    highest = max(highest, values[successor[outcome]])
            enough = here + (found + rounding) / leaving if leaving > 0 else np.inf
            if enough == here:
                enough = np.nextafter(here, np.inf)
            needed = max(needed, enough, min(enough + extra, highest))
        if needed > here:
            values[state], suspect[state], raised = needed, True, raised + 1
            for entry in range(first_source[state], first_source[state + 1]):
                suspect[sources[entry]] = True
    return raised


def sweep_in_place(
    order: Ints, first_pair: Ints, first_outcome: Ints, successor: Ints, probability: Numbers,
    reward: Numbers, gamma: float, values: Numbers,
) -> None:
    """The textbook's sweep. Also runs interpreted, on floats or fractions."""
    for state in order:
        top = -np.inf
        for pair in range(first_pair[state], first_pair[state + 1]):
            total = gamma * 0
            for outcome in range(first_outcome[pair], first_outcome[pair + 1]):
                total += probability[outcome] * values[successor[outcome]]
            top = max(top, reward[pair] + gamma * total)
        if first_pair[state] < first_pair[state + 1]:
            values[state] = top


def solved_backup(
    state: int, first_pair: Ints, first_outcome: Ints, successor: Ints, probability: Numbers,
    reward: Numbers, gamma: float, one_minus_gamma: float, values: Numbers,
) -> float:
    """One state's backup, with its loops to itself solved. Also runs interpreted."""
    top = -np.inf
    for pair in range(first_pair[state], first_pair[state + 1]):
        total = leaving = 0.0
        looping = False
        for outcome in range(first_outcome[pair], first_outcome[pair + 1]):
            if successor[outcome] == state:
                looping = True
            else:
                total += probability[outcome] * values[successor[outcome]]
                leaving += probability[outcome]
        q = reward[pair] + gamma * total
        if looping:
            leaving = one_minus_gamma + gamma * leaving
            q = q / leaving if leaving > 0 else -np.inf
        top = q if q > top else top
    return top if top > -np.inf else values[state]


def settle(
    order: Ints, group_ends: Ints, first_pair: Ints, first_outcome: Ints, successor: Ints,
    probability: Numbers, reward: Numbers, gamma: float, one_minus_gamma: float,
    tolerance: float, most_sweeps: int, judged_every: int, values: Numbers, changes: Numbers,
) -> bool:
    """Sweep each group in place until it is still. Also runs interpreted.

    Changes that shrink at a steady rate are a geometric series, and its rest is added at once
    (Aitken). Returns False as soon as a group fails to come to rest, or its changes fail to shrink
    tenfold in `judged_every` sweeps.
    """
    start = 0
    for end in group_ends:
        moving, sweeps, moved, rate, moved_when_judged = True, 0, 0.0, 0.0, np.inf
        while moving and sweeps < most_sweeps:
            moving, sweeps, moved_before, moved = False, sweeps + 1, moved, 0.0
            for position in range(start, end):
                state = order[position]
                value = solved_backup(
                    state, first_pair, first_outcome, successor, probability, reward, gamma,
                    one_minus_gamma, values,
                )
                changes[position - start] = change = value - values[state]
                values[state], moved = value, moved + abs(change)
                moving |= abs(change) > tolerance + 2 * EPSILON * abs(value)
            moving &= end - start > 1
            if moving and sweeps % judged_every == 0:
                if moved > moved_when_judged / 10 and end - start > SMALL_GROUP:
                    return False
                moved_when_judged = moved
            rate_before, rate = rate, moved / moved_before if moved_before else 0.0
            if moving and 0.1 < rate < 1 and abs(rate - rate_before) < STEADY * (1 - rate):
                for position in range(start, end):
                    values[order[position]] += changes[position - start] * rate / (1 - rate)
                moved = rate = 0.0
        if moving:
            return False
        start = end
    return True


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


def follow_policy(
    low: int, high: int, first_entry: Ints, targets: Ints, chances: Numbers, paid: Numbers,
    gamma: float, values: Numbers, following: Numbers,
) -> tuple[float, float]:
    """One sweep under a packed policy. Returns the least and the greatest change."""
    least, greatest = np.inf, -np.inf
    for state in range(np.uint32(low), np.uint32(high)):
        ahead = expected_value(state, first_entry, targets, chances, values)
        following[state] = paid[state] + gamma * ahead
        change = following[state] - values[state]
        least = change if change < least else least
        greatest = change if change > greatest else greatest
    return least, greatest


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
            original = originals[table[slot] - 1]
            other = np.uint64(first_outcome[original])
            if first_outcome[original + 1] - other == length:
                unlike = np.uint64(0)
                for entry in range(length):
                    unlike |= bits[first + entry] ^ bits[other + entry]
                    unlike |= successor[first + entry] ^ successor[other + entry]
                if not unlike:
                    row = table[slot] - 1
                    break
        if row < 0:
            row, originals[count], table[slot] = count, pair, count + 1
            count += 1
        row_of_pair[pair] = row
    return count


HELPERS = (expected_value, advantage, solved_backup)
