"""Searches over a model's graph as plain loops, which run interpreted or compiled by numba."""

from mdpsolve.arrays import Bools, Ints

# fmt: off


def count_arrivals(successor: Ints, counts: Ints) -> None:
    for state in successor:
        counts[state] += 1


def list_arrivals(first_outcome: Ints, successor: Ints, cursor: Ints, arrivals: Ints) -> None:
    for pair in range(len(first_outcome) - 1):
        for outcome in range(first_outcome[pair], first_outcome[pair + 1]):
            state = successor[outcome]
            arrivals[cursor[state]] = pair
            cursor[state] += 1


def search_backward(
    first_arrival: Ints, arrivals: Ints, pair_state: Ints, allowed: Bools, queue: Ints, tail: int,
    depth: Ints,
) -> None:
    """Breadth first from the `tail` states in the queue. Unreached states keep the depth -1."""
    head = 0
    while head < tail:
        target = queue[head]
        head += 1
        for arrival in range(first_arrival[target], first_arrival[target + 1]):
            pair = arrivals[arrival]
            state = pair_state[pair]
            if depth[state] < 0 and allowed[pair]:
                depth[state] = depth[target] + 1
                queue[tail] = state
                tail += 1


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
