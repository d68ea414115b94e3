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


def job_search(wages, gamma=0.99, separation=0.03, benefit=0.8):
    """McCall's model, with offers that drift and jobs that end. The unemployed come first."""
    level = np.arange(wages)
    utility = np.linspace(-1.0, 1.5, wages)  # the logarithm of the wage
    jumps = np.arange(-10, 11)
    centre = np.rint(0.9 * level + 0.05 * wages).astype(int)
    offers = np.clip(centre[:, None] + jumps * (wages // 100), 0, wages - 1)
    search = transition_matrix(offers, stats.binom.pmf(jumps + 10, 20, 0.5), 2 * wages)
    work = separation * search + (1 - separation) * sparse.eye(wages, 2 * wages, wages)
    # An offer is refused or taken; a job is kept.
    rows = np.concatenate([np.transpose([level, wages + level]).ravel(), wages + level])
    states = np.concatenate([np.repeat(level, 2), wages + level])
    rewards = np.concatenate([np.full(wages, np.log(benefit)), utility])
    return from_pairs(gamma, states, rewards[rows], sparse.vstack([search, work], "csr")[rows])


def fishery(points, gamma=0.97):
    """Catch a share of a stock that regrows by Ricker's law, in a sea that is cold, mild or warm.

    The price falls with the catch, and fish cost more to find when they are scarce.
    """
    level, sea = np.divmod(np.arange(3 * points), 3)
    spacing = 2 / points
    stock = spacing * (level[:, None] + 1)
    shares = np.linspace(0, 0.6, 16)
    catch, left = stock * shares, stock * (1 - shares)
    rewards = 10 * catch / (1 + 2 * catch) + 1.5 * np.log(1 - shares)
    growth = np.array([0.15, 0.35, 0.5])[sea, None]
    luck = np.exp(0.08 * np.arange(-3, 4))
    grown = (left * np.exp(growth * (1 - left)))[:, :, None] * luck
    next_level = np.clip(np.rint(grown / spacing).astype(int) - 1, 0, points - 1)
    successors = 3 * next_level[..., None] + np.arange(3)
    sea_chances = np.array([[0.85, 0.15, 0], [0.1, 0.8, 0.1], [0, 0.15, 0.85]])
    chances = stats.binom.pmf(np.arange(7), 6, 0.5)[:, None] * sea_chances[sea, None]
    size = len(level)
    successors = successors.reshape(size, len(shares), -1)
    return from_tables(gamma, successors, chances.reshape(size, 1, -1), rewards)


def epidemic(people, days=180):
    """Set each day's restrictions, weighing lost output against illness and full hospitals."""
    well, ill = np.nonzero(np.add.outer(np.arange(people + 1), np.arange(people + 1)) <= people)
    number = np.zeros((people + 1, people + 1), dtype=int)
    number[well, ill] = np.arange(len(well))

    def three_counts(mean):
        """The whole numbers round the mean, with chances that keep that mean."""
        middle = np.rint(mean).astype(int)
        over = mean - middle
        chances = [(0.5 - over) ** 2 / 2, 0.75 - over**2, (0.5 + over) ** 2 / 2]
        return middle[..., None] + np.array([-1, 0, 1]), np.stack(chances, axis=-1)

    contacts, lost_output = np.array([0.4, 0.28, 0.18, 0.08]), np.array([0, 0.02, 0.07, 0.2])
    caught, caught_chances = three_counts((well * (ill + 0.5) / people)[:, None] * contacts)
    healed, healed_chances = three_counts(ill / 8)
    caught = np.clip(caught, 0, well[:, None, None])[..., None]
    healed = np.clip(healed, 0, ill[:, None])[:, None, None]
    successors = number[
        well[:, None, None, None] - caught, ill[:, None, None, None] + caught - healed
    ]
    chances = caught_chances[..., None] * healed_chances[:, None, None]
    harm = ill + 5 * np.maximum(ill - 0.08 * people, 0)
    rewards = -harm[:, None] - people * lost_output
    shape = len(well), len(contacts), -1
    workload = from_tables(1.0, successors.reshape(shape), chances.reshape(shape), rewards)
    return replace(workload, horizon=days)
