"""Prove bounds on the best gain, from any approximate bias h.

In the long run an episode has ended, or stays in one end component. There, its reward per step is
the long-run mean of r + P h - h, whatever h is, so it lies between the least and the greatest of
those (Odoni, 1969). Which component to head for is a problem of total reward.
"""

import numpy as np

from mdpsolve.arrays import Ints, Numbers, pick
from mdpsolve.errors import NoAnswer
from mdpsolve.model.process import Process
from mdpsolve.solvers import graph
from mdpsolve.solvers.bellman import advantages
from mdpsolve.solvers.optimum.accuracy import Accuracy
from mdpsolve.solvers.optimum.optimum import optimum
from mdpsolve.solvers.optimum.reduction import merged


def gain_bounds(
    process: Process, bias: Numbers, choice: Ints, accuracy: Accuracy
) -> tuple[Numbers, Numbers]:
    """What the choice earns at least, and what no policy can beat."""
    per_step, rounding = advantages(process, bias)
    most, least = per_step + rounding, (per_step - rounding)[choice[choice >= 0]]
    ended = [0.0] if graph.may_end(process) else []
    lower = np.full(process.state_count, np.append(least, ended).min())
    upper = np.full(process.state_count, np.append(most, ended).max())
    if accuracy.met(upper, upper - lower):
        return lower, upper
    try:
        return -_best_settling(process.following(choice), -least), _best_settling(process, most)
    except NoAnswer:
        return lower, upper


def _best_settling(process: Process, per_step: Numbers) -> Numbers:
    """A bound on the best that one can do, if each end component is worth its best step."""
    components = graph.end_components(process, graph.all_pairs(process))
    everything = np.ones(process.state_count, dtype=bool)
    quotient, state, old_pair = merged(process, components, everything, graph.all_pairs(process))
    worth = np.full(quotient.state_count, -np.inf)
    np.maximum.at(worth, state[process.pair_state[components.inside]], per_step[components.inside])
    found = optimum(quotient.paying(np.where(old_pair < 0, worth[quotient.pair_state], 0)))
    return pick(found.values, state) + np.where(process.terminal, 0, found.error_bound)
