"""Models from model checking."""

from dataclasses import replace

import numpy as np
from workloads import AHEAD_AND_ASIDE, from_pairs, from_tables, transition_matrix


def rover(terrain, slip=0.1, seed=0):
    """The best chance that a solar rover reaches its base before its battery is flat.

    A move takes one unit, or two from rough ground. A rest gains one in sun, and loses one if not.
    """
    side, capacity = terrain
    rng = np.random.default_rng(seed)
    rough, sunshine = rng.random((side, side)) < 0.25, rng.uniform(0.2, 0.8, (side, side))
    shape = side, side, capacity
    row, column, charge = np.indices(shape).reshape(3, -1)
    flat, home = len(row), len(row) + 1

    def state(row, column, charge):
        number = np.ravel_multi_index((row, column, charge), shape, mode="clip")
        return np.where(charge < 0, flat, number)

    left = charge - 1 - rough[row, column]
    steps = [(-1, 0), (1, 0), (0, -1), (0, 1)]
    moves = np.transpose([state(row + a, column + b, left) for a, b in steps])
    rest = np.transpose([state(row, column, charge + change) for change in (1, 0, -1)])
    successors = np.append(moves[:, AHEAD_AND_ASIDE], rest[:, None], axis=1)
    successors[(row == side // 2) & (column == side - 1)] = home
    chances = np.tile([1 - slip, slip / 2, slip / 2], (flat, 5, 1))
    chances[:, 4, 0], chances[:, 4, 1] = sunshine[row, column], 0
    chances[:, 4, 2] = 1 - sunshine[row, column]
    successors, chances = (np.pad(each, [(0, 2), (0, 0), (0, 0)]) for each in (successors, chances))
    rewards = (chances * (successors == home)).sum(axis=2)
    return replace(from_tables(1.0, successors, chances, rewards, [flat, home]), goals=[home])


def selfish_mining(longest, power=0.35, followers=0.5):
    """The most blocks beyond its fair share that a miner gains by keeping a chain secret.

    It adopts the public chain, overrides it, waits, or matches a block that has just appeared.
    """
    quiet, just_mined, tied = range(3)
    shape = longest + 1, longest + 1, 3
    own, public, fork = np.indices(shape)
    can_tie = (own >= public) & (public > 0)
    exists = (fork == quiet) | np.where(fork == just_mined, public > 0, can_tie)
    number = np.cumsum(exists).reshape(shape) - 1
    room = np.maximum(own, public) < longest
    allowed = [exists, own > public, room & (fork != tied), room & can_tie & (fork != quiet)]
    states, action = np.nonzero(np.stack(allowed, axis=-1)[exists])
    own, public, race = own[exists][states], public[exists][states], action == 3
    gained = np.where(action == 1, public + 1, race * followers * (1 - power) * public)
    rewards = (1 - power) * gained - power * public * (action == 0)
    own = np.select([action == 0, action == 1], [0, own - public - 1], own)
    public = np.where(action < 2, 0, public)
    successors = np.transpose(
        [
            number[own + 1, public, np.where(race, tied, quiet)],
            number[race * (own - public), 1, just_mined],
            number[own, public + 1, just_mined],
        ]
    )
    joined = race * followers * (1 - power)
    chances = np.transpose([np.full(len(states), power), joined, 1 - power - joined])
    matrix = transition_matrix(successors, chances, exists.sum())
    return replace(from_pairs(1.0, states, rewards, matrix), average=True)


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
