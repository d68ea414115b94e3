"""Searches over a model's graph as plain loops, for numba. The searches also run interpreted."""

import numpy as np

from mdpsolve.arrays import Bools, Ints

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
    first_pair: Ints, first_outcome: Ints, successor: Ints, allowed: Bools, doomed: Bools
) -> None:
    """One pass that dooms each state whose allowed pairs may all reach a doomed state."""
    for state in range(len(first_pair) - 1):
        escape = doomed[state]
        for pair in range(first_pair[state], first_pair[state + 1]):
            if escape:
                break
            escape = allowed[pair]
            for outcome in range(first_outcome[pair], first_outcome[pair + 1]):
                if doomed[successor[outcome]]:
                    escape = False
                    break
        if not escape:
            doomed[state] = True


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
