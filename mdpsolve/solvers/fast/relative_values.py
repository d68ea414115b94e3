"""The gain and relative values of a process that has one gain for all its states."""

from fractions import Fraction

from mdpsolve.arrays import Numbers
from mdpsolve.model.process import Process
from mdpsolve.solvers import graph
from mdpsolve.solvers.fast import plan
from mdpsolve.solvers.fast.estimate import Estimate
from mdpsolve.solvers.fast.modified import modified_policy_iteration

# What is best under this discount is seldom far from best on average.
MILD_DISCOUNT = 1 - Fraction(1, 10**4)
ROUGH_TOLERANCE = 1e-4


def relative_values(process: Process, tolerance: float = 0.0) -> Estimate | None:
    """None if the states seem to differ in their gain. The process must have gamma = 1."""
    if graph.may_end(process):
        return None
    return next(modified_policy_iteration(process, tolerance, None, average=True), None)


def first_guess(process: Process) -> Numbers:
    """Values that point to a good policy, where states may differ in their gain."""
    if not process.has_no_choices:
        discounted = process.rebuilt(Process, gamma=MILD_DISCOUNT)
        method = plan.choose(discounted)
        rough = ROUGH_TOLERANCE * process.largest_reward
        tolerance = rough if method is plan.Method.MODIFIED else 0.0  # sweeps finish for little
        for _, estimate in plan.estimates(discounted, method, tolerance):
            return estimate.values
    return process.zeros()
