"""Games, and tasks from reinforcement learning."""

from dataclasses import replace

import numpy as np
from workloads import from_pairs, from_tables, transition_matrix

from held_out.economics import between


def mountain_car(side, gamma=0.99):
    """Rock a weak car out of a valley. Its position and speed are interpolated on a grid."""
    positions, speeds = np.linspace(-1.2, 0.5, side), np.linspace(-0.07, 0.07, side)
    row, column = np.divmod(np.arange(side * side), side)
    position = positions[row, None]
    speed = speeds[column, None] + 0.001 * np.arange(-1, 2) - 0.0025 * np.cos(3 * position)
    speed = np.clip(speed, speeds[0], speeds[-1])
    rows, row_weights = between(position + speed, positions)
    columns, column_weights = between(np.where(position + speed < positions[0], 0, speed), speeds)
    successors = (side * rows[..., None] + columns[:, :, None]).reshape(-1, 3, 4)
    chances = (row_weights[..., None] * column_weights[:, :, None]).reshape(-1, 3, 4)
    return from_tables(gamma, successors, chances, -1.0, np.flatnonzero(row == side - 1))


def lift(floors, gamma=0.95, room=4, arrival=0.2):
    """Take people down to the lobby. A step costs 1 for each who waits, and half for each rider."""
    shape = floors, room + 1, 2 ** (floors - 1)
    floor, riders, calls = np.indices(shape).reshape(3, -1, 1, 1)
    buttons = 2 ** np.arange(floors) // 2  # the lobby has none
    move = np.array([-1, 0, 1])[:, None]  # the doors open if it stays
    boards = (move == 0) & (calls & buttons[floor] > 0) & (riders < room)
    next_riders = np.where((move == 0) & (floor == 0), 0, riders + boards)
    after = floor + move, next_riders, (calls - boards * buttons[floor]) | buttons
    successors = np.ravel_multi_index(after, shape, mode="clip")
    chances = np.where(buttons, arrival / (floors - 1), 1 - arrival)
    costs = (calls & buttons > 0).sum(axis=2) + riders[:, 0] / 2 + 0.1 * np.abs(move.T)
    return from_tables(gamma, successors, chances, -costs)


def slide(tiles, lines):
    """The tiles, as exponents, after a push towards the start of each line, and the points won."""

    def packed(rows):
        return np.take_along_axis(rows, np.argsort(rows == 0, axis=2, kind="stable"), axis=2)

    rows, points = packed(tiles[:, lines]), np.zeros(len(tiles))
    for place in range(lines.shape[1] - 1):
        merged = (rows[..., place] > 0) & (rows[..., place] == rows[..., place + 1])
        rows[..., place] += merged
        rows[..., place + 1] *= ~merged
        points += (merged * 2 ** rows[..., place]).sum(axis=1)
    after = np.empty_like(tiles)
    after[:, lines] = packed(rows)
    return after, points


def twenty_forty_eight(rules):
    """The best score in 2048 on a small board, until no move is left or the last tile is made."""
    height, width, last_tile = rules
    cells = np.arange(height * width).reshape(height, width)
    digits = 16 ** cells.ravel()
    new_tiles = np.outer(digits, [1, 2]).ravel()

    def play(boards):
        """Each push's outcomes, chances and points. The empty board stands for a game won."""
        tiles = boards[:, None] // digits % 16
        pushes = [slide(tiles, each) for each in (cells, cells[:, ::-1], cells.T, cells.T[:, ::-1])]
        after, points = (np.stack(each, axis=1) for each in zip(*pushes, strict=True))
        free = (after == 0) & (after != tiles[:, None]).any(axis=2, keepdims=True)
        chances = np.kron(free / np.maximum(free.sum(axis=2, keepdims=True), 1), [0.9, 0.1])
        goes_on = (chances > 0) & (2 ** after.max(axis=2, keepdims=True) < last_tile)
        return goes_on * ((after @ digits)[..., None] + new_tiles), chances, points

    first, second = np.triu_indices(len(new_tiles))
    fresh = (new_tiles[first] + new_tiles[second])[first // 2 != second // 2]
    seen = {0, *fresh.tolist()}
    while len(fresh):
        fresh = np.array(list(set(play(fresh)[0].ravel().tolist()) - seen))
        seen.update(fresh.tolist())
    boards = np.array(sorted(seen))
    outcomes, chances, points = play(boards)
    legal = chances.any(axis=2)
    ended = np.flatnonzero(~legal.any(axis=1))
    legal[ended, 0] = True
    successors = np.searchsorted(boards, outcomes[legal])
    matrix = transition_matrix(successors, chances[legal], len(boards))
    return from_pairs(1.0, np.nonzero(legal)[0], points[legal], matrix, ended)


def sysadmin(computers, steps=100):
    """Reboot one computer of a ring at a time. One crashes more often if its neighbour is down."""
    bits = 2 ** np.arange(computers)
    ring = np.arange(2**computers)  # a bit for each computer that is up
    up = ring[:, None] & bits > 0
    crashes = up * np.where(np.roll(up, 1, axis=1), 0.4, 0.95) / computers
    chances = np.column_stack([1 - crashes.sum(axis=1), crashes])
    flips = np.append(0, bits)
    drift = transition_matrix(ring[:, None] & ~flips, chances, len(ring))
    states, choice = np.nonzero(ring[:, None] & flips == 0)
    worth = up.sum(axis=1) + up[:, 0]  # the server counts twice
    rewards = worth[states] - 0.75 * (choice > 0)
    return replace(from_pairs(1.0, states, rewards, drift[states | flips[choice]]), horizon=steps)


def blocks_world(blocks, slip=0.25):
    """Build one tower in a given order, in the fewest moves, with a hand that drops things.

    It picks up a clear block, or puts the one it holds on the table or on a clear block. Whether
    picking up or stacking, it may let the block fall to the table.
    """
    table, hand = blocks, blocks + 1
    # A layout has a digit for each block, which tells what the block rests on.
    digits = (blocks + 2) ** np.arange(blocks)

    def moves(layouts):
        """For each legal move, its layout's place in the list, and the layouts it may lead to."""
        support = layouts[:, None] // digits % (blocks + 2)
        held = support == hand
        clear = ~held & (support[:, :, None] != np.arange(blocks)).all(axis=1)
        holding = held.any(axis=1)
        # A move names a clear block, or the table if the hand is full.
        owner, named = np.nonzero(np.column_stack([clear, holding]))
        block = np.where(holding[owner], held.argmax(axis=1)[owner], named)
        ends = np.transpose([np.where(holding[owner], named, hand), np.full(len(owner), table)])
        change = (ends - support[owner, block, None]) * digits[block, None]
        return owner, layouts[owner, None] + change

    tower = np.arange(1, blocks + 1) @ digits  # each block on the next, and the last on the table
    layouts = fresh = np.array([tower])
    while len(fresh):
        fresh = np.setdiff1d(moves(fresh)[1], layouts)
        layouts = np.union1d(layouts, fresh)
    states, outcomes = moves(layouts)
    matrix = transition_matrix(np.searchsorted(layouts, outcomes), [1 - slip, slip], len(layouts))
    done = np.searchsorted(layouts, [tower])
    return from_pairs(1.0, states, np.full(len(states), -1.0), matrix, done)
