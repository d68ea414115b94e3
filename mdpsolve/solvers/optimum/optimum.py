"""The optimal values and policy, with an error bound that is proved: the heart of every command.

The graph is analysed, the finite part is solved, and the ties are named. Where floats cannot prove
the promised accuracy, a small process is solved again in fractions, and a large one is refused.
docs/methods.md has the why.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import EPSILON, Bools, Ints, Numbers, first_marked, is_finite
from mdpsolve.errors import InputError, NoAnswer
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.model.process import Process
from mdpsolve.model.transitions.steps import Steps
from mdpsolve.results import Deferred
from mdpsolve.solvers import plan
from mdpsolve.solvers.bellman import UTILITY_SLACK
from mdpsolve.solvers.chains.elimination import Budget
from mdpsolve.solvers.estimates.by_the_clock import time_left
from mdpsolve.solvers.estimates.estimate import Method
from mdpsolve.solvers.graphs.expansion import expanded, expanded_size
from mdpsolve.solvers.optimum.accuracy import PROMISED, Accuracy, widest
from mdpsolve.solvers.optimum.core import (
    Solution,
    Unproved,
    first_proved,
    nothing_to_solve,
    solve_exactly,
    solve_in_floats,
)
from mdpsolve.solvers.optimum.reduction import Reduction, Swinging, reduce
from mdpsolve.solvers.optimum.ties import (
    NEARLY_UNDERFLOWING,
    first_that_earns,
    tied_pairs,
    ties_beyond_underflow,
    underflows,
)

# What a float run may spend on redoing a process in fractions: a few seconds.
FALLBACK_TRANSITIONS = 20_000
FALLBACK_WORK = 3_000_000
# At gamma = 1 the graph must be known. Steps are multiplied out for that, rather than expanded, if
# it gives no more transitions than this many times as many.
WORTH_WRITING_OUT = 4


class Optimum(NamedTuple):
    values: Numbers  # costs, where the process minimises
    choice: Ints
    ties: Deferred[Bools]  # all the optimal pairs
    error_bound: float
    method: str
    rounds: int
    finite: bool  # whether all the values are


def optimum(process: Process, accuracy: float | None = None) -> Optimum:
    return _solved(process, Accuracy(process.reward_scale, accuracy), process.as_nearest_fractions)


def policy_values(model: Model, policy: Policy) -> Optimum:
    """What a policy earns. Its chain has one action, so it gets the optimum's guarantees."""
    chain = model.under(policy)

    def in_fractions() -> Process:
        exact = model.as_nearest_fractions()
        return exact.under(policy) if isinstance(exact, Model) else chain.as_fractions()

    return _solved(chain, Accuracy(model.reward_scale), in_fractions)


def _solved(process: Process, accuracy: Accuracy, in_fractions: Callable[[], Process]) -> Optimum:
    if process.exact:
        found = _exactly(process.maximising(), Budget())
    elif isinstance(process.transitions, Steps) and _needs_its_graph(process):
        found = _through_the_steps(process, process.transitions, accuracy, in_fractions)
    else:
        found = _in_floats(process, accuracy, in_fractions)
    # Adding to 0 never makes a -0.
    return found._replace(values=0 - found.values if process.minimise else 0 + found.values)


def _needs_its_graph(process: Process) -> bool:
    """Undiscounted, only the graph tells which totals are finite, unless a clock does."""
    return process.undiscounted and time_left(process) is None


def _exactly(process: Process, budget: Budget) -> Optimum:
    reduction = reduce(process, budget)
    solution = nothing_to_solve(reduction.core) or solve_exactly(reduction.core, budget)
    return _assembled(reduction, solution, Accuracy(process.reward_scale))


def _through_the_steps(
    process: Process, steps: Steps, accuracy: Accuracy, in_fractions: Callable[[], Process]
) -> Optimum:
    """An undiscounted process in steps, in the smallest form that shows its graph."""
    size = expanded_size(steps)
    rows_are_larger = steps.likely_transitions > max(WORTH_WRITING_OUT * size, FALLBACK_TRANSITIONS)
    if size > plan.WORTH_EXPANDING or (rows_are_larger and not plan.has_an_order(process)):
        # The proof by a bonus needs no graph, and holds only if the totals are plainly finite.
        whole, attempt = (
            plan.with_best_engine(process.maximising()),
            plan.Attempt(Method.MODIFIED, brief=True),
        )
        with suppress(NoAnswer):
            return _assembled(
                Reduction(whole, whole), first_proved(whole, [attempt], accuracy), accuracy
            )
    if rows_are_larger:
        try:
            found = _in_floats(expanded(process), accuracy, in_fractions=None)
        except NoAnswer:
            if steps.likely_transitions > plan.WORTH_EXPANDING:
                raise
        else:
            count, ties = process.state_count, Deferred(lambda: found.ties()[: process.pair_count])
            return found._replace(
                values=found.values[:count], choice=found.choice[:count], ties=ties
            )
    return _in_floats(process.written_out(), accuracy, in_fractions)


