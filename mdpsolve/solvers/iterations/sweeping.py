"""Value iteration and iterative evaluation, from their sweeps to a result.

With a stop rule the result is that very iterate. Without one, the count and the iterates are the
textbook's, and the final values are the sound solver's.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from mdpsolve import progress
from mdpsolve.arrays import Ints, first_marked, is_finite
from mdpsolve.errors import NoAnswer
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.results import (
    Approximation,
    BestActions,
    Deferred,
    History,
    Iterate,
    Result,
    Solution,
    Stop,
)
from mdpsolve.solvers.answer import as_solution, true_values
from mdpsolve.solvers.bellman import best_pairs, look_ahead
from mdpsolve.solvers.engine.choice import INTERPRETED, ready_for
from mdpsolve.solvers.iterations import audit
from mdpsolve.solvers.iterations.stopping import NOTHING, Shown, StopRule, keep
from mdpsolve.solvers.textbook.evaluation import iterative_evaluation
from mdpsolve.solvers.textbook.sweeps import q_of_sweep, within_budget
from mdpsolve.solvers.textbook.value_iteration import Update, value_iteration

DEFAULT_RULE = StopRule()


def run_value_iteration(
    model: Model, rule: StopRule = DEFAULT_RULE, order: Ints | None = None, shown: Shown = NOTHING
) -> Result:
    return Sweeps(model, None, order, rule.expected_sweeps(model)).result(rule, shown)


def run_evaluation(
    model: Model, policy: Policy, rule: StopRule, order: Ints | None, shown: Shown
) -> Result:
    return Sweeps(model, policy, order, rule.expected_sweeps(model)).result(rule, shown)


class Run(NamedTuple):
    k: int
    last: Update
    history: History


@dataclass(frozen=True, eq=False, repr=False)
class Sweeps:
    """The sweeps of value iteration or, given a policy, of its evaluation."""

    model: Model
    policy: Policy | None
    order: Ints | None
    expected_sweeps: float

    @property
    def method(self) -> str:
        name = "value iteration" if self.policy is None else "policy evaluation by sweeps"
        return name if self.order is None else f"{name} in place"

    def result(self, rule: StopRule, shown: Shown) -> Result:
        if rule.given:
            run = self._run(rule, shown)
            if run.history.stop is not Stop.SWEEP_CAP:
                return self._approximation(run)
            return self._audited(self._limit(), run)
        limit = self._limit()
        if not is_finite(limit.values).all():
            history = replace(self._run_to(shown.last, shown), stop=Stop.SWEEPS_DIVERGE, deltas=())
            return replace(limit, iterations=0, history=history)
        # Fractions grow with every sweep, so only the iterates to be shown are worked in them.
        in_floats = replace(self, model=self.model.as_floats())
        run = in_floats._run(rule, NOTHING if self.model.exact else shown)
        if self.model.exact or shown.last > run.k:
            trace = self._run_to(run.k if shown.everything else shown.last, shown).trace
            run = run._replace(history=replace(run.history, trace=trace))
        return self._audited(limit, run)

    def _updates(self) -> Iterator[Update]:
        passes = self.expected_sweeps * (1 if self.order is None else INTERPRETED)
        model, start = ready_for(self.model, passes), self.model.first_values()
        if self.policy is None:
            return within_budget(model, value_iteration(model, start, self.order))
        return within_budget(model, iterative_evaluation(model, self.policy, start, self.order))

    def _run(self, rule: StopRule, shown: Shown) -> Run:
        """Sweep until the rule is met, or to its cap."""
        threshold, start = rule.threshold(self.model), self.model.first_values()
        trace = [Iterate(0, start)] if shown.wants(0) else []
        deltas: list[float] = []
        k, update, met = 0, Update(start, start, 0), rule.iterations == 0
        for k, update in enumerate(islice(self._updates(), rule.cap(self.model)), start=1):
            progress.report("sweeping", k, rule.iterations)
            deltas.append(float(update.delta))
            if shown.wants(k):
                keep(trace, self._iterate(k, update))
            met = rule.is_met(k, update.delta, threshold)
            if met:
                break
        history = History(
            stop=rule.reason if met else Stop.SWEEP_CAP,
            threshold=float(threshold) if rule.iterations is None else None,
            in_place=self.order is not None,
            trace=trace,
            deltas=deltas,
        )
        return Run(k, update, history)

    def _run_to(self, k: int, shown: Shown) -> History:
        return self._run(StopRule(iterations=k), shown).history

    def _iterate(self, k: int, update: Update) -> Iterate:
        """U_k, with the actions and the Q that gave it."""
        model, order = self.model, self.order
        before, values, delta = update
        q = Deferred(lambda: q_of_sweep(model, before, values, order))
        if self.policy is not None:
            return Iterate(k, values, delta, None, q)
        # This Q is not kept: over many sweeps it would outweigh the values many times.
        tied = best_pairs(model, q_of_sweep(model, before, values, order), before)
        choice = first_marked(tied, model.first_pair)
        return Iterate(k, values, delta, BestActions(choice, Deferred(lambda: tied)), q)

    def _limit(self) -> Solution:
        found = true_values(self.model, self.policy)
        return replace(as_solution(self.model, found, self.policy), method=self.method)

    def _audited(self, limit: Solution, run: Run) -> Solution:
        if run.history.stop is Stop.SWEEP_CAP:
            remarks = [f"The values were still changing after {run.k:,} sweeps, {audit.INSTEAD}"]
        else:
            remarks = audit.notes_on_sweeps(self.model, run.last, limit.values)
        return replace(limit, iterations=run.k, history=run.history, remarks=remarks)

    def _approximation(self, run: Run) -> Approximation:
        model, values = self.model, run.last.values
        remarks, distance = [], None
        try:
            distance = audit.distance(values, true_values(model.as_floats(), self.policy))
        except NoAnswer as error:
            remarks.append(f"There are no final values to compare with: {error.cause}.")
        last = self._iterate(run.k, run.last) if run.k else Iterate(0, values)
        return Approximation(
            model=model,
            values=values,
            error_bound=distance,
            method=self.method,
            actions=self.policy or last.actions,
            look_ahead=last.look_ahead or Deferred(lambda: look_ahead(model, values)),
            iterations=run.k,
            history=run.history,
            remarks=remarks,
            k=run.k,
        )
