"""Models from operations research."""

from dataclasses import replace

import numpy as np
from scipy import sparse, spatial, stats
from workloads import from_pairs, from_tables, simplex, transition_matrix


def ranges(counts):
    """For ranges of these lengths laid end to end, each item's range and its place in it."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]


def lead_time(most, gamma=0.995, penalty=9):
    """Order goods that take four periods to come, with up to `most` in stock or on the way.

    Demand that the stock cannot meet is lost.
    """
    pipeline, number = simplex(4, most)
    states, order = ranges(most + 1 - pipeline.sum(axis=1))
    stock, first, second, third = pipeline[states].T
    demand, units = stats.poisson(most / 6), np.arange(most + 1)
    pair, sold = ranges(stock + 1)
    left = stock[pair] - sold
    chances = np.where(left > 0, demand.pmf(units)[sold], demand.sf(units - 1)[sold])
    successors = number[left + first[pair], second[pair], third[pair], order[pair]]
    matrix = sparse.csr_matrix((chances, (pair, successors)), shape=(len(states), len(pipeline)))
    costs = np.bincount(pair, chances * (left + penalty * (demand.mean() - sold)))
    return from_pairs(gamma, states, -costs, matrix)


def routing(places, gamma=0.998, arrival=0.46, service=(0.27, 0.18, 0.09)):
    """Send each job to one of three servers of unequal speed. A full queue drops it, at a cost."""
    shape = (places,) * 3
    lengths = np.indices(shape).reshape(3, -1).T

    def after(change):
        changed = lengths[:, None] + change * np.eye(3, dtype=int)
        return np.ravel_multi_index(tuple(np.moveaxis(changed, -1, 0)), shape, mode="clip")

    successors = np.dstack([after(1), np.repeat(after(-1)[:, None], 3, axis=1)])
    costs = lengths.sum(axis=1, keepdims=True) + 500 * arrival * (lengths == places - 1)
    return from_tables(gamma, successors, [arrival, *service], -costs)


def scheduling(jobs, seed=0):
    """Finish jobs of exponential length on two machines in the least time, with pre-emption."""
    rates = np.random.default_rng(seed).uniform(1, 3, jobs)
    running = np.transpose(np.triu_indices(jobs))  # a job named twice runs alone
    bits, alone = 2**running, running[:, 0] == running[:, 1]
    wanted = bits[:, 0] | bits[:, 1]
    left = np.arange(2**jobs)[::-1]  # a bit for each job that is not done
    allowed = np.where(alone, left[:, None] == wanted, left[:, None] & wanted == wanted)
    allowed[-1, 0] = True
    states, choice = np.nonzero(allowed)
    speeds = (rates[running] / (1 + alone[:, None]))[choice]
    total = speeds.sum(axis=1)
    matrix = transition_matrix(states[:, None] | bits[choice], speeds / total[:, None], len(left))
    return from_pairs(1.0, states, -1 / total, matrix, [len(left) - 1])


def roads(junctions, seed=0):
    """Drive to a depot in the least time. Traffic comes and goes, and slows some roads more."""
    rng = np.random.default_rng(seed)
    places = rng.random((junctions, 2)) * np.sqrt(junctions)
    first_road, ends = spatial.Delaunay(places).vertex_neighbor_vertices
    states, turn = ranges(np.repeat(np.diff(first_road), 3))
    junction, traffic = np.divmod(states, 3)
    road = first_road[junction] + turn
    length = np.linalg.norm(places[ends[road]] - places[junction], axis=1)
    pace, jam = rng.choice([0.6, 1.0, 1.8], len(ends)), rng.exponential(0.5, len(ends))
    minutes = 0.2 + length * pace[road] * (1 + jam[road] * traffic)
    traffic_chances = np.array([[0.9, 0.1, 0], [0.15, 0.75, 0.1], [0, 0.25, 0.75]])
    successors = 3 * ends[road][:, None] + np.arange(3)
    matrix = transition_matrix(successors, traffic_chances[traffic], 3 * junctions)
    return from_pairs(1.0, states, -minutes, matrix, [0, 1, 2])


def reservoirs(levels, weeks=52):
    """Release water through two dams on one river, in weather that is dry, normal or wet.

    A turbine yields more under a fuller lake, and a thermal plant meets the rest of the demand.
    """
    shape = levels, levels, 3
    upper, lower, weather = np.indices(shape).reshape(3, -1, 1, 1)
    upper_gate, lower_gate = np.indices((4, 4)).reshape(2, -1, 1)
    rain, next_weather = np.indices((3, 3)).reshape(2, -1)
    unit = levels / 18
    first = np.minimum(np.rint(1.2 * unit * upper_gate).astype(int), upper)
    second = np.minimum(np.rint(1.6 * unit * lower_gate).astype(int), lower + first)
    inflow = np.rint(unit * (0.8 * weather + rain)).astype(int)
    after = upper - first + inflow, lower + first - second + inflow // 3, next_weather
    successors = np.ravel_multi_index(after, shape, mode="clip")  # the excess spills
    weather_chances = np.array([[0.7, 0.25, 0.05], [0.2, 0.6, 0.2], [0.05, 0.35, 0.6]])
    chances = np.array([0.3, 0.5, 0.2])[rain] * weather_chances[weather, next_weather]
    power = (first * (0.7 + 0.3 * upper / levels) + second * (0.5 + 0.3 * lower / levels)) / unit
    thermal = np.maximum(7 - power[:, :, 0], 0)
    workload = from_tables(1.0, successors, chances, -(2 * thermal + thermal**2))
    return replace(workload, horizon=weeks)


def assembly(levels, production=(1.0, 1.1, 1.25), demand=(0.5, 0.4), lost=(150, 50)):
    """Make three parts to stock, for a product that is assembled to order.

    Each machine runs or idles, and the lesser of two classes of customer may be turned away.
    """
    shape = (levels,) * 3
    stock = np.indices(shape).reshape(3, -1).T
    changes = np.vstack([np.eye(3, dtype=int), -np.ones((2, 3), dtype=int), np.zeros(3, dtype=int)])
    changed = np.moveaxis(stock[:, None] + changes, -1, 0)
    neighbours = np.ravel_multi_index(tuple(changed), shape, mode="clip")
    switches = np.indices((2, 2, 2, 2)).reshape(4, -1).T
    made = switches[:, :3] * (stock < levels - 1)[:, None]
    served = np.insert(switches[:, 3:], 0, 1, axis=1) * stock.all(axis=1)[:, None, None]
    chances = np.dstack([made * production, served * demand]) / 4.5
    chances = np.dstack([chances, 1 - chances.sum(axis=2)])
    costs = 10 / levels * stock.sum(axis=1, keepdims=True) + ((1 - served) * demand) @ lost
    successors = np.repeat(neighbours[:, None], len(switches), axis=1)
    return replace(from_tables(1.0, successors, chances, -costs), average=True)


def ambulances(fleet, gamma=0.998, districts=8, load=0.55, outside_help=40, seed=0):
    """Choose which free ambulance answers each call, to keep the minutes of driving low.

    A state is the set of busy ambulances and the district that is calling, if any. Sending the
    nearest may leave a busier district uncovered. If none is free, help comes from out of town.
    """
    rng = np.random.default_rng(seed)
    stations, homes = 20 * rng.random((fleet, 2)), 20 * rng.random((districts, 2))
    minutes = np.linalg.norm(homes[:, None] - stations, axis=2)
    returns = rng.uniform(0.8, 1.2, fleet)
    calls = load * returns.sum() * rng.dirichlet(np.full(districts, 3))
    bits = 2 ** np.arange(fleet)
    busy, caller = np.divmod(np.arange(2**fleet * (districts + 1)), districts + 1)  # 0 is no call
    can_go = (busy[:, None] & bits == 0) & (caller > 0)[:, None]
    # The last choice is to send none.
    states, choice = np.nonzero(np.column_stack([can_go, ~can_go.any(axis=1)]))
    costs = np.pad(np.column_stack([minutes, np.full(districts, outside_help)]), [(1, 0), (0, 0)])
    out = (busy[states] | np.append(bits, 0)[choice])[:, None]
    # One event a step: a call, or a return. That of a free ambulance changes nothing.
    successors = np.hstack(
        [(districts + 1) * out + np.arange(1, districts + 1), (districts + 1) * (out & ~bits)]
    )
    rates = np.append(calls, returns)
    matrix = transition_matrix(successors, rates / rates.sum(), len(busy))
    return from_pairs(gamma, states, -costs[caller[states], choice], matrix)