def _in_floats(
    process: Process, accuracy: Accuracy, in_fractions: Callable[[], Process] | None
) -> Optimum:
    """`process` is in the user's sign, and the optimum in the maximising one."""
    fractions_tried = False
    try:
        reduction = reduce(plan.with_best_engine(process.maximising()))
        fractions_tried = reduction.is_delicate
        found = _by_fractions(process, accuracy, in_fractions) if fractions_tried else None
        if found:
            return found
        try:
            core = reduction.core
            solution = nothing_to_solve(core) or solve_in_floats(core, accuracy)
        except Unproved as proved:
            values, lower, upper = (
                process.sign * reduction.spread(each) + 0 for each in proved.interval
            )
            ends = np.minimum(lower, upper), np.maximum(lower, upper)
            raise accuracy.refusal("utility", process.states, values, *ends) from None
        found = _assembled(reduction, solution, accuracy)
        if not fractions_tried and _has_coarse_ties(process, found):
            return _by_fractions(process, accuracy, in_fractions) or found
        return found
    except NoAnswer:
        found = None if fractions_tried else _by_fractions(process, accuracy, in_fractions)
        if found is None:
            raise
        return found


def _has_coarse_ties(process: Process, found: Optimum) -> bool:
    """Whether a small process has values so large that their rounding may hide a real loss."""
    if process.size > FALLBACK_TRANSITIONS:
        return False
    largest = np.abs(found.values[is_finite(found.values)]).max(initial=0)
    if UTILITY_SLACK * largest <= PROMISED * process.largest_reward:
        return False
    return bool(np.count_nonzero(found.ties()) > np.count_nonzero(found.choice >= 0))


def _by_fractions(
    process: Process, accuracy: Accuracy, in_fractions: Callable[[], Process] | None
) -> Optimum | None:
    """None if that is too much work."""
    if in_fractions is None or process.size > FALLBACK_TRANSITIONS:
        return None
    try:
        found = _exactly(in_fractions().maximising(), Budget(FALLBACK_WORK))
        values = found.values.astype(float)
    except (InputError, OverflowError):
        return None
    bound = float(EPSILON * np.abs(values[is_finite(values)]).max(initial=0))
    if accuracy.absolute is not None and bound > accuracy.absolute:
        return None
    return found._replace(values=values, error_bound=bound)


def _assembled(reduction: Reduction, solution: Solution, accuracy: Accuracy) -> Optimum:
    whole, infinite = reduction.whole, reduction.infinite
    values, bound = reduction.spread(solution.values), widest(solution.bound)
    choice = earning = reduction.lift(solution.choice)
    if reduction.cycles and reduction.cycles.balanced.any():
        # Going round a balanced cycle n times earns U(start) - U(where it then is).
        balanced = reduction.cycles.balanced & reduction.finite
        doubt = reduction.spread(solution.bound + np.zeros(len(solution.values)))
        if (balanced & (values < -doubt)).any():
            raise Swinging(whole, balanced)

    @Deferred
    def ties() -> Bools:
        sharp = reduction.spread(solution.refined()) if solution.refined else values
        return ties_beyond_underflow(whole, sharp, tied_pairs(reduction, sharp, earning))

    named = solution.choice_is_first and (reduction.keeps_pairs or solution.refined)
    if not named and whole.pair_count > np.count_nonzero(choice >= 0):
        choice, loss = first_that_earns(reduction, values, choice, ties(), accuracy)
        bound = max(bound, widest(loss))
    if solution.smallest < NEARLY_UNDERFLOWING and underflows(whole, values):
        faint = np.abs(values) < NEARLY_UNDERFLOWING  # what these can lose is far below any bound
        choice = np.where(faint, first_marked(ties(), whole.first_pair), choice)
    totals = values
    if infinite is not None:
        totals = np.where(infinite > 0, np.inf, np.where(infinite < 0, -np.inf, values))
    method, rounds = solution.method, solution.rounds
    return Optimum(totals, choice, ties, float(bound), method, rounds, finite=infinite is None)
