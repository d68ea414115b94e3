"""Models from operations research."""

from dataclasses import replace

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


def admission(lines):
    """Admit or refuse each of three classes of call to a link with this many lines."""
    calls = np.indices((lines + 1,) * 3).reshape(3, -1).T
    calls = calls[calls.sum(axis=1) <= lines]
    here = np.arange(len(calls))
    number = np.full((lines + 2,) * 3, -1)
    number[tuple(calls.T)] = here
    arrival, service = lines * np.array([0.5, 0.25, 0.08]), np.array([1.0, 0.5, 0.2])
    more = np.transpose([number[tuple((calls + one).T)] for one in np.eye(3, dtype=int)])
    fewer = np.transpose([number[tuple((calls - one).T)] for one in np.eye(3, dtype=int)])
    policies = np.indices((2, 2, 2)).reshape(3, -1).T
    admitted = policies * (more >= 0)[:, None]
    arrivals = admitted * arrival
    departures = np.broadcast_to((calls * service)[:, None], arrivals.shape)
    chances = np.append(arrivals, departures, axis=2) / (arrival.sum() + 1.1 * lines)
    chances = np.append(chances, 1 - chances.sum(axis=2, keepdims=True), axis=2)
    neighbours = np.maximum(np.column_stack([more, fewer, here]), 0)
    successors = np.repeat(neighbours[:, None], len(policies), axis=1)
    rewards = chances[:, :, :3] @ [4.0, 3.0, 10.0]
    return replace(from_tables(1.0, successors, chances, rewards), average=True)


def maintenance(levels, gamma=0.99):
    """Renew any of three wearing parts, which share the cost of a visit. One failure stops all."""
    shape = (levels,) * 3
    wear = np.indices(shape).reshape(3, -1).T
    subsets = np.indices((2, 2, 2)).reshape(3, -1).T
    after = wear[:, None] * (1 - subsets)
    worn = np.minimum(after[:, :, None] + subsets, levels - 1)  # any subset may wear further
    successors = np.ravel_multi_index(tuple(np.moveaxis(worn, -1, 0)), shape)
    risks = np.array([0.15, 0.25, 0.35]) * (1 + after / levels)
    chances = np.where(subsets, risks[:, :, None], 1 - risks[:, :, None]).prod(axis=3)
    visit = 30 * subsets.any(axis=1) + subsets @ [40, 25, 15]
    emergency = 60 * (wear == levels - 1) @ subsets.T
    running = 2 * after.sum(axis=2) / levels + 100 * (after == levels - 1).any(axis=2)
    return from_tables(gamma, successors, chances, -(visit + emergency + running))


def sensor(capacity):
    """Keep a monitor's reading fresh, on harvested energy and over a channel that fades.

    Each step costs the reading's age. The sensor waits, or sends at one of two powers.
    """
    shape = capacity + 1, 2 * capacity + 3, 2, 2
    charge, age, channel, sun = np.indices(shape).reshape(4, -1, 1, 1)
    power = np.arange(3)[:, None]
    power = np.where(power <= charge, power, 0)
    arrived, harvested, next_channel, next_sun = np.indices((2, 2, 2, 2)).reshape(4, -1)

    def chance(happened, probability):
        return np.where(happened, probability, 1 - probability)

    chances = (
        chance(arrived, 1 - np.where(channel, 0.3, 0.8) ** power)
        * chance(harvested, np.where(sun, 0.5, 0.05))
        * chance(next_channel, np.where(channel, 0.9, 0.2))
        * chance(next_sun, np.where(sun, 0.95, 0.05))
    )
    after = charge - power + harvested, np.where(arrived, 0, age + 1), next_channel, next_sun
    successors = np.ravel_multi_index(after, shape, mode="clip")
    return replace(from_tables(1.0, successors, chances, -1.0 - age[:, 0]), average=True)


def platelets(most, days=60, gamma=0.999):
    """Order up to `most` bags a day for a blood bank. They keep three days; the oldest go first."""
    shape = (most + 1,) * 3
    old, middle, fresh = np.indices(shape).reshape(3, -1, 1, 1)
    order, demand = np.arange(most + 1)[:, None], np.arange(most + 1)
    chances = stats.binom.pmf(demand, most, 0.5)
    wasted = np.maximum(old - demand, 0)
    short = np.maximum(demand - old - middle - fresh, 0)
    middle_left = np.clip(old + middle - demand, 0, middle)
    fresh_left = np.clip(old + middle + fresh - demand, 0, fresh)
    successors = np.ravel_multi_index((middle_left, fresh_left, order), shape)
    costs = (
        10 * (order > 0) + 2 * order + 0.5 * (middle_left + fresh_left) + 5 * wasted + 20 * short
    )
    return replace(from_tables(gamma, successors, chances, -costs @ chances), horizon=days)
