"""Backward induction, from its stages to a result.

A long horizon has many stages, so only their values and a byte or two for each choice are kept.
Ties, Q and the change from stage to stage are worked out when they are asked for.
"""

from collections.abc import Sequence
from typing import overload

import numpy as np

from mdpsolve import limits, progress
from mdpsolve.arrays import EPSILON, Numbers
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.results import (
    Actions,
    BestActions,
    Deferred,
    FiniteHorizon,
    History,
    Iterate,
    Stop,
)
from mdpsolve.solvers.bellman import best_pairs, look_ahead
from mdpsolve.solvers.runs.stopping import NOTHING, Shown
from mdpsolve.solvers.textbook.backward_induction import (
    Stage,
    backward_evaluation,
    backward_induction,
)
from mdpsolve.solvers.textbook.sweeps import within_budget


def run_backward_induction(
    model: Model, policy: Policy | None = None, shown: Shown = NOTHING
) -> FiniteHorizon:
    """The best values at every stage or, given a policy, what it earns."""
    horizon = model.horizon
    assert horizon
    limits.require(horizon * model.state_count, limits.KEPT_VALUES, "values over all the stages")
    if policy is None:
        steps = backward_induction(model, model.first_values(), horizon)
    else:
        steps = backward_evaluation(model, policy, model.first_values(), horizon)
    stages = Stages(model, policy, horizon)
    for stage in within_budget(model, steps):
        progress.report("backward induction", stage.steps_left, horizon)
        stages.store(stage)
    last = horizon if shown.everything else min(shown.last, horizon)
    trace = [stages[horizon - k] for k in range(1, last + 1) if shown.wants(k)]
    if shown.wants(0):
        trace.insert(0, Iterate(0, model.first_values()))
    first = stages[0]
    assert first.look_ahead
    return FiniteHorizon(
        model=model,
        values=first.values.copy(),  # a row would keep the whole table alive
        error_bound=0.0 if model.exact else _rounding_bound(model, policy, stages.table),
        method="backward induction",
        actions=policy or first.actions,
        look_ahead=first.look_ahead,
        iterations=horizon,
        history=History(stop=Stop.HORIZON, trace=trace),
        stages=stages,
        stage_values=stages.table[:-1],
    )


class Stages(Sequence[Iterate]):
    """The stages in the order in which they are lived, so the first has the most steps left."""

    def __init__(self, model: Model, policy: Policy | None, horizon: int) -> None:
        self.model, self.policy = model, policy
        # A row for each stage, and a last one for U_0.
        self.table: Numbers = np.empty((horizon + 1, model.state_count), dtype=model.reward.dtype)
        self.table[-1] = model.first_values()
        # Each choice as its place among the state's pairs.
        smallest = np.min_scalar_type(_most_actions(model))
        self._places = np.zeros((horizon, model.state_count), dtype=smallest)
        self._first_choice = model.first_choice()

    def store(self, stage: Stage) -> None:
        step = len(self) - stage.steps_left
        self.table[step] = stage.values
        if stage.choice is not None:
            self._places[step] = stage.choice - self._first_choice

    def __len__(self) -> int:
        return len(self._places)

    @overload
    def __getitem__(self, index: int) -> Iterate: ...

    @overload
    def __getitem__(self, index: slice) -> list[Iterate]: ...

    def __getitem__(self, index: int | slice) -> Iterate | list[Iterate]:
        if isinstance(index, slice):
            return [self[step] for step in range(len(self))[index]]
        step = range(len(self))[index]
        model, values, later = self.model, self.table[step], self.table[step + 1]
        actions: Actions
        if self.policy is None:
            ties = Deferred(lambda: best_pairs(model, look_ahead(model, later), later))
            actions = BestActions(self._first_choice + self._places[step], ties)
        else:
            actions = self.policy.at(step)
        q = Deferred(lambda: look_ahead(model, later))
        return Iterate(len(self) - step, values, np.abs(values - later).max(), actions, q)


def _most_actions(model: Model) -> int:
    return int(np.diff(model.first_pair).max(initial=0))


def _rounding_bound(model: Model, policy: Policy | None, table: Numbers) -> float:
    """How far floats may have put the first stage's values from the true ones.

    Each term of a stage's sums rounds by at most EPSILON times the largest reward plus the largest
    value read. Neither a max nor a mean enlarges an error, and each step back discounts it.
    """
    terms = 4 + int(np.diff(model.first_outcome).max(initial=0))
    if policy is not None:
        terms += _most_actions(model)
    read = table[1:]
    largest = np.maximum(read.max(axis=1), -read.min(axis=1))
    largest += model.reward_magnitude.max(initial=0)
    discounts = model.discount ** np.arange(len(read))
    return float(terms * EPSILON * (discounts * largest).sum())
