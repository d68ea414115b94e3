"""Searches over a process's graph. Those with no numpy twin also run interpreted."""

import numpy as np

from mdpsolve.arrays import Bools, Ints, Numbers

TANGLED, UNFINISHED = -1, -2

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
            while allowed[pair] and outcome < first_outcome[pair + 1]:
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


def mark_doomed(
    order: Ints, first_pair: Ints, first_outcome: Ints, successor: Ints, allowed: Bools,
    doomed: Bools,
) -> int:
    """Doom each state whose allowed pairs may all reach a doomed state. Returns how many remain."""
    remaining = 0
    for state in order:
        if doomed[state]:
            continue
        escape = False
        for pair in range(first_pair[state], first_pair[state + 1]):
            escape = allowed[pair]
            for outcome in range(first_outcome[pair], first_outcome[pair + 1]):
                if doomed[successor[outcome]]:
                    escape = False
                    break
            if escape:
                break
        doomed[state] = not escape
        remaining += escape
    return remaining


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


def strong_components(
    first_target: Ints, targets: Ints, most_open: int, most_backward: float, most_seen: int,
    rank: Ints, path: Ints, cursor: Ints, on_path: Ints, rooted: Bools, returned_to: Bools,
    waiting: Ints, order: Ints, group_ends: Ints, height: Ints,
) -> tuple[int, bool]:
    """Tarjan's algorithm, in Pearce's form. Each component comes after all that it leads to.

    Returns their number, and whether a state leads to itself. `height` is the most components on
    a path from each state. The number is TANGLED once more than `most_open` states share a
    component, while links have led back to more than the share `most_backward` of those seen. It is
    UNFINISHED after `most_seen` links.
    """
    count = len(first_target) - 1
    finished = count + 1  # the rank of a state whose component is complete
    rank[count] = finished
    clock = placed = groups = waiters = backward = done = 0
    loop_foot = loop_top = 0  # the latest stretch of open states that is known to be one component
    looping = False
    # Where links seem to lead only up the numbering, starting at the top keeps the search shallow.
    upward = True
    for state in range(0, count, 1 + count // 200):
        if first_target[state] < first_target[state + 1]:
            first, last = targets[first_target[state]], targets[first_target[state + 1] - 1]
            upward &= first >= state and last >= state
    for turn in range(count):
        root = count - 1 - turn if upward else turn
        if rank[root]:
            continue
        depth, state, entry = 0, root, int(first_target[root])
        while True:
            if not rank[state]:
                clock += 1
                rank[state], rooted[state], on_path[state] = clock, True, depth + waiters + 1
            lowest, tallest, stop = rank[state], height[state], first_target[state + 1]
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
            if loop_top - loop_foot > most_open and backward > most_backward * clock:
                return TANGLED, looping
            if entry < stop:
                path[depth], cursor[depth] = state, entry
                depth, state = depth + 1, int(targets[entry])
                entry = int(first_target[state])
                continue
            done += stop - first_target[state] + 1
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


def search_forward(
    first_target: Ints, targets: Ints, start: int, most: int, seen: Bools, queue: Ints
) -> int:
    """Queue at least `most` states, breadth first from `start`. Returns the layers gone through."""
    head = tail = layers = unseen = 0
    while tail < most:
        while seen[start]:
            start, unseen = unseen, unseen + 1
        seen[start], queue[tail] = True, start
        tail += 1
        while head < tail < most:
            layers, layer, head = layers + 1, range(head, tail), tail
            for position in layer:
                state = queue[position]
                for entry in range(first_target[state], first_target[state + 1]):
                    if not seen[targets[entry]]:
                        seen[targets[entry]], queue[tail] = True, targets[entry]
                        tail += 1
    return layers


def successors_first(
    row: Ints, first_outcome: Ints, successor: Ints, path: Ints, cursor: Ints, order: Ints,
    position: Ints,
) -> None:
    """Order the states of a chain depth first, each after as many of its successors as can be.

    `row` is -1 at terminals. They get the last position, with the end of the episode.
    """
    count, placed = len(order), 0
    seen = np.zeros(count + 1, dtype=np.bool_)
    seen[count], position[count] = True, count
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
                order[placed], position[state] = state, placed if row[state] >= 0 else count
                placed, depth = placed + 1, depth - 1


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
    probability: Numbers, old_pair: Ints, new_first_pair: Ints, new_first_outcome: Ints,
    new_successor: Ints, new_probability: Numbers,
) -> None:
    """Copy the transitions, with the states in this order."""
    pairs = outcomes = new_first_pair[0] = new_first_outcome[0] = 0
    for place in range(len(order)):
        for pair in range(first_pair[order[place]], first_pair[order[place] + 1]):
            for outcome in range(first_outcome[pair], first_outcome[pair + 1]):
                new_successor[outcomes] = position[successor[outcome]]
                new_probability[outcomes] = probability[outcome]
                outcomes += 1
            old_pair[pairs], new_first_outcome[pairs + 1] = pair, outcomes
            pairs += 1
        new_first_pair[place + 1] = pairs


def redirect(low: int, high: int, successor: Ints, target: Ints, redirected: Ints) -> None:
    for outcome in range(np.uint32(low), np.uint32(high)):
        redirected[outcome] = target[successor[outcome]]
