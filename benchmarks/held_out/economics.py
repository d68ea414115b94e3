"""Models from economics."""

import numpy as np
from scipy import sparse, stats
from workloads import from_pairs, from_tables, simplex, transition_matrix


def between(values, grid):
    """The two points of an even grid round each value, and the weights that interpolate it."""
    position = np.clip((values - grid[0]) / (grid[1] - grid[0]), 0, len(grid) - 1)
    below = np.minimum(position.astype(int), len(grid) - 2)
    over = position - below
    return np.stack([below, below + 1], axis=-1), np.stack([1 - over, over], axis=-1)


def tauchen(count, persistence, deviation, width):
    """An autoregression's levels, to `width` deviations from its mean, and their chances."""
    levels = np.linspace(-width, width, count) * deviation / np.sqrt(1 - persistence**2)
    edges = np.concatenate([[-np.inf], (levels[1:] + levels[:-1]) / 2, [np.inf]])
    return levels, np.diff(stats.norm.cdf(edges, persistence * levels[:, None], deviation))


def growth(points, gamma=0.96, share=0.36, depreciation=0.1):
    """Save a share of output, in the stochastic growth model with a risk aversion of 2."""
    steady = (share / (1 / gamma - 1 + depreciation)) ** (1 / (1 - share))
    grid = np.linspace(0.3, 2, points) * steady
    shocks, shock_chances = tauchen(5, 0.85, 0.04, 2)
    level, shock = np.divmod(np.arange(5 * points), 5)
    capital, saving = grid[level, None], np.linspace(0.025, 0.5, 20)
    output = np.exp(shocks[shock, None]) * capital**share
    next_level, weights = between((1 - depreciation) * capital + saving * output, grid)
    successors = 5 * next_level[..., None] + np.arange(5)
    chances = weights[..., None] * shock_chances[shock, None, None]
    shape = len(level), len(saving), -1
    utility = -1 / ((1 - saving) * output)
    return from_tables(gamma, successors.reshape(shape), chances.reshape(shape), utility)


def firm(workers, gamma=0.9, wage=1.3, overhead=0.09):
    """Hire, fire or close for good as productivity drifts. Firing costs half a year's wage."""
    shocks, shock_chances = tauchen(10, 0.9, 0.1, 3)
    closed = 10 * workers
    staff, shock = np.divmod(np.arange(closed + 1), 10)
    steps = 2 ** np.arange(int(np.log2(workers / 4)) + 1)
    # The first choice is to close.
    targets = np.column_stack([0 * staff, staff[:, None] + np.r_[-steps[::-1], 0, steps]])
    states, choice = np.nonzero((targets >= 0) & (targets < workers))
    target, shock, stays = targets[states, choice], shock[states], choice > 0
    labour, fired = target / workers, np.maximum(staff[states] - target, 0) / workers
    profit = np.exp(shocks[shock]) * labour**0.64 - wage * (labour + fired / 2) - overhead * stays
    after_hiring = sparse.block_diag([sparse.kron(sparse.identity(workers), shock_chances), [[1]]])
    matrix = sparse.csr_matrix(after_hiring)[np.where(stays, 10 * target + shock, closed)]
    return from_pairs(gamma, states, profit, matrix, [closed])


def battery(grids, gamma=0.999, efficiency=0.93):
    """Trade power hourly with a four-hour battery. The price wanders round a daily cycle."""
    charges, prices = grids
    shape = 24, prices, charges
    hour, level, charge = np.indices(shape).reshape(3, -1)
    gap = np.arange(charges) - charge[:, None]
    states, target = np.nonzero(np.abs(gap) <= charges // 4)
    hour, level, stored = hour[states], level[states], gap[states, target] / (charges - 1)
    height = np.linspace(-1, 1, prices)[level]
    price = (50 - 15 * np.cos(2 * np.pi * (hour - 4) / 24)) * np.exp(0.7 * height)
    bought = np.where(stored > 0, stored / efficiency, stored * efficiency)
    next_level = level[:, None] + np.array([-1, 0, 1]) * (1 + prices // 12)
    after = (hour[:, None] + 1) % 24, next_level, target[:, None]
    successors = np.ravel_multi_index(after, shape, mode="clip")
    chances = np.transpose([0.25 + 0.2 * height, np.full(len(states), 0.5), 0.25 - 0.2 * height])
    matrix = transition_matrix(successors, chances, len(charge))
    return from_pairs(gamma, states, -price * bought - 2 * np.abs(stored), matrix)


def bandit(trials, gamma=0.97, prices=(1.0, 1.4)):
    """Learn which of two prices earns more. Beliefs are fixed after this many customers."""
    counts, number = simplex(4, trials)  # the sales and the refusals at each price
    learning = counts.sum(axis=1) < trials
    after = counts[:, None] + learning[:, None, None] * np.eye(4, dtype=int)
    successors = number[tuple(np.moveaxis(after, -1, 0))].reshape(-1, 2, 2)
    beliefs = counts.reshape(-1, 2, 2) + np.array([[1, 1], [1, 2]])
    chances = beliefs / beliefs.sum(axis=2, keepdims=True)
    return from_tables(gamma, successors, chances, chances[:, :, 0] * prices)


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
