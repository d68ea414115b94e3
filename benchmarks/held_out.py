"""The families kept out of tuning, which are run only to report.

They show what a user can expect on a model that nobody has looked at. Once a solver is changed for
the sake of one, move it to the tuned families and write another.
"""

from dataclasses import replace

import numpy as np
from models.protocols import least_cost
from scipy import sparse, stats
from workloads import from_pairs, from_tables, transition_matrix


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


def consensus(barrier):
    """The steps that two processes take to agree by a shared coin, a random walk to a barrier."""
    return least_cost("coin2.nm", f"K={barrier}", "steps", "finished")


HELD_OUT = {
    "job-search": (job_search, (500, 4000, 25_000)),
    "admission": (admission, (16, 25, 38)),
    "consensus": (consensus, (8, 24, 56)),
}
