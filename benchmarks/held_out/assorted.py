"""Models from operations research, economics, planning and model checking."""

from dataclasses import replace

import numpy as np
from workloads import from_pairs, from_tables, shuffled, transition_matrix


def ambulances(fleet, gamma=0.998, districts=8, load=0.55, outside_help=40, seed=0):
    """Choose which free ambulance answers each call, to keep the minutes of driving low.

    A state is the set of busy ambulances and the district that is calling, if any. Sending the
    nearest may leave a busier district uncovered. If none is free, help comes from out of town.
    """
    rng = np.random.default_rng(seed)
    stations, homes = 20 * rng.random((fleet, 2)), 20 * rng.random((districts, 2))
    minutes = np.linalg.norm(homes[:, None] - stations, axis=2)
    returns = rng.uniform(0.8, 1.2, fleet)
    calls = load * returns.sum() * rng.dirichlet(np.full(districts, 3))
    bits = 2 ** np.arange(fleet)
    busy, caller = np.divmod(np.arange(2**fleet * (districts + 1)), districts + 1)  # 0 is no call
    can_go = (busy[:, None] & bits == 0) & (caller > 0)[:, None]
    # The last choice is to send none.
    states, choice = np.nonzero(np.column_stack([can_go, ~can_go.any(axis=1)]))
    costs = np.pad(np.column_stack([minutes, np.full(districts, outside_help)]), [(1, 0), (0, 0)])
    out = (busy[states] | np.append(bits, 0)[choice])[:, None]
    # One event a step: a call, or a return. That of a free ambulance changes nothing.
    successors = np.hstack(
        [(districts + 1) * out + np.arange(1, districts + 1), (districts + 1) * (out & ~bits)]
    )
    rates = np.append(calls, returns)
    matrix = transition_matrix(successors, rates / rates.sum(), len(busy))
    return from_pairs(gamma, states, -costs[caller[states], choice], matrix)


def central_bank(side, gamma=0.95, target=2.0, neutral=1.0):
    """Set the interest rate, never below zero, to hold inflation on target and output at capacity.

    A high real rate lowers next year's output gap, and the gap pulls inflation after it. Both
    suffer shocks, and are rounded to a grid. All are in per cent.
    """
    reach = 8  # the grid goes this far either side of the bank's aim
    grid = np.linspace(-reach, reach, side)
    gap, excess = grid[np.indices((side, side)).reshape(2, -1, 1, 1)]
    interest = np.linspace(0, 14, 15)[:, None]
    demand, supply = np.sqrt(3) * (np.indices((3, 3)).reshape(2, -1) - 1)
    weights = np.array([1, 4, 1]) / 6  # three points that stand for a normal shock
    next_gap = 0.75 * gap - 0.5 * (interest - target - excess - neutral) + demand
    next_excess = 0.9 * excess + 0.25 * gap + 0.7 * supply

    def nearest(values):
        return np.rint((values + reach) / (grid[1] - grid[0])).astype(int)

    after = nearest(next_gap), nearest(next_excess)
    successors = np.ravel_multi_index(after, (side, side), mode="clip")
    losses = (excess**2 + 0.5 * gap**2)[:, :, 0]
    return from_tables(gamma, successors, np.outer(weights, weights).ravel(), -losses)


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


def cluster(rack, strain=1.0, outages=(0.1, 0.1, 0.05), repairs=(1.0, 1.0, 0.5, 0.5, 0.25)):
    """The best chance that one technician mends a whole cluster before its service collapses.

    Two racks of workstations each have a switch, and a backbone joins the switches. The largest
    connected group does all the work, and the smaller it is, the faster its members fail. Service
    collapses when it has less than half a rack. A repair, once chosen, is not interrupted.
    """
    # The parts are the two racks, the two switches and the backbone.
    full, idle = np.array([rack, rack, 1, 1, 1]), 5
    shape = *(full + 1), idle + 1
    cells = np.indices(shape).reshape(6, -1).T
    working, job = cells[:, :5], cells[:, 5]
    online = working[:, :2] * working[:, 2:4]
    serving = online * (working[:, 4:] | (online.argmax(axis=1)[:, None] == [0, 1]))
    group = serving.sum(axis=1)
    broken = working < full
    # An idle technician starts on any broken part, and a busy one carries on.
    allowed = broken & ((job[:, None] == idle) | (job[:, None] == np.arange(5)))
    live = allowed.any(axis=1) & (2 * group >= rack)
    collapsed, mended = live.sum(), live.sum() + 1
    number = np.where(live, np.cumsum(live) - 1, np.where(broken.any(axis=1), collapsed, mended))
    cell, part = np.nonzero(allowed & live[:, None])
    strides = np.ravel_multi_index(tuple(np.eye(6, dtype=int)), shape)[:5]
    busy, free = cell - job[cell] + part, cell - job[cell] + idle
    # The next event is the failure of one of the parts, or the end of the repair.
    after = np.column_stack([busy[:, None] - strides * (working[cell] > 0), free + strides[part]])
    wear = strain * rack * serving[cell] / group[cell, None] ** 2
    rates = np.column_stack([wear, working[cell, 2:] * outages / rack, np.array(repairs)[part]])
    chances = rates / rates.sum(axis=1, keepdims=True)
    successors, chances = (np.pad(each, [(0, 2), (0, 0)]) for each in (number[after], chances))
    rewards = (chances * (successors == mended)).sum(axis=1)
    ends = [collapsed, mended]
    matrix = transition_matrix(successors, chances, mended + 1)
    workload = from_pairs(1.0, np.append(number[cell], ends), rewards, matrix, ends)
    return replace(workload, goals=[int(mended)])


# For each name, a function and the three arguments to call it with.
ASSORTED = {
    "ambulances": (ambulances, (7, 10, 13)),
    "central-bank": (central_bank, (32, 100, 260)),
    "blocks-shuffled": (lambda blocks: shuffled(blocks_world(blocks)), (5, 6, 7)),
    "cluster": (cluster, (8, 26, 100)),
}
