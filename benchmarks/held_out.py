"""The families kept out of tuning, which are run only to report.

They show what a user can expect on a model that nobody has looked at. Once a solver is changed for
the sake of one, move it to the tuned families and write another.
"""

from dataclasses import replace

import numpy as np
from models.protocols import least_cost
from scipy import sparse, stats
from workloads import AHEAD_AND_ASIDE, from_pairs, from_tables, shuffled, transition_matrix


def bus_engine(bins, gamma=0.999):
    """Rust's model: keep an engine, whose upkeep grows with its mileage, or replace it."""
    mileage = np.arange(bins)
    driven = np.arange(8) * (1 + bins // 1500) + np.arange(8) // 3
    start = np.transpose([mileage, np.zeros(bins, dtype=int)])
    successors = np.minimum(start[:, :, None] + driven, bins - 1)
    rewards = np.transpose([-0.4 * mileage / bins, np.full(bins, -10.0)])
    return from_tables(gamma, successors, stats.binom.pmf(np.arange(8), 7, 0.4), rewards)


def job_search(wages, gamma=0.99, separation=0.03, benefit=0.8):
    """McCall's model, with offers that drift and jobs that end. The unemployed come first."""
    level = np.arange(wages)
    utility = np.linspace(-1.0, 1.5, wages)  # the logarithm of the wage
    jumps = np.arange(-10, 11)
    centre = np.rint(0.9 * level + 0.05 * wages).astype(int)
    offers = np.clip(centre[:, None] + jumps * (wages // 100), 0, wages - 1)
    search = transition_matrix(offers, stats.binom.pmf(jumps + 10, 20, 0.5), 2 * wages)
    work = separation * search + (1 - separation) * sparse.eye(wages, 2 * wages, wages)
    # An offer is refused or taken; a job is kept.
    rows = np.concatenate([np.transpose([level, wages + level]).ravel(), wages + level])
    states = np.concatenate([np.repeat(level, 2), wages + level])
    rewards = np.concatenate([np.full(wages, np.log(benefit)), utility])
    return from_pairs(gamma, states, rewards[rows], sparse.vstack([search, work], "csr")[rows])


def pig(goal):
    """Reach the goal in the fewest turns. A roll adds to the turn's points, but a 1 loses them."""
    score, total = np.triu_indices(goal)
    won = len(score)
    number = np.full((goal + 1, goal + 6), won)
    number[score, total] = np.arange(won)
    roll = np.transpose(
        [number[score, score], *[number[score, total + pips] for pips in range(2, 7)]]
    )
    hold = np.repeat(number[total, total][:, None], 6, axis=1)
    successors = np.append(np.stack([roll, hold], axis=1), np.full((1, 2, 6), won), axis=0)
    return from_tables(1.0, successors, 1 / 6, [-1 / 6, -1], [won])


def racetrack(side, failure=0.1):
    """Drive round a right-angled bend. Steering sometimes fails, and a crash means a new start."""
    width = side // 3
    x, y = np.indices((side, side))
    track = (x < width) | (y >= side - width)
    legal = np.broadcast_to(track[:, :, None, None], (side, side, 5, 5))
    x, y, across, up = np.nonzero(legal)
    finish = len(x)
    number = np.full((side + 5, side + 5, 5, 5), -1)
    number[x, y, across, up] = np.arange(finish)
    number[side:, side - width : side] = finish
    number[number < 0] = number[width // 2, 0, 0, 0]

    def after(push_across, push_up):
        new_across, new_up = np.clip(across + push_across, 0, 4), np.clip(up + push_up, 0, 4)
        return number[x + new_across, y + new_up, new_across, new_up]

    pushes = [(a, b) for a in (-1, 0, 1) for b in (-1, 0, 1)]
    successors = np.array([[after(*push), after(0, 0)] for push in pushes]).transpose(2, 0, 1)
    successors = np.append(successors, np.full((1, 9, 2), finish), axis=0)
    return from_tables(1.0, successors, [1 - failure, failure], -1.0, [finish])


def taxi(side, gamma=0.99):
    """Carry passengers between four stands for ever, on streets where a move may go astray."""
    shape = side, side, 5, 4  # the passenger is at a stand, or aboard
    row, column, passenger, destination = np.indices(shape).reshape(4, -1)
    stands = np.array([[0, 1], [side // 4, side - 1], [side - 1, 0], [side - 2, side // 2]])
    size, aboard = len(row), passenger == 4

    def state(row, column, passenger, destination):
        return np.ravel_multi_index((row, column, passenger, destination), shape, mode="clip")

    steps = [(-1, 0), (1, 0), (0, -1), (0, 1)]
    moves = np.transpose([state(row + a, column + b, passenger, destination) for a, b in steps])
    wanted = stands[np.where(aboard, destination, passenger)]
    there = (row == wanted[:, 0]) & (column == wanted[:, 1])
    boarded = state(row, column, np.where(there, 4, passenger), destination)
    fares = [
        state(row, column, (destination + a) % 4, (destination + b) % 4)
        for a, b in [(1, 2), (2, 0), (3, 1)]
    ]
    stop = np.where(there & aboard, fares, boarded).T
    successors = np.append(moves[:, AHEAD_AND_ASIDE], stop[:, None], axis=1)
    rewards = np.full((size, 5), -1.0)
    rewards[:, 4] = np.where(there, np.where(aboard, 4.0 * side, -1), -10)
    return from_tables(gamma, successors, [[0.8, 0.1, 0.1]] * 4 + [[0.5, 0.3, 0.2]], rewards)


def swing_option(rights, days=250):
    """Buy up to two units a day at the strike, while the market's price reverts to its mean."""
    prices = 5 * rights + 1
    left, level = np.divmod(np.arange((rights + 1) * prices), prices)
    height = np.linspace(-1, 1, prices)[level]
    moves = np.clip(level[:, None] + np.array([-1, 0, 1]) * (1 + prices // 40), 0, prices - 1)
    chances = np.transpose([0.3 + 0.1 * height, np.full(len(level), 0.4), 0.3 - 0.1 * height])
    states, bought = np.nonzero(left[:, None] >= np.arange(3))
    successors = (left[states] - bought)[:, None] * prices + moves[states]
    matrix = transition_matrix(successors, chances[states], len(level))
    rewards = bought * (30 * np.exp(0.6 * height[states]) - 32)
    return replace(from_pairs(1.0, states, rewards, matrix), horizon=days)


def admission(lines):
    """Admit or refuse each of three classes of call to a link with this many lines."""
    calls = np.indices((lines + 1,) * 3).reshape(3, -1).T
    calls = calls[calls.sum(axis=1) <= lines]
    here = np.arange(len(calls))
    number = np.full((lines + 2,) * 3, -1)
    number[tuple(calls.T)] = here
    arrival, service = lines * np.array([0.5, 0.25, 0.08]), np.array([1.0, 0.5, 0.2])
    more = np.transpose([number[tuple((calls + one).T)] for one in np.eye(3, dtype=int)])
    fewer = np.transpose([number[tuple((calls - one).T)] for one in np.eye(3, dtype=int)])
    policies = np.indices((2, 2, 2)).reshape(3, -1).T
    admitted = policies * (more >= 0)[:, None]
    arrivals = admitted * arrival
    departures = np.broadcast_to((calls * service)[:, None], arrivals.shape)
    chances = np.append(arrivals, departures, axis=2) / (arrival.sum() + 1.1 * lines)
    chances = np.append(chances, 1 - chances.sum(axis=2, keepdims=True), axis=2)
    neighbours = np.maximum(np.column_stack([more, fewer, here]), 0)
    successors = np.repeat(neighbours[:, None], len(policies), axis=1)
    rewards = chances[:, :, :3] @ [4.0, 3.0, 10.0]
    return replace(from_tables(1.0, successors, chances, rewards), average=True)


def consensus(barrier):
    """The steps that two processes take to agree by a shared coin, a random walk to a barrier."""
    return least_cost("coin2.nm", f"K={barrier}", "steps", "finished")


HELD_OUT = {
    "bus-engine": (bus_engine, (1000, 10_000, 100_000)),
    "job-search": (job_search, (500, 4000, 25_000)),
    "pig-shuffled": (lambda goal: shuffled(pig(goal)), (45, 150, 450)),
    "racetrack": (racetrack, (9, 36, 120)),
    "taxi-shuffled": (lambda side: shuffled(taxi(side)), (7, 20, 50)),
    "swing-option": (swing_option, (14, 45, 180)),
    "admission": (admission, (16, 25, 38)),
    "consensus": (consensus, (8, 24, 56)),
}
