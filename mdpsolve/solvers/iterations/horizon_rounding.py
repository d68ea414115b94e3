"""How far floats may have put backward induction's first stage from the true values.

Each term of a stage's sums rounds by at most EPSILON times the reward plus the value read. Neither
a max nor a mean enlarges an error, and each step back discounts it. A `table` has a row of values
for each stage, and a last one for U_0.
"""

import numpy as np

from mdpsolve import progress
from mdpsolve.arrays import EPSILON, Numbers, sum_by
from mdpsolve.model.policy import Policy
from mdpsolve.model.process import Process
from mdpsolve.solvers.bellman import best_of, expect, look_ahead


def most_actions(process: Process) -> int:
    return int((process.first_pair[1:] - process.first_pair[:-1]).max(initial=0))


def _relative_rounding(process: Process, policy: Policy | None) -> float:
    terms = 4 + process.transitions.longest
    if policy is not None:
        terms += most_actions(process)
    return terms * EPSILON


def overall_rounding(process: Process, policy: Policy | None, sizes: Numbers) -> float:
    """A quick bound, from the largest reward and the size of the largest value each stage read."""
    largest, discounts = sizes + process.largest_reward, process.discount ** np.arange(len(sizes))
    return float(_relative_rounding(process, policy) * (discounts * largest).sum())


def rounding_by_state(process: Process, policy: Policy | None, table: Numbers) -> Numbers:
    """A sharp bound, in which a huge number counts only where it may be earned."""
    relative, errors = _relative_rounding(process, policy), process.zeros()
    horizon = len(table) - 1
    for step in reversed(range(horizon)):
        progress.report("bounding the rounding", horizon - step, horizon)
        later = table[step + 1]
        q = look_ahead(process, later)
        doubt = relative * process.reward_magnitude
        doubt += process.discount * expect(process, relative * np.abs(later) + errors)
        if policy is None:
            lowest, highest = best_of(process, q - doubt), best_of(process, q + doubt)
        else:
            now = policy.at(step)
            states, weights = process.pair_state[now.pairs], now.weights(exact=False)
            lowest = sum_by(states, weights * (q - doubt)[now.pairs], process.state_count)
            highest = sum_by(states, weights * (q + doubt)[now.pairs], process.state_count)
        errors = np.maximum(highest - table[step], table[step] - lowest)
    return errors
