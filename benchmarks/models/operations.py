"""Models from operations research."""

import numpy as np
from scipy import stats
from workloads import from_pairs, from_tables, transition_matrix


def pricing(seats):
    """Set one of five fares each day, until the flight leaves or is full. No state recurs."""
    days = seats * 5 // 2
    state = np.arange((days + 1) * (seats + 1))
    day, left = np.divmod(state, seats + 1)
    fares = np.array([80.0, 120, 160, 220, 300])
    willingness = 120 + 130 * day / days  # late customers pay more
    sale = np.exp(-fares / willingness[:, None])
    ended = (day == days) | (left == 0)
    tomorrow = np.where(ended, 1, state + seats + 1)
    successors = np.stack([tomorrow - 1, tomorrow], axis=1)[:, None].repeat(len(fares), axis=1)
    chances = np.stack([sale, 1 - sale], axis=2)
    return from_tables(1.0, successors, chances, sale * fares, np.flatnonzero(ended))


def inventory(capacity, gamma, mean_demand=10):
    """Order up to any level, at a fixed cost and a cost per unit. Unmet demand is lost."""
    demand = np.arange(stats.poisson.isf(1e-10, mean_demand) + 1, dtype=int)
    chances = stats.poisson.pmf(demand, mean_demand)
    chances /= chances.sum()
    levels = np.arange(capacity + 1)
    left = np.maximum(levels[:, None] - demand, 0)
    profit = (8 * (levels[:, None] - left) - 0.05 * left) @ chances
    stock, level = np.triu_indices(capacity + 1)
    rewards = profit[level] - 3 * (level - stock) - 40 * (level > stock)
    return from_pairs(gamma, stock, rewards, transition_matrix(left, chances, capacity + 1)[level])


def forest(ages, gamma=0.96, fire=0.1):
    """Wait, and risk a fire, or cut. The oldest forest pays 4 to keep and 2 to cut."""
    successors = np.zeros((ages, 2, 2), dtype=int)
    successors[:, 0, 0] = np.minimum(np.arange(ages) + 1, ages - 1)
    rewards = np.zeros((ages, 2))
    rewards[1:, 1] = 1
    rewards[-1] = 4, 2
    return from_tables(gamma, successors, [[1 - fire, fire], [1, 0]], rewards)
