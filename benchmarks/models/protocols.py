"""Models from model checking. Storm builds two from the examples installed with stormpy."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import stormpy
from scipy import sparse
from workloads import from_pairs, from_tables, simplex, transition_matrix

EXAMPLES = Path(stormpy.__file__).parent / "examples" / "files" / "mdp"


def least_cost(file, constants, cost, target):
    """The least expected `cost` until a state with the label `target`."""
    program = stormpy.parse_prism_program(str(EXAMPLES / file))
    program, _ = stormpy.instantiate_constants(program, constants)
    model = stormpy.build_model(program)
    transitions = model.transition_matrix
    entries = [
        (row, entry.column, entry.value)
        for row in range(transitions.nr_rows)
        for entry in transitions.get_row(row)
    ]
    rows, columns, chances = zip(*entries, strict=True)
    shape = transitions.nr_rows, transitions.nr_columns
    matrix = sparse.csr_matrix((chances, (rows, columns)), shape=shape)
    states = np.repeat(np.arange(shape[1]), np.diff(model.nondeterministic_choice_indices))
    costs, paid = np.zeros(shape[0]), model.reward_models[cost]
    if paid.has_state_rewards:
        costs += np.array(paid.state_rewards)[states]
    if paid.has_state_action_rewards:
        costs += paid.state_action_rewards
    return from_pairs(1.0, states, -costs, matrix, list(model.labeling.get_states(target)))


def firewire(delay):
    """The time to elect a root in IEEE 1394, over a wire with this delay."""
    return least_cost("firewire.nm", f"delay={delay},fast=0.5", "time", "elected")


def consensus(barrier):
    """The steps that two processes take to agree by a shared coin, a random walk to a barrier."""
    return least_cost("coin2.nm", f"K={barrier}", "steps", "finished")


def token_ring(processes):
    """The most steps that Israeli and Jalfon's ring can be expected to take to reach one token.

    The scheduler picks a token, which moves left or right at random. Tokens that meet merge.
    """
    rings = np.arange(1, 2**processes)  # a bit for each process that holds a token
    states, holder = np.nonzero((rings[:, None] >> np.arange(processes)) & 1)
    neighbours = (holder[:, None] + np.array([-1, 1])) % processes
    after = (rings[states] - 2**holder)[:, None] | 2**neighbours
    matrix = transition_matrix(after - 1, 0.5, len(rings))
    stable = 2 ** np.arange(processes) - 1
    return from_pairs(1.0, states, np.ones(len(states)), matrix, stable)


def intruder(side, stall=0.15, alertness=0.4):
    """The best chance that a robot crosses a hall without coming next to the guard.

    The robot's wheels may stall. The guard steps towards it if alert, and otherwise at random.
    """
    row, column = np.divmod(np.arange(side * side), side)
    steps = [(-1, 0), (1, 0), (0, -1), (0, 1), (0, 0)]
    moves = np.transpose(
        [np.ravel_multi_index((row + a, column + b), (side, side), mode="clip") for a, b in steps]
    )
    distance = np.abs(row[:, None] - row) + np.abs(column[:, None] - column)
    door = side * side - 1
    robot, guard = np.nonzero(distance[:door] > 1)
    caught, escaped = len(robot), len(robot) + 1
    number = np.full(distance.shape, caught)
    number[robot, guard] = np.arange(len(robot))
    number[door] = escaped
    walks = moves[guard, :4]
    closer = distance[robot[:, None], walks] < distance[robot, guard][:, None]
    walk_chances = (1 - alertness) / 4 + alertness * closer / closer.sum(axis=1, keepdims=True)
    ends_at = np.stack([moves[robot], moves[robot][:, [4] * 5]], axis=2)
    successors = number[ends_at[..., None], walks[:, None, None]].reshape(-1, 5, 8)
    chances = np.hstack([(1 - stall) * walk_chances, stall * walk_chances])[:, None]
    # Two more rows for the terminals, which from_tables makes stay put.
    successors = np.pad(successors, [(0, 2), (0, 0), (0, 0)])
    chances = np.pad(chances, [(0, 2), (0, 0), (0, 0)])
    rewards = (chances * (successors == escaped)).sum(axis=2)
    workload = from_tables(1.0, successors, chances, rewards, [caught, escaped])
    return replace(workload, goals=[escaped])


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
