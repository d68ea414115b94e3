"""Sweeps in which each new value is used at once (Gauss-Seidel)."""

from typing import Any, NamedTuple

import numpy as np

from mdpsolve.arrays import EPSILON, Ints, Numbers
from mdpsolve.solvers.kernels.structures import Links, Margin, Table

# A rate of convergence is steady once it moves by less than this share of its distance from 1.
STEADY = 0.003
# A component of up to this many states is too cheap to give up on.
SMALL_COMPONENT = 50
# A state with more successors than this, such as a merged end component, gets no dense table.
MOST_TABLED_LINKS = 32

ONE, TWO, THREE, FOUR = np.uint64(1), np.uint64(2), np.uint64(3), np.uint64(4)


def sweep_in_place(table: Table, order: Ints, values: Numbers) -> None:
    """The textbook's sweep. Also runs in Python, on floats or fractions."""
    first_pair, first_outcome, successor, probability, reward, _, gamma, _ = table
    for state in order:
        top = -np.inf
        for pair in range(first_pair[state], first_pair[state + 1]):
            total = gamma * 0
            for outcome in range(first_outcome[pair], first_outcome[pair + 1]):
                total += probability[outcome] * values[successor[outcome]]
            top = max(top, reward[pair] + gamma * total)
        if first_pair[state] < first_pair[state + 1]:
            values[state] = top


def solved_backup(table: Table, state: int, values: Numbers, position: Ints | None) -> float:
    """One state's backup, with its loops to itself solved. -inf if it has no way out.

    `position` says where each state's value stands, if the values are in another order.
    """
    top = -np.inf
    for pair in range(table.first_pair[state], table.first_pair[state + 1]):
        total = leaving = 0.0
        looping = False
        for outcome in range(table.first_outcome[pair], table.first_outcome[pair + 1]):
            target, chance = table.successor[outcome], table.probability[outcome]
            if target == state:
                looping = True
            else:
                total += chance * values[target if position is None else position[target]]
                leaving += chance
        q = table.reward[pair] + table.gamma * total
        if looping:
            leaving = table.one_minus_gamma + table.gamma * leaving
            q = q / leaving if leaving > 0 else -np.inf
        top = q if q > top else top
    return top


class Patience(NamedTuple):
    tolerance: float  # a value is still once it changes by no more than this, and its rounding
    most_sweeps: int
    judged_every: int  # the changes must shrink tenfold in so many sweeps


def settle(table: Table, components: Links, patience: Patience, values: Numbers) -> bool:
    """Sweep each component until it is still. Returns False as soon as one tries the patience.

    Changes that shrink at a steady rate are a geometric series, and its rest is added at once
    (Aitken's extrapolation).
    """
    order, changes = components.items, np.empty(len(components.items))
    for component in range(len(components.offsets) - 1):
        start, end = components.offsets[component], components.offsets[component + 1]
        moving, sweeps, moved, rate, moved_when_judged = True, 0, 0.0, 0.0, np.inf
        while moving and sweeps < patience.most_sweeps:
            moving, sweeps, moved_before, moved = False, sweeps + 1, moved, 0.0
            for position in range(start, end):
                state = order[position]
                value = solved_backup(table, state, values, None)
                value = value if value > -np.inf else values[state]
                changes[position - start] = change = value - values[state]
                values[state], moved = value, moved + abs(change)
                moving |= abs(change) > patience.tolerance + 2 * EPSILON * abs(value)
            moving &= end - start > 1
            if moving and sweeps % patience.judged_every == 0:
                if moved > moved_when_judged / 10 and end - start > SMALL_COMPONENT:
                    return False
                moved_when_judged = moved
            rate_before, rate = rate, moved / moved_before if moved_before else 0.0
            if moving and 0.1 < rate < 1 and abs(rate - rate_before) < STEADY * (1 - rate):
                for position in range(start, end):
                    values[order[position]] += changes[position - start] * rate / (1 - rate)
                moved = rate = 0.0
        if moving:
            return False
    return True


class Packed(NamedTuple):
    """The transitions in the wavefront's order, laid out to be read many times.

    Each state has a list of its successors, padded to a multiple of four, and a small dense table.
    For each group of four actions the table has a row of rewards, then a row of weights for each
    successor. So a value is fetched once for four actions, and no loop's length is hard to guess.
    """

    order: Ints
    position: Ints  # of each state in the order
    first_link: Ints
    links: Ints
    first_row: Ints
    weights: Numbers
    lowest_source: Ints  # the first position of a state that leads to this one


