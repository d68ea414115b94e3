"""How long an episode takes, and where it ends, from every state at once.

Each figure is the undiscounted total of an amount for each step: 1 for the steps, and for an ending
the chance of ending there with that step. So it is solved and proved as a utility is.
"""

from fractions import Fraction

import numpy as np

from mdpsolve import limits, progress
from mdpsolve.analysis.markov_chain.cohort import Followed
from mdpsolve.analysis.markov_chain.results import ByState
from mdpsolve.arrays import EPSILON, Ints, Numbers, filled, sum_by
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.model.process import MarkovChain
from mdpsolve.solvers.optimum.optimum import optimum


def from_each_state(model: Model, policy: Policy) -> tuple[ByState, float]:
    """Also a bound on the error in any sum of one start's chances."""
    can_end = model.terminal.copy()
    for stage in policy.stages:
        followed = Followed(model, stage, may_expand=False)
        can_end[followed.place[followed.ends]] = True
    places, count = np.flatnonzero(can_end), model.state_count
    limits.require(count * len(places), limits.KEPT_VALUES, "chances of ending, from each state")
    totals, error = filled(count * (len(places) + 1), 0, model.exact).reshape(count, -1), 0.0
    if model.horizon:
        for step in reversed(range(model.horizon)):
            followed = Followed(model, policy.at(step), False) if policy.later else followed
            chain = followed.chain
            ahead = chain.rows.times(np.vstack([totals, 0 * totals[:1]]))
            totals[~chain.terminal] = _amounts(followed, places) + ahead
            # Nothing is subtracted, so each rounding adds EPSILON to the relative error.
            error += (not model.exact) * EPSILON * (chain.rows.longest + 4)
    else:
        chain = followed.chain.rebuilt(MarkovChain, gamma=Fraction(1))
        for at, amounts in enumerate(_amounts(followed, places).T):
            progress.report("following each start", at, len(places) + 1)
            found = optimum(chain.paying(amounts.copy()))
            totals[:, at] = found.values
            error += found.error_bound if at < len(places) else 0
    totals[places[model.terminal[places]], np.flatnonzero(model.terminal[places])] = model.number(1)
    return ByState(totals[:, -1], dict(zip(places.tolist(), totals.T, strict=False))), error


def _amounts(followed: Followed, places: Ints) -> Numbers:
    """For each state that acts, the chance that its step ends in each of the places, and a 1."""
    chain, ends, width = followed.chain, followed.ends, len(places) + 1
    cells = followed.source[ends] * np.int64(width) + np.searchsorted(places, followed.place[ends])
    amounts = sum_by(cells, chain.probability[ends], chain.state_count * width).reshape(-1, width)
    amounts[:, -1] = chain.number(1)
    return amounts[~chain.terminal]
