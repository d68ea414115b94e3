"""Games, and the tasks that courses in reinforcement learning set."""

import numpy as np
from workloads import AHEAD_AND_ASIDE, from_tables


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