def pack(low: int, high: int, table: Table, targets: Links, sources: Links, packed: Packed) -> None:
    """Fill in the tables, with gamma folded in and each state's loop to itself solved."""
    position, slot = packed.position, np.zeros(len(packed.position), np.uint32)
    for state in range(low, high):
        place = lowest = position[state]
        for entry in range(sources.offsets[state], sources.offsets[state + 1]):
            lowest = min(lowest, position[sources.items[entry]])
        packed.lowest_source[place] = lowest
        links = packed.links[packed.first_link[place] : packed.first_link[place + 1]]
        own = packed.weights[4 * packed.first_row[place] : 4 * packed.first_row[place + 1]]
        if not len(own):
            continue
        links[:] = len(position) - 1
        for index in range(targets.offsets[state + 1] - targets.offsets[state]):
            target = targets.items[targets.offsets[state] + index]
            links[index], slot[target] = position[target], 4 * (index + 1)
        own[:], slot[state] = 0.0, 0
        group_length = 4 * (len(links) + 1)
        pairs = np.int64(table.first_pair[state + 1] - table.first_pair[state])
        for index in range(pairs):
            pair = table.first_pair[state] + np.uint64(index)
            lane = np.uint64(index // 4 * group_length + index % 4)
            scale = repeats(table, state, pair)
            outcome = np.uint64(table.first_outcome[pair])
            while outcome < table.first_outcome[pair + ONE]:
                weight = table.gamma * scale * table.probability[outcome]
                own[lane + slot[table.successor[outcome]]] += weight
                outcome += ONE
            own[lane] = table.reward[pair] * scale if scale else -np.inf
        for index in range(pairs, len(own) // group_length * 4):
            own[index // 4 * group_length + index % 4] = -np.inf


def repeats(table: Table, state: int, pair: Any) -> float:
    """How often, discounted, a pair is taken before its state is left; 0 if it never is."""
    outcome, leaving = np.uint64(table.first_outcome[pair]), table.one_minus_gamma
    while outcome < table.first_outcome[pair + ONE]:
        leaving += table.gamma * table.probability[outcome] * (table.successor[outcome] != state)
        outcome += ONE
    return 1.0 / leaving if leaving > 0 else 0.0


def packed_backup(packed: Packed, place: Any, values: Numbers) -> float:
    weights, top = packed.weights, -np.inf
    at, stop = FOUR * packed.first_row[place], FOUR * packed.first_row[place + ONE]
    while at < stop:
        a, b, c, d = weights[at], weights[at + ONE], weights[at + TWO], weights[at + THREE]
        at, link = at + FOUR, np.uint64(packed.first_link[place])
        while link < packed.first_link[place + ONE]:
            for offset in range(FOUR):
                value = values[packed.links[link + offset]]
                a, b = a + weights[at] * value, b + weights[at + ONE] * value
                c, d = c + weights[at + TWO] * value, d + weights[at + THREE] * value
                at += FOUR
            link += FOUR
        a, c = a if a > b else b, c if c > d else d
        a = a if a > c else c
        top = a if a > top else top
    return top


class Slide(NamedTuple):
    layer_ends: Ints
    window: Ints  # its first position and its last layer, which are kept from call to call
    layers_at_once: int
    still: Margin  # a value is at rest once it changes by no more than this
    penalty: Margin  # if its share is not 0, values only rise, and each update gives this up
    most_updates: int


def slide(table: Table, packed: Packed, values: Numbers, how: Slide) -> int:
    """Sweep the window until it has passed the last state. Returns the number of updates.

    Its front takes in new layers at each sweep. Its back is the lowest state with a successor
    that is still changing.
    """
    low, layer, updates = how.window[0], how.window[1], 0
    while low < how.layer_ends[-1] and updates < how.most_updates:
        layer = min(layer + how.layers_at_once, len(how.layer_ends) - 1)
        unsettled = high = how.layer_ends[layer]
        for place in range(np.uint64(low), np.uint64(high)):
            if packed.first_row[place] < packed.first_row[place + ONE]:
                top = packed_backup(packed, place, values)
            else:
                top = solved_backup(table, packed.order[place], values, packed.position)
                top = top if top > -np.inf else values[place]
            if how.penalty.share:
                top = max(top - how.penalty.amount - how.penalty.share * abs(top), values[place])
            if abs(top - values[place]) > how.still.amount + how.still.share * abs(top):
                unsettled = min(unsettled, packed.lowest_source[place])
            values[place] = top
        updates += high - low
        low = unsettled
    how.window[0], how.window[1] = low, layer
    return int(updates)


HELPERS = (solved_backup, repeats, packed_backup)
