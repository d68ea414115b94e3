"""The benchmark's models as bare arrays, one row for each state-action pair.

They are built without mdpsolve, so every solver gets the same input and no hint of its origin.
A terminal state has one action, which stays put for no reward.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph


@dataclass
class Workload:
    gamma: float
    states: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray
    matrix: sparse.csr_matrix
    terminals: list[int] = field(default_factory=list)

    @property
    def size(self):
        return self.matrix.shape[1]

    @property
    def first_rows(self):
        return np.searchsorted(self.states, np.arange(self.size + 1))


def from_tables(gamma, successors, chances, rewards, terminals=()):
    """Successors and chances have the shape (states, actions, outcomes)."""
    size, actions, outcomes = successors.shape
    chances = np.broadcast_to(chances, successors.shape).reshape(-1)
    rows = np.repeat(np.arange(size * actions), outcomes)
    matrix = sparse.csr_matrix((chances, (rows, successors.ravel())), shape=(size * actions, size))
    state, action = np.divmod(np.arange(size * actions), actions)
    keep = ~np.isin(state, terminals) | (action == 0)
    rewards = np.broadcast_to(rewards, (size, actions)).ravel()
    return Workload(gamma, state[keep], action[keep], rewards[keep], matrix[keep], list(terminals))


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
    successors = moves[:, [[0, 2, 3], [1, 2, 3], [2, 0, 1], [3, 0, 1]]]
    goal = len(moves) - 1
    successors[goal] = goal
    rewards = np.where(np.arange(len(moves)) == goal, 0.0, -1.0)[:, None]
    return from_tables(gamma, successors, [1 - slip, slip / 2, slip / 2], rewards, [goal])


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
    return Workload(1.0, states, actions, rewards, matrix, [0, goal])


WORKLOADS = {
    "maze": lambda: maze(700, 0.999),
    "maze-undiscounted": lambda: maze(500, 1.0),
    "queues": lambda: two_queues(300, 0.999),
    "random": lambda: random_model(100_000, 0.99),
    "gambler": lambda: gambler(2000, 0.4),
}
