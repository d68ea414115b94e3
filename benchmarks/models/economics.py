"""Models from economics."""

from dataclasses import replace

import numpy as np
from scipy import sparse, stats
from workloads import from_pairs, from_tables, transition_matrix


def household(points, gamma=0.96, interest=0.03):
    """Choose next year's assets from a grid, with log utility and three levels of income."""
    assets = np.linspace(0, 20, points)
    incomes = np.array([0.3, 1.0, 1.7])
    income_chances = [[0.8, 0.15, 0.05], [0.1, 0.8, 0.1], [0.05, 0.15, 0.8]]
    cash = ((1 + interest) * assets[:, None] + incomes).ravel()
    states, saved = np.nonzero(cash[:, None] > assets + 1e-9)
    after_saving = sparse.kron(sparse.identity(points), income_chances, format="csr")
    matrix = after_saving[saved * len(incomes) + states % len(incomes)]
    return from_pairs(gamma, states, np.log(cash[states] - assets[saved]), matrix)


def career(levels, gamma=0.95):
    """Neal's model: stay put, draw a new job, or draw both a new career and a new job."""
    size = levels * levels
    pay = np.linspace(0, 5, levels)
    state = np.arange(size)
    field, job = np.divmod(state, levels)
    new_job = sparse.kron(sparse.identity(levels), np.full((1, levels), 1 / levels))
    draws = sparse.vstack([sparse.identity(size), new_job, np.full((1, size), 1 / size)], "csr")
    rows = np.transpose([state, size + field, np.full(size, size + levels)])
    rewards = np.transpose(
        [pay[field] + pay[job], pay[field] + pay.mean(), np.full(size, 2 * pay.mean())]
    )
    return from_pairs(gamma, np.repeat(state, 3), rewards.ravel(), draws[rows.ravel()])


def bus_engine(bins, gamma=0.999):
    """Rust's model: keep an engine, whose upkeep grows with its mileage, or replace it."""
    mileage = np.arange(bins)
    driven = np.arange(8) * (1 + bins // 1500) + np.arange(8) // 3
    start = np.transpose([mileage, np.zeros(bins, dtype=int)])
    successors = np.minimum(start[:, :, None] + driven, bins - 1)
    rewards = np.transpose([-0.4 * mileage / bins, np.full(bins, -10.0)])
    return from_tables(gamma, successors, stats.binom.pmf(np.arange(8), 7, 0.4), rewards)


def swing_option(rights, days=250):
    """Buy up to two units a day at the strike, while the market's price reverts to its mean."""
    prices = 5 * rights + 1
    left, level = np.divmod(np.arange((rights + 1) * prices), prices)
    height = np.linspace(-1, 1, prices)[level]
    moves = np.clip(level[:, None] + np.array([-1, 0, 1]) * (1 + prices // 40), 0, prices - 1)
    chances = np.transpose([0.3 + 0.1 * height, np.full(len(level), 0.4), 0.3 - 0.1 * height])
    states, bought = np.nonzero(left[:, None] >= np.arange(3))
    successors = (left[states] - bought)[:, None] * prices + moves[states]
    matrix = transition_matrix(successors, chances[states], len(level))
    rewards = bought * (30 * np.exp(0.6 * height[states]) - 32)
    return replace(from_pairs(1.0, states, rewards, matrix), horizon=days)
