"""Models from economics."""

import numpy as np
from scipy import sparse
from workloads import from_pairs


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
