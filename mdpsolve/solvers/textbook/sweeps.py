"""The working behind one sweep: the table before it, the values that it read, and its Q."""

from collections.abc import Iterator
from itertools import islice
from typing import Protocol, TypeVar

import numpy as np

from mdpsolve.arrays import Ints, Numbers, padded
from mdpsolve.model.process import Process
from mdpsolve.solvers.bellman import look_ahead, outcome_states
from mdpsolve.solvers.chains.elimination import Budget
from mdpsolve.solvers.textbook.value_iteration import Update, value_iteration


class HasValues(Protocol):
    @property
    def values(self) -> Numbers: ...


Step = TypeVar("Step", bound=HasValues)


def within_budget(process: Process, steps: Iterator[Step]) -> Iterator[Step]:
    """The same sweeps, rounds or stages, but refused once their fractions grow too long."""
    budget = Budget()
    for step in steps:
        yield step
        if process.exact:
            budget.spend(2 * process.transition_count, step.values)


def nth_sweep(process: Process, start: Numbers, k: int, order: Ints | None = None) -> Update:
    """U_{k-1} and U_k, from U_0 = `start`. For k = 0 both are U_0."""
    if k == 0:
        return Update(start, start, 0)
    updates = within_budget(process, value_iteration(process, start, order))
    return next(islice(updates, k - 1, None))


def utilities_seen(
    before: Numbers, after: Numbers, order: Ints | None, states: Ints, successors: Ints
) -> Numbers:
    """The value of each successor that its state read, in the sweep from `before` to `after`."""
    seen = padded(before).take(successors)
    if order is None:
        return seen
    turn = np.append(np.argsort(order), len(order))
    return np.where(turn[successors] < turn[states], padded(after).take(successors), seen)


def q_of_sweep(model: Process, before: Numbers, after: Numbers, order: Ints | None) -> Numbers:
    """The Q that the sweep from `before` to `after` compared."""
    if order is None:
        return look_ahead(model, before)
    seen = utilities_seen(before, after, order, outcome_states(model), model.successor)
    with np.errstate(invalid="ignore"):  # inf - inf has no value, and stays NaN
        expected = np.add.reduceat(model.probability * seen, model.first_outcome[:-1])
        q: Numbers = model.reward + model.discount * expected
    return q
