"""Models from model checking."""

import math
from dataclasses import replace

import numpy as np
from workloads import AHEAD_AND_ASIDE, from_pairs, from_tables, transition_matrix

from held_out.operations import simplex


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


def majority(agents):
    """The longest that a few liars can be expected to keep nine in ten agents from agreeing.

    Agents meet at random. One who hears the other opinion drops its own, and one with none adopts
    what it hears. Time is counted in meetings for each agent.
    """
    counts, number = simplex(2, agents)
    liars = math.isqrt(agents) // 2
    undecided = agents - counts.sum(axis=1)
    voices = (counts[:, None] + liars * np.eye(2)) / (agents + liars - 1)
    won = undecided[:, None, None] * voices / agents
    lost = counts[:, None] * voices[:, :, ::-1] / agents
    chances = np.dstack([won, lost, 1 - (won + lost).sum(axis=2)])
    after = np.clip(counts[:, None] + [[1, 0], [0, 1], [-1, 0], [0, -1], [0, 0]], 0, agents)
    successors = np.repeat(number[after[..., 0], after[..., 1]][:, None], 2, axis=1)
    agreed = np.flatnonzero(counts.max(axis=1) >= 0.9 * agents)
    return from_tables(1.0, successors, chances, 1 / agents, agreed)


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
