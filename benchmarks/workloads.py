"""Models as bare arrays, one row for each state-action pair, and the most basic families.

They are built without mdpsolve, so every solver gets the same input and no hint of its origin.
A terminal state has one action, which stays put for no reward.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

# For up, down, left and right: the move itself, and the two at right angles to it.
AHEAD_AND_ASIDE = [[0, 2, 3], [1, 2, 3], [2, 0, 1], [3, 0, 1]]


@dataclass
class Workload:
    gamma: float
    states: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray
    matrix: sparse.csr_matrix
    terminals: list[int] = field(default_factory=list)
    # Where each value is the chance of reaching one of these terminals.
    goals: list[int] = field(default_factory=list)
    horizon: int | None = None
    average: bool = False

    @property
    def size(self):
        return self.matrix.shape[1]

    @property
    def first_rows(self):
        return np.searchsorted(self.states, np.arange(self.size + 1))


def from_pairs(gamma, states, rewards, matrix, terminals=()):
    """From rows sorted by state. A terminal's rows are replaced by one that stays put."""
    actions = np.arange(len(states)) - np.searchsorted(states, states)
    if len(terminals):
        keep = ~np.isin(states, terminals) | (actions == 0)
        states, actions, rewards, matrix = states[keep], actions[keep], rewards[keep], matrix[keep]
        ended = np.isin(states, terminals)
        stay = (np.ones(ended.sum()), (np.flatnonzero(ended), states[ended]))
        matrix = sparse.diags(1.0 - ended) @ matrix + sparse.csr_matrix(stay, shape=matrix.shape)
        rewards = np.where(ended, 0.0, rewards)
    matrix.eliminate_zeros()
    matrix.sort_indices()
    return Workload(gamma, states, actions, rewards, matrix, [int(each) for each in terminals])


def transition_matrix(successors, chances, size):
    """Successors and chances have the shape (rows, outcomes)."""
    count, outcomes = successors.shape
    chances = np.broadcast_to(chances, successors.shape).ravel()
    rows = np.repeat(np.arange(count), outcomes)
    return sparse.csr_matrix((chances, (rows, successors.ravel())), shape=(count, size))


def from_tables(gamma, successors, chances, rewards, terminals=()):
    """Successors and chances have the shape (states, actions, outcomes)."""
    size, actions, outcomes = successors.shape
    chances = np.broadcast_to(chances, successors.shape).reshape(-1, outcomes)
    matrix = transition_matrix(successors.reshape(-1, outcomes), chances, size)
    rewards = np.broadcast_to(rewards, (size, actions)).ravel().astype(float)
    return from_pairs(gamma, np.repeat(np.arange(size), actions), rewards, matrix, terminals)


def simplex(length, most):
    """All rows of counts that sum to at most `most`, and a table of their numbers."""
    inside = sum(np.indices((most + 1,) * length, sparse=True)) <= most
    return np.argwhere(inside), np.cumsum(inside).reshape(inside.shape) - 1


def shuffled(workload, seed=0):
    """The same model with its states numbered at random."""
    number = np.random.default_rng(seed).permutation(workload.size)
    rows = np.argsort(number[workload.states], kind="stable")
    matrix = workload.matrix[rows]
    matrix = sparse.csr_matrix((matrix.data, number[matrix.indices], matrix.indptr), matrix.shape)
    matrix.sort_indices()
    return replace(
        workload,
        states=number[workload.states][rows],
        actions=workload.actions[rows],
        rewards=workload.rewards[rows],
        matrix=matrix,
        terminals=number[workload.terminals].tolist(),
        goals=number[workload.goals].tolist(),
    )


def maze(side, gamma, seed=0, slip=0.2, walls=0.1):
    """The largest connected part of a random maze. A step costs 1; the goal is in a corner."""
    free = np.random.default_rng(seed).random((side, side)) >= walls
    free = np.pad(free, 1).ravel()
    cells = np.flatnonzero(free)
    steps = np.array([-side - 2, side + 2, -1, 1])
    moves = np.where(free[cells[:, None] + steps], cells[:, None] + steps, cells[:, None])
    links = sparse.coo_matrix(
        (np.ones(moves.size), (np.repeat(cells, 4), moves.ravel())), shape=(free.size, free.size)
    )
    part = csgraph.connected_components(links, directed=False)[1][cells]
    kept = part == np.bincount(part).argmax()
    moves = np.searchsorted(cells[kept], moves[kept])
    successors = moves[:, AHEAD_AND_ASIDE]
    goal = len(moves) - 1
    return from_tables(gamma, successors, [1 - slip, slip / 2, slip / 2], -1.0, [goal])


def frozen_lake(side, gamma, holes=0.08, seed=0):
    """A move goes ahead or to either side with equal chances. Reaching the far corner pays 1."""
    row, column = np.divmod(np.arange(side * side), side)
    goal = side * side - 1
    ends = np.random.default_rng(seed).random(side * side) < holes
    ends[[0, 1, side, goal - side, goal - 1]] = False
    ends[goal] = True
    moves = np.transpose(
        [
            np.clip(row + down, 0, side - 1) * side + np.clip(column + right, 0, side - 1)
            for down, right in [(-1, 0), (1, 0), (0, -1), (0, 1)]
        ]
    )
    successors = moves[:, AHEAD_AND_ASIDE]
    rewards = (successors == goal).mean(axis=2)
    lake = from_tables(gamma, successors, 1 / 3, rewards, np.flatnonzero(ends))
    return replace(lake, goals=[goal]) if gamma == 1 else lake


def two_queues(capacity, gamma, arrivals=(0.2, 0.2), service=(0.5, 0.45), costs=(1.0, 1.5)):
    """One event a step: an arrival at either queue, or a departure from the one being served."""
    first, second = np.divmod(np.arange((capacity + 1) ** 2), capacity + 1)

    def state(a, b):
        return np.clip(a, 0, capacity) * (capacity + 1) + np.clip(b, 0, capacity)

    grow = [state(first + 1, second), state(first, second + 1)]
    served = [state(first - 1, second), state(first, second - 1)]
    successors = np.array([[*grow, after, state(first, second)] for after in served])
    chances = [[*arrivals, rate, 1 - sum(arrivals) - rate] for rate in service]
    rewards = -(costs[0] * first + costs[1] * second)[:, None]
    return from_tables(gamma, successors.transpose(2, 0, 1), chances, rewards)


def random_model(size, gamma, actions=5, outcomes=20, seed=0):
    rng = np.random.default_rng(seed)
    chances = rng.random((size, actions, outcomes))
    chances /= chances.sum(axis=2, keepdims=True)
    successors = rng.integers(size, size=chances.shape)
    return from_tables(gamma, successors, chances, rng.random((size, actions)))


def gambler(goal, p_heads):
    capitals = np.arange(goal + 1)
    counts = np.maximum(np.minimum(capitals, goal - capitals), 1)
    states = np.repeat(capitals, counts)
    actions = np.arange(len(states)) - np.repeat(np.cumsum(counts) - counts, counts)
    stakes = np.where((states == 0) | (states == goal), 0, actions + 1)
    rows = np.tile(np.arange(len(states)), 2)
    chances = np.repeat([p_heads, 1 - p_heads], len(states))
    matrix = sparse.csr_matrix(
        (chances, (rows, np.concatenate([states + stakes, states - stakes])))
    )
    rewards = p_heads * ((states + stakes == goal) & (stakes > 0))
    return Workload(1.0, states, actions, rewards, matrix, [0, goal], goals=[goal])
