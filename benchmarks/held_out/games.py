"""Held-out games."""

import numpy as np
from workloads import from_pairs, transition_matrix

TETROMINOES = ["1111", "11 11", "111 010", "110 011", "011 110", "111 100", "111 001"]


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
