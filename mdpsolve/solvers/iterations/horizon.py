"""Backward induction, from its stages to a result.

A long horizon has many stages, so only a byte or two for each choice is kept. Ties, Q and the
change from stage to stage are worked out when they are asked for. So are the later stages' values,
where the engine finds them in less time than it takes to store them.
"""

from collections.abc import Sequence
from contextlib import suppress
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
from mdpsolve.solvers import compiled
from mdpsolve.solvers.bellman import best_pairs, look_ahead, signed
from mdpsolve.solvers.engine.choice import ready_for, uses_numba
from mdpsolve.solvers.iterations.compiled_stages import run_stages
from mdpsolve.solvers.iterations.horizon_rounding import (
    most_actions,
    overall_rounding,
    rounding_by_state,
)
from mdpsolve.solvers.iterations.stopping import NOTHING, Shown
from mdpsolve.solvers.optimum.accuracy import Accuracy
from mdpsolve.solvers.optimum.optimum import FALLBACK_WORK
from mdpsolve.solvers.textbook.backward_induction import (
    backward_evaluation,
    backward_induction,
)
from mdpsolve.solvers.textbook.sweeps import within_budget

# A stage ranks the actions, which costs numpy as much as this many plain passes.
PASSES_FOR_A_STAGE = 3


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
    error_bound = 0.0 if model.exact else _proved(stages, Accuracy(model.reward_scale, accuracy))
    last = horizon if shown.everything else min(shown.last, horizon)
    trace = [stages[horizon - k] for k in range(1, last + 1) if shown.wants(k)]
    if shown.wants(0):
        trace.insert(0, Iterate(0, model.first_values()))
    actions, q = stages.decisions(0, stages.second)
    return FiniteHorizon(
        model=model,
        values=stages.first,
        error_bound=error_bound,
        method="backward induction",
        actions=policy or actions,
        look_ahead=q,
        iterations=horizon,
        history=History(stop=Stop.HORIZON, trace=trace),
        stages=stages,
        stage_array=Deferred(lambda: stages.table[:-1]),
    )


class Stages(Sequence[Iterate]):
    """The stages in the order in which they are lived, so the first has the most steps left."""

    def __init__(self, model: Model, policy: Policy | None, horizon: int) -> None:
        self.model, self.policy = ready_for(model, PASSES_FOR_A_STAGE * horizon), policy
        self._first_choice = model.first_choice()
        # Each choice as its place among the state's pairs.
        smallest = np.min_scalar_type(most_actions(model))
        self._places = np.zeros((horizon, model.state_count), dtype=smallest)
        self.sizes = np.empty(horizon)  # for each stage, that of the largest value that it read
        self._table: Numbers | None = None
        self.first: Numbers  # the values of the first stage
        self.second: Numbers  # and those that it read
        if not self._run_quickly(None):
            self.fill(self.model, model.first_values())

    @property
    def table(self) -> Numbers:
        """A row of values for each stage, and a last one for U_0."""
        if self._table is None:
            table = self._blank_table()
            if self._run_quickly(table):
                self._table = table
            else:
                self.fill(self.model, self.model.first_values())
        assert self._table is not None
        return self._table

    def _blank_table(self) -> Numbers:
        model = self.model
        table: Numbers = np.empty((len(self) + 1, model.state_count), dtype=model.reward.dtype)
        table[-1] = model.first_values()
        return table

    def _run_quickly(self, table: Numbers | None) -> bool:
        """Returns False if there is no quicker way than the textbook's."""
        model, last = self.model, self.model.first_values()
        if self.policy is not None or not uses_numba(model) or not np.isfinite(last).all():
            return False
        process = compiled.with_shared_rows(model.maximising(), len(self))
        if not compiled.has_one_step(process):
            return False
        first, second = run_stages(process, signed(model, last), self._places, self.sizes, table)
        self.first, self.second = signed(model, first), signed(model, second)
        if table is not None and model.minimise:
            np.subtract(0, table[:-1], out=table[:-1])
        return True

    def fill(self, process: Process, last_values: Numbers) -> None:
        """By the textbook's loop. `process` is the model, or the same in fractions."""
        if self.policy is None:
            steps = backward_induction(process, last_values, len(self))
        else:
            steps = backward_evaluation(process, self.policy, last_values, len(self))
        table = self._blank_table()
        for stage in within_budget(process, steps):
            progress.report("backward induction", stage.steps_left, len(self))
            step = len(self) - stage.steps_left
            table[step] = stage.values
            if stage.choice is not None:
                self._places[step] = stage.choice - self._first_choice
        # A row would keep the whole table alive.
        self._table, self.first, self.second = table, table[0].copy(), table[1].copy()
        if not self.model.exact:
            self.sizes = np.maximum(table[1:].max(axis=1), -table[1:].min(axis=1))

    def decisions(self, step: int, later: Numbers) -> tuple[Actions, Deferred[Numbers]]:
        """A stage's actions and its Q, given the values of the next."""
        model = self.model
        q = Deferred(lambda: look_ahead(model, later))
        if self.policy is not None:
            return self.policy.at(step), q
        ties = Deferred(lambda: best_pairs(model, look_ahead(model, later), later))
        return BestActions(self._first_choice + self._places[step], ties), q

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
        values, later = self.table[step], self.table[step + 1]
        delta = np.abs(values - later).max()
        return Iterate(len(self) - step, values, delta, *self.decisions(step, later))


def _proved(stages: Stages, accuracy: Accuracy) -> float:
    """A bound on the first stage's error. Where rounding may be too much, fractions are tried."""
    model, values = stages.model, stages.first
    overall = overall_rounding(model, stages.policy, stages.sizes)
    if overall <= accuracy.aim or accuracy.met(values, overall):
        return overall
    errors = rounding_by_state(model, stages.policy, stages.table)
    if not accuracy.met(values, errors) and len(stages) * model.size <= FALLBACK_WORK:
        with suppress(InputError):  # the fractions grew too long
            stages.fill(model.as_nearest_fractions(), to_fractions(model.first_values()))
            values, errors = stages.first, EPSILON * np.abs(stages.first)
    if not accuracy.met(values, errors):
        raise accuracy.refusal("value", model.states, values, values - errors, values + errors)
    return float(errors.max())
