"""One table that a student might compute: U_k, the solution, or a round of policy iteration."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import Bools, Ints, Numbers
from mdpsolve.errors import InputError
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.solvers.answer import require_observed
from mdpsolve.solvers.bellman import best_pairs
from mdpsolve.solvers.iterations.horizon import run_backward_induction
from mdpsolve.solvers.iterations.rounds import nth_round
from mdpsolve.solvers.optimum.optimum import Optimum, optimum, policy_values
from mdpsolve.solvers.textbook.evaluation import induced_chain
from mdpsolve.solvers.textbook.policy_iteration import improve
from mdpsolve.solvers.textbook.sweeps import nth_sweep, q_of_sweep, utilities_seen


@dataclass(frozen=True, eq=False)
class Exercise:
    model: Model
    k: int | None  # None for the solution
    policy: Policy | None = None  # None for the best actions
    order: Ints | None = None  # for sweeps in place
    # U_{k-1} as someone else has it, in place of the true one.
    given_before: Numbers | None = None
    # The round of policy iteration in which `policy` is evaluated, if this is one.
    round: int | None = None

    @classmethod
    def posed(
        cls, model: Model, k: int | None, policy: Policy | None, order: Ints | None
    ) -> "Exercise":
        require_observed(model)
        k = model.horizon if k is None else k
        limits.require(k or 0, limits.SWEEPS, "sweeps")
        if model.horizon and ((k or 0) > model.horizon or order is not None):
            raise InputError(
                f"with a horizon of {model.horizon}, there are only that many sweeps, "
                "all synchronous"
            )
        return cls(model, k, policy, None if k is None else order)

    @classmethod
    def of_round(
        cls, model: Model, start: Policy | None, number: int, first: int = 1
    ) -> "Exercise":
        """Round `number` of policy iteration, where round `first` evaluates `start`."""
        require_observed(model)
        if model.horizon:
            raise InputError(
                "policy iteration has no horizon, so this problem has no rounds",
                "use -k for its stages",
            )
        return cls(model, None, nth_round(model, start, number - first + 1).policy, round=number)

    @property
    def policy_now(self) -> Policy | None:
        """With a horizon, U_k is the stage with k steps left."""
        if self.policy and self.policy.later and self.k:
            return self.policy.at(max(len(self.policy.later) + 1 - self.k, 0))
        return self.policy

    @cached_property
    def _limit(self) -> Optimum:
        return policy_values(self.model, self.policy) if self.policy else optimum(self.model)

    @cached_property
    def _tables(self) -> tuple[Numbers, Numbers]:
        if self.k is None:
            return self._limit.values, self._limit.values
        model, policy = self.model, self.policy_now
        start, sweeps = model.first_values(), self.k
        if self.k > 0 and self.given_before is not None:
            start, sweeps = self.given_before, 1
        elif self.k > 1 and self.policy and self.policy.later:
            staged = model.changed(horizon=len(self.policy.later) + 1)
            stages = run_backward_induction(staged, self.policy).stages
            start, sweeps = stages[max(len(stages) - (self.k - 1), 0)].values, 1
        swept = induced_chain(model, policy) if policy else model
        # From infinite values a sweep meets inf - inf, which is shown as undefined.
        with np.errstate(invalid="ignore"):
            update = nth_sweep(swept, start, sweeps, self.order)
        return update.before, update.values

    @property
    def before(self) -> Numbers:
        return self._tables[0]

    @property
    def values(self) -> Numbers:
        return self._tables[1]

    @property
    def error_bound(self) -> float:
        """Of the solution. A table of the sweeps is off by rounding alone."""
        return self._limit.error_bound if self.k is None else 0

    @property
    def optimal_choice(self) -> Ints:
        """For the solution: actions that not only tie for the best, but earn it together."""
        return self._limit.choice

    def seen(self, states: Ints, successors: Ints) -> Numbers:
        """The value of each successor that enters the sum of its state."""
        return utilities_seen(self.before, self.values, self.order, states, successors)

    @cached_property
    def q(self) -> Numbers:
        return q_of_sweep(self.model, self.before, self.values, self.order)

    @cached_property
    def tied(self) -> Bools:
        if self.k is None and self.policy is None:
            return self._limit.ties()
        return best_pairs(self.model, self.q, self.before)

    @cached_property
    def improved(self) -> Policy:
        """The policy that policy iteration would go on with."""
        assert self.policy
        return improve(self.model, self.policy, self.q, self.values)

    @property
    def comparison(self) -> "Exercise":
        """One step of look-ahead from `before`, over all actions and not just the policy's."""
        return Exercise(self.model, 1, given_before=self.before)
