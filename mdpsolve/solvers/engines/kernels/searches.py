"""Searches over a process's graph. Those with no numpy twin also run interpreted."""

import numpy as np

from mdpsolve.arrays import Bools, Ints, Numbers
from mdpsolve.solvers.engines.kernels.sums import fetch_state

TANGLED, UNFINISHED = -1, -2
# Two passes that leave more than this share of the states have lost to a search backward.
LEAST_PROGRESS = 0.9

# fmt: off


def list_targets(
    first_pair: Ints, first_outcome: Ints, successor: Ints, allowed: Bools, last_seen: Ints,
    first_target: Ints, targets: Ints,
) -> None:
    """For each state, the other states that its allowed pairs may lead to, once each."""
    count, one = 0, np.uint64(1)
    for state in range(len(first_pair) - 1):
        last_seen[state] = state + 1
        for pair in range(first_pair[state], first_pair[state + 1]):
            # numba would unroll a `for`, which is slower on rows this short.
            outcome = np.uint64(first_outcome[pair])
            while (not len(allowed) or allowed[pair]) and outcome < first_outcome[pair + 1]:
                targets[count] = target = successor[outcome]
                count += last_seen[target] != state + 1
                last_seen[target] = state + 1
                outcome += one
        first_target[state + 1] = count


def transpose(offsets: Ints, targets: Ints, new_offsets: Ints, sources: Ints) -> None:
    """`new_offsets` comes as zeros, with one to spare at its end."""
    for target in targets:
        new_offsets[target + 2] += 1
    for index in range(2, len(new_offsets)):
        new_offsets[index] += new_offsets[index - 1]
    for source in range(len(offsets) - 1):
        for entry in range(offsets[source], offsets[source + 1]):
            cursor = targets[entry] + 1
            sources[new_offsets[cursor]] = source
            new_offsets[cursor] += 1


def search_backward(
    first_source: Ints, sources: Ints, seeds: Ints, delays: Ints, queue: Ints, depth: Ints
) -> int:
    """Breadth first, where each seed joins at the depth of its delay. The delays must rise.

    Returns how many states were reached. The others keep the depth -1.
    """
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
            target = queue[position]
            for entry in range(first_source[target], first_source[target + 1]):
                if depth[sources[entry]] < 0:
                    depth[sources[entry]], queue[tail] = level, sources[entry]
                    tail += 1
    return tail


