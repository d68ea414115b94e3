"""Backward induction, from its stages to a result.

A long horizon has many stages, so only their values and a byte or two for each choice are kept.
Ties, Q and the change from stage to stage are worked out when they are asked for.
"""

from collections.abc import Sequence
from typing import overload

import numpy as np

from mdpsolve import limits, progress
from mdpsolve.arrays import EPSILON, Numbers, to_fractions
from mdpsolve.errors import InputError
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.model.process import Process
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
from mdpsolve.solvers.optimum.accuracy import Accuracy
from mdpsolve.solvers.optimum.optimum import FALLBACK_WORK
from mdpsolve.solvers.runs.horizon_rounding import most_actions, overall_rounding, rounding_by_state
from mdpsolve.solvers.runs.stopping import NOTHING, Shown
from mdpsolve.solvers.textbook.backward_induction import (
    backward_evaluation,
    backward_induction,
)
from mdpsolve.solvers.textbook.sweeps import within_budget


def run_backward_induction(
    model: Model,
    policy: Policy | None = None,
    shown: Shown = NOTHING,
    accuracy: float | None = None,
) -> FiniteHorizon:
    """The best values at every stage or, given a policy, what it earns."""
    horizon = model.horizon
    assert horizon
    limits.require(horizon * model.state_count, limits.KEPT_VALUES, "values over all the stages")
    stages = Stages(model, policy, horizon)
    stages.fill(model, model.first_values())
    error_bound = 0.0 if model.exact else _proved(stages, Accuracy(model.reward_scale, accuracy))
    last = horizon if shown.everything else min(shown.last, horizon)
    trace = [stages[horizon - k] for k in range(1, last + 1) if shown.wants(k)]
    if shown.wants(0):
        trace.insert(0, Iterate(0, model.first_values()))
    first = stages[0]
    assert first.look_ahead
    return FiniteHorizon(
        model=model,
        values=first.values.copy(),  # a row would keep the whole table alive
        error_bound=error_bound,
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
        smallest = np.min_scalar_type(most_actions(model))
        self._places = np.zeros((horizon, model.state_count), dtype=smallest)
        self._first_choice = model.first_choice()

    def fill(self, process: Process, last_values: Numbers) -> None:
        """`process` is the model, or the same in fractions."""
        if self.policy is None:
            steps = backward_induction(process, last_values, len(self))
        else:
            steps = backward_evaluation(process, self.policy, last_values, len(self))
        for stage in within_budget(process, steps):
            progress.report("backward induction", stage.steps_left, len(self))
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


def _proved(stages: Stages, accuracy: Accuracy) -> float:
    """A bound on the first stage's error. Where rounding may be too much, fractions are tried."""
    model, values = stages.model, stages.table[0]
    errors = np.full(model.state_count, overall_rounding(model, stages.policy, stages.table))
    if not accuracy.met(values, errors):
        errors = rounding_by_state(model, stages.policy, stages.table)
    if not accuracy.met(values, errors) and len(stages) * model.transition_count <= FALLBACK_WORK:
        estimates = values.copy()
        try:
            stages.fill(model.as_nearest_fractions(), to_fractions(model.first_values()))
            errors = EPSILON * np.abs(values)
        except InputError:  # the fractions grew too long
            values = estimates
    if not accuracy.met(values, errors):
        raise accuracy.refusal("value", model.states, values, values - errors, values + errors)
    return float(errors.max())
