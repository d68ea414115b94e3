"""The loops of the wavefront method, for numba to compile."""

import numpy as np

from mdpsolve.arrays import EPSILON, Ints, Numbers

# fmt: off


def order_by_estimate(
    first_arrival: Ints, arrivals: Ints, pair_state: Ints, first_pair: Ints, first_outcome: Ints,
    successor: Ints, probability: Numbers, reward: Numbers, gamma: float, estimate: Numbers,
    order: Ints,
) -> int:
    """Settle the best state first, counting outcomes not yet settled as staying put.

    States that cannot reach an end come last. Returns the most steps from any state to an end.
    """
    count = len(order)
    settled = np.zeros(count + 1, dtype=np.bool_)
    steps = np.zeros(count + 1, dtype=np.int32)
    place = np.full(count + 1, -1, dtype=np.int32)  # in the binary heap
    heap, keys = np.empty(count + 1, dtype=np.uint32), np.empty(count + 2)
    size = placed = 0
    for state in range(count + 1):
        if state == count or first_pair[state] == first_pair[state + 1]:
            heap[size], keys[size], place[state], settled[state] = state, np.inf, size, True
            size += 1
    while size:
        target = heap[0]
        size -= 1
        last, key, hole = heap[size], keys[size], 0
        while 2 * hole + 1 < size:
            child = 2 * hole + 1
            child += keys[child + 1] > keys[child]
            if keys[child] <= key:
                break
            heap[hole], keys[hole], place[heap[child]] = heap[child], keys[child], hole
            hole = child
        heap[hole], keys[hole], place[last] = last, key, hole
        settled[target] = True
        if target < count:
            order[placed] = target
            placed += 1
        for arrival in range(first_arrival[target], first_arrival[target + 1]):
            pair = arrivals[arrival]
            source = pair_state[pair]
            if settled[source]:
                continue
            total = known = 0.0
            for outcome in range(first_outcome[pair], first_outcome[pair + 1]):
                chance = probability[outcome] * settled[successor[outcome]]
                total += chance * estimate[successor[outcome]]
                known += chance
            key = (reward[pair] + gamma * total) / (1.0 - gamma + gamma * known)
            hole = place[source]
            if hole < 0:
                hole = size
                size += 1
            elif key <= estimate[source]:
                continue
            estimate[source], steps[source] = key, steps[target] + 1
            while hole and keys[(hole - 1) // 2] < key:
                parent = (hole - 1) // 2
                heap[hole], keys[hole], place[heap[parent]] = heap[parent], keys[parent], hole
                hole = parent
            heap[hole], keys[hole], place[source] = source, key, hole
    for state in range(count):
        if not settled[state]:
            order[placed], estimate[state] = state, reward[first_pair[state]] / (1.0 - gamma)
            placed += 1
    return int(steps.max())


def renumber(
    order: Ints, rank: Ints, first_pair: Ints, first_outcome: Ints, successor: Ints,
    probability: Numbers, reward: Numbers, gamma: float, leak: float, new_first_pair: Ints,
    new_first_outcome: Ints, new_successor: Ints, weight: Numbers, new_reward: Numbers,
    lowest_source: Ints, highest_source: Ints,
) -> None:
    """Copy the model in the new order, with gamma folded in and each loop to itself solved."""
    entry = 0
    for position in range(len(order)):
        state, row = order[position], int(new_first_pair[position])
        for pair in range(first_pair[state], first_pair[state + 1]):
            leaving = leak
            for outcome in range(first_outcome[pair], first_outcome[pair + 1]):
                leaving += gamma * probability[outcome] * (successor[outcome] != state)
            scale = 1.0 / leaving
            new_first_outcome[row] = entry
            new_reward[row] = reward[pair] * scale if leaving > 0 else -np.inf
            for outcome in range(first_outcome[pair], first_outcome[pair + 1]):
                if successor[outcome] != state:
                    target = rank[successor[outcome]]
                    new_successor[entry] = target
                    weight[entry] = gamma * probability[outcome] * scale
                    lowest_source[target] = min(lowest_source[target], position)
                    highest_source[target] = max(highest_source[target], position)
                    entry += 1
            row += 1
    new_first_outcome[-1] = entry


def slide(
    first_pair: Ints, first_outcome: Ints, successor: Ints, weight: Numbers, reward: Numbers,
    lowest_source: Ints, highest_source: Ints, values: Numbers, window: Ints, layers: int,
    tolerance: float, most_updates: int,
) -> int:
    """Sweep the window until it has passed the last state. Returns the number of updates.

    Its front takes in new layers at each sweep. Its back is the lowest state with a successor
    that is still changing.
    """
    count, updates = len(values) - 1, 0
    low, high = window[0], window[1]
    while low < count and updates < most_updates:
        for _ in range(layers):
            if high < count:
                high = min(count, max(high + 16, highest_source[high] + 1))
        unsettled = high
        for state in range(low, high):
            if first_pair[state] == first_pair[state + 1]:
                continue
            top = -np.inf
            for pair in range(first_pair[state], first_pair[state + 1]):
                total = reward[pair]
                for entry in range(first_outcome[pair], first_outcome[pair + 1]):
                    total += weight[entry] * values[successor[entry]]
                top = max(top, total)
            if abs(top - values[state]) > tolerance + 2 * EPSILON * abs(top):
                unsettled = min(unsettled, lowest_source[state])
            values[state] = top
        updates += high - low
        low = unsettled
    window[0], window[1] = low, high
    return int(updates)
