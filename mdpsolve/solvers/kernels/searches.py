"""Searches over a process's graph. Those that numpy has no quick form of also run in Python."""

from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import Bools, Ints
from mdpsolve.solvers.kernels.structures import Links, Table

TANGLED = -1
ONE = np.uint64(1)


def list_targets(table: Table, allowed: Bools, offsets: Ints, targets: Ints) -> None:
    """For each state, the other states that its allowed pairs may lead to, once each."""
    count, last_seen = 0, np.zeros(len(table.first_pair), np.uint32)
    for state in range(len(table.first_pair) - 1):
        last_seen[state] = state + 1
        for pair in range(table.first_pair[state], table.first_pair[state + 1]):
            # numba would unroll a `for`, which is slower on rows this short.
            outcome = np.uint64(table.first_outcome[pair])
            while allowed[pair] and outcome < table.first_outcome[pair + 1]:
                targets[count] = target = table.successor[outcome]
                count += last_seen[target] != state + 1
                last_seen[target] = state + 1
                outcome += ONE
        offsets[state + 1] = count


def transpose(links: Links, offsets: Ints, sources: Ints) -> None:
    """A counting sort. `offsets` comes as zeros, with one to spare at its end."""
    for target in links.items:
        offsets[target + 2] += 1
    for index in range(2, len(offsets)):
        offsets[index] += offsets[index - 1]
    for source in range(len(links.offsets) - 1):
        for entry in range(links.offsets[source], links.offsets[source + 1]):
            cursor = links.items[entry] + 1
            sources[offsets[cursor]] = source
            offsets[cursor] += 1


def breadth_first(links: Links, seeds: Ints, delays: Ints, queue: Ints, depth: Ints) -> int:
    """Each seed joins at the depth of its delay, and the delays must rise. Also runs in Python.

    Returns how many states were reached. The others keep the depth -1.
    """
    offsets, items = links
    head = tail = joined = level = 0
    while head < tail or joined < len(seeds):
        if head == tail:
            level = max(level, delays[joined])
        while joined < len(seeds) and delays[joined] <= level:
            if depth[seeds[joined]] < 0:
                depth[seeds[joined]], queue[tail] = level, seeds[joined]
                tail += 1
            joined += 1
        level, layer, head = level + 1, range(head, tail), tail
        for position in layer:
            state = queue[position]
            for entry in range(offsets[state], offsets[state + 1]):
                if depth[items[entry]] < 0:
                    depth[items[entry]], queue[tail] = level, items[entry]
                    tail += 1
    return tail


def drop_doomed(
    arrivals: Links, pair_state: Ints, allowed: Bools, remaining: Ints, queue: Ints, tail: int
) -> None:
    """Disallow each pair that may reach a queued state, and queue each state left with no pair.

    `remaining` counts each state's allowed pairs. Also runs in Python.
    """
    offsets, pairs = arrivals
    head = 0
    while head < tail:
        target = queue[head]
        head += 1
        for arrival in range(offsets[target], offsets[target + 1]):
            pair = pairs[arrival]
            if allowed[pair]:
                allowed[pair] = False
                state = pair_state[pair]
                remaining[state] -= 1
                if remaining[state] == 0:
                    queue[tail] = state
                    tail += 1


class Tolerated(NamedTuple):
    """A search for components is given up once one has more than `states`, unless its cycles all
    pass through no more than `share` of the states that have been seen."""

    states: int
    share: float