def mark_ending(
    left: Ints, first_pair: Ints, first_outcome: Ints, successor: Ints, allowed: Bools,
    by_every_pair: bool, ending: Bools,
) -> bool:
    """Mark each state where some allowed pair, or every one, may reach a marked state.

    Returns whether all are marked. It goes back and forth over the states that are `left`, and
    gives up once that is slow.
    """
    count, earlier, before = len(left), 2 * len(left), 2 * len(left)
    while 0 < count < LEAST_PROGRESS * earlier:
        earlier, before, count = before, count, 0
        for index in range(before):
            state, marked = left[index], by_every_pair
            for pair in range(first_pair[state], first_pair[state + 1]):
                if len(allowed) and not allowed[pair]:
                    continue
                outcome, marked = np.uint64(first_outcome[pair]), False
                while not marked and outcome < first_outcome[pair + 1]:
                    marked, outcome = ending[successor[outcome]], outcome + np.uint64(1)
                if marked != by_every_pair:
                    break
            ending[state] |= marked
            left[count] = state
            count += not ending[state]
        for index in range(count // 2):
            left[index], left[count - 1 - index] = left[count - 1 - index], left[index]
    return not count


def drop_doomed(
    first_arrival: Ints, arrivals: Ints, pair_state: Ints, allowed: Bools, remaining: Ints,
    queue: Ints, tail: int,
) -> None:
    """Disallow each pair that may reach a queued state, and queue each state left with none."""
    head = 0
    while head < tail:
        target = queue[head]
        head += 1
        for arrival in range(first_arrival[target], first_arrival[target + 1]):
            pair = arrivals[arrival]
            if allowed[pair]:
                allowed[pair] = False
                state = pair_state[pair]
                remaining[state] -= 1
                if remaining[state] == 0:
                    queue[tail] = state
                    tail += 1


def heights_by_number(
    first_pair: Ints, first_outcome: Ints, successor: Ints, upward: bool, height: Ints
) -> bool:
    """Whether every link leads `upward` in the numbering, or every link down it, or to the end.

    If so, `height` counts runs of states, from the far end, that have no link within them.
    """
    count, runs, run_start = len(height), 1, 0
    for turn in range(count):
        state = count - 1 - turn if upward else turn
        outcome = np.uint64(first_outcome[first_pair[state]])
        latest = -1  # the last turn among the successors
        while outcome < first_outcome[first_pair[state + 1]]:
            target = int(np.int64(successor[outcome]))
            there = count - 1 - target if upward or target == count else target
            latest, outcome = there if there > latest else latest, outcome + np.uint64(1)
        if latest >= turn:
            return False
        if latest >= run_start:
            runs, run_start = runs + 1, turn
        height[state] = runs
    return True


def strong_components(
    first_pair: Ints, first_outcome: Ints, targets: Ints, upward: bool, most_open: int,
    most_backward: float, most_seen: int, rank: Ints, on_path: Ints, returned_to: Ints,
    height: Ints, path: Ints, cursor: Ints, waiting: Ints, rooted: Ints, order: Ints,
    group_ends: Ints,
) -> tuple[int, bool]:
    """Tarjan's algorithm, in Pearce's form. Each component comes after all that it leads to.

    Returns their number, and whether a state leads to itself. The number is TANGLED once more than
    `most_open` states share a component, and UNFINISHED after `most_seen` links. Where links lead
    `upward` in the numbering, starting at the top keeps the search shallow.

    The first three arrays come as zeros. `height` gets the most components on a path from a state.
    """
    count = len(first_pair) - 1
    finished = count + 1  # the rank of a state whose component is complete
    rank[count] = finished
    clock = placed = groups = waiters = backward = done = 0
    loop_foot = loop_top = 0  # the latest stretch of open states that is known to be one component
    looping = False
    for turn in range(count):
        root = count - 1 - turn if upward else turn
        if rank[root]:
            continue
        depth, state, entry = 0, root, int(first_outcome[first_pair[root]])
        while True:
            if not rank[state]:
                clock += 1
                rank[state] = on_path[state] = depth + waiters + 1
                rooted[state] = True
            lowest, tallest, stop = rank[state], height[state], first_outcome[first_pair[state + 1]]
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
                            loop_foot = on_path[target]
                        loop_top = depth + waiters + 1
                    lowest = min(lowest, rank[target])
            if lowest < rank[state]:
                rank[state], rooted[state] = lowest, False
            height[state] = tallest
            # The open states from the lowest that this one reaches are all in its component.
            size = max(loop_top - loop_foot, depth + waiters - int(np.int64(lowest)))
            if size > most_open and backward > most_backward * clock:
                return TANGLED, looping
            if entry < stop:
                path[depth], cursor[depth] = state, entry
                depth, state = depth + 1, int(targets[entry])
                entry = int(first_outcome[first_pair[state]])
                continue
            done += stop - first_outcome[first_pair[state]] + 1
            if done > most_seen:
                return UNFINISHED, looping
            on_path[state] = 0
            if rooted[state]:
                first_waiter = waiters
                while first_waiter and rank[waiting[first_waiter - 1]] >= lowest:
                    first_waiter -= 1
                    tallest = max(tallest, height[waiting[first_waiter]])
                waiting[waiters] = state
                for position in range(first_waiter, waiters + 1):
                    member = waiting[position]
                    order[placed], rank[member], height[member] = member, finished, tallest + 1
                    placed += 1
                waiters, group_ends[groups] = first_waiter, placed
                loop_top = min(loop_top, depth + waiters)
                groups += 1
            else:
                waiting[waiters] = state
                waiters += 1
            if not depth:
                break
            depth -= 1
            state, entry = int(path[depth]), int(cursor[depth])
    return groups, looping


def sweep_levels(order: Ints, first_target: Ints, targets: Ints, turn: Ints, level: Ints) -> None:
    """Levels that can each be updated at once, with the same result as this order in place.

    A state goes after the earlier states that it reads, and not after the later ones.
    """
    for state in order:
        own = level[state]
        for entry in range(first_target[state], first_target[state + 1]):
            if turn[targets[entry]] < turn[state]:
                own = max(own, level[targets[entry]] + 1)
        for entry in range(first_target[state], first_target[state + 1]):
            if turn[targets[entry]] > turn[state]:
                level[targets[entry]] = max(level[targets[entry]], own)
        level[state] = own


def successors_first(
    row: Ints, first_outcome: Ints, successor: Ints, seen: Bools, path: Ints, cursor: Ints,
    order: Ints,
) -> None:
    """Order the states of a chain depth first, each after as many of its successors as can be.

    `row` is -1 at terminals.
    """
    count, placed = len(row), 0
    seen[count] = True
    for root in range(count):
        depth = 0
        if not seen[root]:
            seen[root], path[0], cursor[0], depth = True, root, first_outcome[row[root]], 1
        while depth:
            state, outcome = path[depth - 1], np.int64(cursor[depth - 1])
            stop = first_outcome[row[state] + 1] if row[state] >= 0 else 0
            while outcome < stop and seen[successor[outcome]]:
                outcome += 1
            if outcome < stop:
                target, cursor[depth - 1] = successor[outcome], outcome + 1
                seen[target], path[depth], cursor[depth] = True, target, first_outcome[row[target]]
                depth += 1
            else:
                order[placed] = state
                placed, depth = placed + 1, depth - 1


def widen(
    first_pair: Ints, first_outcome: Ints, successor: Ints, seen: Bools, queue: Ints, tail: int
) -> int:
    """Fill the queue breadth first, from the `tail` states in it. Returns how many it then has."""
    head = 0
    while head < tail < len(queue):
        state, head = queue[head], head + 1
        first, stop = first_outcome[first_pair[state]], first_outcome[first_pair[state + 1]]
        for outcome in range(first, stop):
            if not seen[successor[outcome]] and tail < len(queue):
                seen[successor[outcome]], queue[tail] = True, successor[outcome]
                tail += 1
    return tail


def walk(
    first_outcome: Ints, successor: Ints, probability: Numbers, state: int, steps: int,
    visits: Ints,
) -> None:
    """Count the visits in the second half of a walk that is the same every time."""
    seed = 1
    for step in range(steps):
        seed = seed * 48271 % 2147483647
        outcome = int(first_outcome[state])
        left = seed / 2147483647 - probability[outcome]
        while left > 0 and outcome + 1 < first_outcome[state + 1]:
            outcome += 1
            left -= probability[outcome]
        state = int(successor[outcome])
        visits[state] += 2 * step >= steps


def renumber(
    order: Ints, position: Ints, first_pair: Ints, first_outcome: Ints, successor: Ints,
    probability: Numbers, reward: Numbers, new_first_pair: Ints, new_first_outcome: Ints,
    new_successor: Ints, new_probability: Numbers, new_reward: Numbers,
) -> None:
    """Copy a process, with the states in this order."""
    one, pairs, outcomes = np.uint64(1), np.uint64(0), np.uint64(0)
    new_first_pair[0] = new_first_outcome[0] = 0
    for place in range(len(order)):
        if place + 24 < len(order):
            fetch_state(place, 8, order, first_pair, first_outcome, successor, probability, reward)
        for pair in range(first_pair[order[place]], first_pair[order[place] + 1]):
            outcome = np.uint64(first_outcome[pair])
            while outcome < first_outcome[pair + 1]:
                new_successor[outcomes] = successor[outcome]
                new_probability[outcomes] = probability[outcome]
                outcome, outcomes = outcome + one, outcomes + one
            new_reward[pairs], new_first_outcome[pairs + one] = reward[pair], outcomes
            pairs += one
        new_first_pair[place + 1] = pairs
    redirect(0, len(successor), new_successor, position, new_successor)


def redirect(low: int, high: int, successor: Ints, target: Ints, redirected: Ints) -> None:
    for outcome in range(np.uint32(low), np.uint32(high)):
        redirected[outcome] = target[successor[outcome]]


HELPERS = (fetch_state, redirect)
