"""Games, and the tasks that courses in reinforcement learning set."""

import numpy as np
from workloads import AHEAD_AND_ASIDE, from_pairs, from_tables, transition_matrix

TETROMINOES = ["1111", "11 11", "111 010", "110 011", "011 110", "111 100", "111 001"]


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


def placements(piece, width):
    """Each turn and column of a piece, as a row of bits for each of its rows from the bottom."""
    cells = np.array([[int(cell) for cell in row] for row in piece.split()])
    found = set()
    for turns in range(4):
        turned = np.rot90(cells, turns)
        rows = turned @ 2 ** np.arange(turned.shape[1])
        found.update(tuple(rows << column) for column in range(width - turned.shape[1] + 1))
    return sorted(found)


def drop(boards, rows, width, height):
    """The boards after a piece falls, or -1 where it sticks out, and the lines that it clears."""
    piece = sum(row << width * index for index, row in enumerate(rows))
    level = np.zeros_like(boards)
    for each in range(height):
        level[boards & (piece << width * each) != 0] = each + 1
    boards = boards | (piece << width * level)
    full, lines = 2**width - 1, np.zeros_like(boards)
    after = np.zeros_like(boards)
    for each in range(height + len(rows)):
        row = (boards >> width * each) & full
        after |= np.where(row == full, 0, row << width * (each - lines))
        lines += row == full
    return np.where(after >> width * height, -1, after), lines


def tetris(well, gamma=0.99):
    """Clear lines in a well of this width and height. A state is a board and the piece to place."""
    width, height = well
    options = [placements(piece, width) for piece in TETROMINOES]
    piece = np.repeat(np.arange(7), [len(each) for each in options])
    moves = [rows for each in options for rows in each]
    boards = fresh = np.array([0])
    while len(fresh):
        reached = np.concatenate([drop(fresh, rows, width, height)[0] for rows in moves])
        fresh = np.setdiff1d(reached[reached >= 0], boards)
        boards = np.union1d(boards, fresh)
    after, lines = np.transpose([drop(boards, rows, width, height) for rows in moves], (1, 2, 0))
    over = 7 * len(boards)
    after = np.append(after, -1)[:, None]  # the last row is that of the game's end
    successors = np.where(after < 0, over, 7 * np.searchsorted(boards, after) + np.arange(7))
    states = np.append(7 * np.arange(len(boards))[:, None] + piece, over)
    matrix = transition_matrix(successors, 1 / 7, over + 1)
    return from_pairs(gamma, states, np.append(lines, 0.0), matrix, [over])


def sailing(side):
    """Cross a lake in the least time. The wind shifts, and a change of tack causes a delay."""
    shape = side, side, 8, 3  # the tack is none, port or starboard
    x, y, wind, tack = np.indices(shape).reshape(4, -1)
    east, north = np.array([[0, 1, 1, 1, 0, -1, -1, -1], [1, 1, 0, -1, -1, -1, 0, 1]])
    new_x, new_y = x[:, None] + east, y[:, None] + north
    angle = (np.arange(8) - wind[:, None]) % 8  # 0 is with the wind, and 4 straight into it
    afloat = (np.minimum(new_x, new_y) >= 0) & (np.maximum(new_x, new_y) < side)
    states, heading = np.nonzero(afloat & (angle != 4))
    angle = angle[states, heading]
    new_tack = np.array([0, 1, 1, 1, 0, 2, 2, 2])[angle]
    minutes = (1 + np.minimum(angle, 8 - angle)) * np.hypot(east, north)[heading]
    minutes += 3 * (tack[states] + new_tack == 3)
    after = new_x[states, heading], new_y[states, heading], wind[states], new_tack
    new_x, new_y, old_wind, new_tack = np.array(after)[:, :, None]
    new_wind = (old_wind + np.array([-1, 0, 1])) % 8
    successors = np.ravel_multi_index((new_x, new_y, new_wind, new_tack), shape)
    matrix = transition_matrix(successors, [0.3, 0.4, 0.3], len(x))
    harbour = np.flatnonzero((x == side - 1) & (y == side - 1))
    return from_pairs(1.0, states, -minutes, matrix, harbour)
