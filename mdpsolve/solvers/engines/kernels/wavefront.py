"""The loops of the wavefront method, for numba to compile.

Each state has a list of its successors, padded to a multiple of four, and a small dense table.
For each group of four actions the table has a row of rewards, then a row of weights for each
successor. So a value is fetched once for four actions, and no loop has an unforeseeable length.

A state with very many successors, such as a merged end component, would need a huge table. It has
a link for each outcome instead, and a list: the number of its pairs, and then for each its reward,
its number of outcomes and their weights.
"""

from typing import Any

import numpy as np

from mdpsolve.arrays import Ints, Numbers
from mdpsolve.solvers.engines.kernels.lanes import add_product, highest, load_four

LANES = 4
MOST_TABLED_LINKS = 32

# fmt: off


def repeats(
    state: int, pair: Any, first_outcome: Ints, successor: Ints, probability: Numbers,
    gamma: float, one_minus_gamma: float,
) -> float:
    """How often, discounted, a pair is taken before its state is left; 0 if it never is."""
    outcome, leaving = np.uint64(first_outcome[pair]), one_minus_gamma
    while outcome < first_outcome[pair + 1]:
        leaving += gamma * probability[outcome] * (successor[outcome] != state)
        outcome += np.uint64(1)
    return 1.0 / leaving if leaving > 0 else 0.0


def pack_list(
    state: int, first_pair: Ints, first_outcome: Ints, successor: Ints, probability: Numbers,
    reward: Numbers, gamma: float, one_minus_gamma: float, position: Ints, links: Ints,
    entries: Numbers,
) -> None:
    entries[0], at, link = first_pair[state + 1] - first_pair[state], 1, 0
    for pair in range(first_pair[state], first_pair[state + 1]):
        scale = repeats(state, pair, first_outcome, successor, probability, gamma, one_minus_gamma)
        entries[at] = reward[pair] * scale if scale else -np.inf
        entries[at + 1] = first_outcome[pair + 1] - first_outcome[pair]
        at += 2
        for outcome in range(first_outcome[pair], first_outcome[pair + 1]):
            links[link] = position[successor[outcome]]
            entries[at] = gamma * scale * probability[outcome] * (successor[outcome] != state)
            at, link = at + 1, link + 1


def best_in_list(links: Ints, link: Any, table: Numbers, at: Any, values: Numbers) -> float:
    top, pairs = -np.inf, int(table[at])
    at += 1
    for _ in range(pairs):
        q, outcomes = table[at], int(table[at + 1])
        for outcome in range(outcomes):
            q += table[at + 2 + outcome] * values[links[link + outcome]]
        top, at, link = max(top, q), at + 2 + outcomes, link + outcomes
    return top


def pack(
    low: int, high: int, first_pair: Ints, first_outcome: Ints, successor: Ints,
    probability: Numbers, reward: Numbers, gamma: float, one_minus_gamma: float,
    first_target: Ints, targets: Ints, first_source: Ints, sources: Ints, position: Ints,
    first_link: Ints, links: Ints, first_row: Ints, table: Numbers, lowest_source: Ints,
    slot: Ints,
) -> None:
    """Fill in the tables, with gamma folded in and each state's loop to itself solved."""
    one = np.uint64(1)
    for state in range(low, high):
        place = lowest = position[state]
        for entry in range(first_source[state], first_source[state + 1]):
            lowest = min(lowest, position[sources[entry]])
        lowest_source[place] = lowest
        own_links = links[first_link[place] : first_link[place + 1]]
        own = table[LANES * first_row[place] : LANES * first_row[place + 1]]
        if len(own_links) > MOST_TABLED_LINKS:
            pack_list(
                state, first_pair, first_outcome, successor, probability, reward, gamma,
                one_minus_gamma, position, own_links, own,
            )
            continue
        own_links[:] = len(position) - 1
        for index, target in enumerate(targets[first_target[state] : first_target[state + 1]]):
            own_links[index], slot[target] = position[target], LANES * (index + 1)
        own[:], slot[state] = 0.0, 0
        group_length = LANES * (len(own_links) + 1)
        pairs = np.int64(first_pair[state + 1] - first_pair[state])
        for index in range(pairs):
            pair = first_pair[state] + np.uint64(index)
            lane = np.uint64(index // LANES * group_length + index % LANES)
            scale = repeats(
                state, pair, first_outcome, successor, probability, gamma, one_minus_gamma
            )
            outcome = np.uint64(first_outcome[pair])
            while outcome < first_outcome[pair + 1]:
                own[lane + slot[successor[outcome]]] += gamma * scale * probability[outcome]
                outcome += one
            own[lane] = reward[pair] * scale if scale else -np.inf
        for index in range(pairs, len(own) // group_length * LANES):
            own[index // LANES * group_length + index % LANES] = -np.inf


def slide(
    first_link: Ints, links: Ints, first_row: Ints, table: Numbers, lowest_source: Ints,
    layer_ends: Ints, values: Numbers, window: Ints, layers: int, tolerance: float,
    share: float, toll: float, toll_share: float, most_updates: int,
) -> int:
    """Sweep the window until it has passed the last state. Returns the number of updates.

    Its front takes in new layers at each sweep. Its back is the lowest state with a successor
    that is still changing.
    """
    low, layer, updates = window[0], window[1], 0
    one, four = np.uint64(1), np.uint64(LANES)
    while low < layer_ends[-1] and updates < most_updates:
        layer = min(layer + layers, len(layer_ends) - 1)
        unsettled = high = layer_ends[layer]
        for state in range(np.uint64(low), np.uint64(high)):
            at, stop = four * first_row[state], four * first_row[state + one]
            top = -np.inf if at < stop else 0.0
            if first_link[state + one] - first_link[state] > MOST_TABLED_LINKS:
                top = best_in_list(links, np.int64(first_link[state]), table, np.int64(at), values)
                at = stop
            while at < stop:
                q, at, link = load_four(table, at), at + four, np.uint64(first_link[state])
                while link < first_link[state + one]:
                    for offset in range(four):
                        q = add_product(q, load_four(table, at), values[links[link + offset]])
                        at += four
                    link += four
                top = max(top, highest(q))
            if toll_share:
                top = max(top - toll - toll_share * abs(top), values[state])
            if abs(top - values[state]) > tolerance + share * abs(top):
                unsettled = min(unsettled, lowest_source[state])
            values[state] = top
        updates += high - low
        low = unsettled
    window[0], window[1] = low, layer
    return int(updates)


HELPERS = (repeats, pack_list, best_in_list)
