"""Random MDPs of some hundred states, with the structures that the fast methods look for."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

import mdpsolve


class Arrays(NamedTuple):
    """One row for each pair. The last state is a terminal, which some models never reach."""

    states: np.ndarray
    rewards: np.ndarray
    matrix: sparse.csr_matrix

    @property
    def first_rows(self):
        return np.searchsorted(self.states, np.arange(self.matrix.shape[1]))

    def model(self, gamma):
        actions = np.arange(len(self.states)) - self.first_rows[self.states]
        indices = {"s_indices": self.states, "a_indices": actions}
        return mdpsolve.Model.from_arrays(self.matrix, self.rewards, gamma, **indices)

    def best(self, q):
        return np.maximum.reduceat(q, self.first_rows)


def lattice(rng, count):
    width = int(rng.choice([1, 3, int(np.sqrt(count))]))
    moves = np.array([[1, width, -width], [-1, width, -width], [width, 1, -1], [-width, 1, -1]])
    slip = rng.choice([0, 0.1, 1 / 3])
    return np.arange(count)[:, None, None] + moves, np.array([1 - 2 * slip, slip, slip])


def scattered(rng, count):
    shape = (count, rng.integers(1, 5), rng.choice([1, 2, 10]))
    return rng.integers(count, size=shape), rng.random(shape) + 0.01


def layered(rng, count):
    """Onward, but for a few steps back, or to the very start."""
    targets = np.arange(count)[:, None, None] + rng.integers(1, 30, size=(count, 3, 3))
    back = rng.random(count) < rng.choice([0, 0.02, 0.5])
    targets[back, :, 0] = np.flatnonzero(back)[:, None] - 2 if rng.random() < 0.5 else 0
    return targets, rng.integers(1, 4, size=targets.shape)


def after_the_decision(rng, count):
    """As in an inventory: the row depends only on the sum of the state and the action."""
    stock = np.minimum(np.add.outer(np.arange(count), np.arange(12)), count - 1)
    return stock[:, :, None] - np.arange(-1, 9), rng.random(10) + 0.01


def amounts(rng, count):
    stakes = np.arange(1, 41)[:, None] * [1, -1]
    return np.arange(count)[:, None, None] + stakes, np.array([1, rng.uniform(0.7, 1.5)])


def short_steps(rng, count):
    """A walk along a line, with little drift."""
    steps = rng.integers(1, 5, size=(3, 2)) * [1, -1]
    return np.arange(count)[:, None, None] + steps, np.abs(steps[:, ::-1]) + rng.random((3, 2)) / 9


def long_rows(rng, count):
    """Each row is a run of states, with a few gaps."""
    run = np.flatnonzero(rng.random(rng.choice([50, 180])) < 0.95)
    starts = np.arange(count)[:, None] + rng.integers(-len(run), 0, size=(count, 2))
    return starts[:, :, None] + run, rng.random(len(run)) + 0.01


SHAPES = [lattice, scattered, layered, after_the_decision, amounts, short_steps, long_rows]


def draw(seed, rewards, ending, leak=0.0):
    """`rewards` is "mixed", "costs", "gains" or "goal". `leak` is a chance to jump at each step.

    With `ending`, it jumps to the terminal, and some states lead there anyway. Otherwise it jumps
    to the first state.
    """
    rng = np.random.default_rng(seed)
    count = int(rng.choice([230, 500, 1_200]))
    targets, weights = SHAPES[seed % len(SHAPES)](rng, count)
    targets, weights = np.clip(targets, 0, count - 1), np.broadcast_to(weights, targets.shape)
    chances = weights / weights.sum(axis=2, keepdims=True)
    last_steps = np.append(rng.integers(count, size=rng.choice([0, 3, count // 15])), count - 1)
    if ending:
        targets[last_steps] = count
    targets = np.dstack([targets, np.full(targets.shape[:2], count if ending else 0)])
    chances = np.dstack([chances * (1 - leak), np.full(targets.shape[:2], leak)])

    # Rewards that are alike, or whole numbers, make ties.
    paid = [np.ones, rng.random, lambda shape: rng.integers(1, 4, shape)][rng.integers(3)]
    paid = paid(targets.shape[:2]) * rng.choice([1e-3, 1, 100])
    if rewards == "goal":
        paid[:] = 0
        paid[last_steps[-1 - len(last_steps) // 3 :]] = 1
    paid = {"costs": -paid, "mixed": paid * rng.choice([-1, 1], (count, 1))}.get(rewards, paid)
    if rng.random() < 0.3:  # a copy of an action
        targets, chances, paid = (
            np.hstack([each[:, -1:], each]) for each in (targets, chances, paid)
        )

    number = np.append(rng.permutation(count) if rng.random() < 0.4 else np.arange(count), count)
    old = np.argsort(number[:-1])
    kept = rng.random(paid.shape) < rng.choice([0.8, 1])
    kept[:, 0] = True
    targets, chances, paid = number[targets[old][kept]], chances[old][kept], paid[old][kept]
    rows = np.repeat(np.arange(len(paid)), targets.shape[1])
    entries = (np.append(chances, 1), (np.append(rows, len(paid)), np.append(targets, count)))
    matrix = sparse.csr_matrix(entries)
    matrix.eliminate_zeros()
    return Arrays(np.append(np.nonzero(kept)[0], count), np.append(paid, 0), matrix)
