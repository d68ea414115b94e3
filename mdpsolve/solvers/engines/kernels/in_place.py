"""Sweeps in which each new value is used at once."""

import numpy as np

from mdpsolve.arrays import EPSILON, Ints, Numbers
from mdpsolve.solvers.engines.kernels.sums import IN_CACHE, fetch_state

# A rate of convergence is steady once it moves by less than this share of its distance from 1.
STEADY = 0.003
# A group of up to this many states is too cheap to give up on.
SMALL_GROUP = 50

# fmt: off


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
                if len(successor) > IN_CACHE and position + 12 < len(order):
                    fetch_state(
                        position, 4, order, first_pair, first_outcome, successor, probability,
                        reward,
                    )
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


HELPERS = (fetch_state, solved_backup)