def strong_components(
    links: Links, upward: bool, tolerated: Tolerated, order: Ints, offsets: Ints, height: Ints
) -> tuple[int, bool]:
    """Tarjan's algorithm, in Pearce's form. Also runs in Python.

    Unlike scipy's, it gives the order in which sweeps converge best: each component after all that
    it leads to, and depth first within it. It also gives up early. Returns the number of components
    or TANGLED, and whether a state leads to itself. `height` gets the most components on a path
    from each state. Where links lead `upward` in the numbering, starting at the top keeps the
    search shallow.
    """
    count, targets = len(links.offsets) - 1, links.items
    marks, stacks = np.zeros((3, count + 1), np.uint32), np.empty((4, count), np.uint32)
    rank, on_path, returned_to = marks[0], marks[1], marks[2]
    path, cursor, waiting, rooted = stacks[0], stacks[1], stacks[2], stacks[3]
    rank[count] = finished = count + 1  # the rank of a state whose component is complete
    clock = placed = components = waiters = backward = 0
    loop_foot = loop_top = 0  # the latest stretch of open states that is known to be one component
    looping = False
    for turn in range(count):
        root = count - 1 - turn if upward else turn
        if rank[root]:
            continue
        depth, state, entry = 0, root, int(links.offsets[root])
        while True:
            if not rank[state]:
                clock += 1
                rank[state] = on_path[state] = depth + waiters + 1
                rooted[state] = True
            lowest, tallest, stop = rank[state], height[state], links.offsets[state + 1]
            while entry < stop and rank[targets[entry]]:
                target = targets[entry]
                entry += 1
                if rank[target] == finished:
                    tallest = max(tallest, height[target])
                elif target == state:
                    looping = True
                else:
                    if on_path[target]:
                        backward += not returned_to[target]
                        returned_to[target] = True
                        if on_path[target] > loop_top or on_path[target] < loop_foot:
                            loop_foot = int(np.int64(on_path[target]))
                        loop_top = depth + waiters + 1
                    lowest = min(lowest, rank[target])
            if lowest < rank[state]:
                rank[state], rooted[state] = lowest, False
            height[state] = tallest
            # The open states from the lowest that this one reaches are all in its component.
            size = max(loop_top - loop_foot, depth + waiters - int(np.int64(lowest)))
            if size > tolerated.states and backward > tolerated.share * clock:
                return TANGLED, looping
            if entry < stop:
                path[depth], cursor[depth] = state, entry
                depth, state = depth + 1, int(targets[entry])
                entry = int(links.offsets[state])
                continue
            on_path[state], waiting[waiters] = 0, state
            if rooted[state]:
                first_waiter = waiters
                while first_waiter and rank[waiting[first_waiter - 1]] >= lowest:
                    first_waiter -= 1
                    tallest = max(tallest, height[waiting[first_waiter]])
                for position in range(first_waiter, waiters + 1):
                    member = waiting[position]
                    order[placed], rank[member], height[member] = member, finished, tallest + 1
                    placed += 1
                waiters, components = first_waiter, components + 1
                offsets[components], loop_top = placed, min(loop_top, depth + waiters)
            else:
                waiters += 1
            if not depth:
                break
            depth -= 1
            state, entry = int(path[depth]), int(cursor[depth])
    return components, looping


def walk(chain: Table, starts: Ints, lengths: Ints, visits: Ints) -> None:
    """Count the visits in the second half of a random walk from each start. Also runs in Python.

    The walks are the same every time: their random numbers are Park and Miller's.
    """
    first_pair, first_outcome, successor, probability = chain[:4]
    for index in range(len(starts)):
        state, seed = int(starts[index]), 1
        for step in range(lengths[index]):
            seed, row = seed * 48271 % 2147483647, first_pair[state]
            outcome = int(first_outcome[row])
            left = seed / 2147483647 - probability[outcome]
            while left > 0 and outcome + 1 < first_outcome[row + 1]:
                outcome += 1
                left -= probability[outcome]
            state = int(successor[outcome])
            visits[state] += 2 * step >= lengths[index]


def renumber(table: Table, order: Ints, position: Ints, copy: Table) -> None:
    """Fill in a copy of the process, with the states in this order."""
    pairs = outcomes = np.uint64(0)
    copy.first_pair[0] = copy.first_outcome[0] = 0
    for place in range(len(order)):
        for pair in range(table.first_pair[order[place]], table.first_pair[order[place] + 1]):
            outcome = np.uint64(table.first_outcome[pair])
            while outcome < table.first_outcome[pair + 1]:
                copy.successor[outcomes] = table.successor[outcome]
                copy.probability[outcomes] = table.probability[outcome]
                outcome, outcomes = outcome + ONE, outcomes + ONE
            copy.reward[pairs], copy.first_outcome[pairs + ONE] = table.reward[pair], outcomes
            pairs += ONE
        copy.first_pair[place + 1] = pairs
    for entry in range(outcomes):
        copy.successor[entry] = position[copy.successor[entry]]
