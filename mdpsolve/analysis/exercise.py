"""One table that a student might compute: U_k or the solution, for the optimum or for a policy."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from mdpsolve import limits
from mdpsolve.arrays import Bools, Ints, Numbers
from mdpsolve.errors import InputError
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.model.process import Process
from mdpsolve.solvers.answer import require_observed
from mdpsolve.solvers.optimum.optimum import Optimum, optimum, policy_values
from mdpsolve.solvers.textbook.backward_induction import backward_induction
from mdpsolve.solvers.textbook.sweeps import Shown, Sweeper, q_from, utilities_seen, winners


@dataclass(frozen=True, eq=False)
class Exercise:
    model: Model
    k: int | None
    policy: Policy | None = None
    order: Ints | None = None
    # U_{k-1} as someone else has it, in place of the true one.
    given_before: Numbers | None = None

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

    @property
    def policy_now(self) -> Policy | None:
        """With a horizon, U_k is the stage with k steps left."""
        if self.policy and self.policy.later and self.k:
            return self.policy.at(max(len(self.policy.later) + 1 - self.k, 0))
        return self.policy

    @cached_property
    def _swept(self) -> Process:
        policy = self.policy_now
        return self.model.under(policy) if policy else self.model

    @cached_property
    def _limit(self) -> Optimum:
        policy = self.policy_now
        return policy_values(self.model, policy) if policy else optimum(self.model)

    @cached_property
    def _tables(self) -> tuple[Numbers, Numbers]:
        if self.k is None:
            return self._limit.values, self._limit.values
        sweeper, before = Sweeper(self._swept, self.order), self.given_before
        if self.k == 0:
            return self.model.first_values(), self.model.first_values()
        if before is None and self.policy and self.policy.later and self.k > 1:
            stages = backward_induction(
                self.model.changed(horizon=len(self.policy.later) + 1), self.policy, Shown()
            ).stages
            before = stages[-min(self.k - 1, len(stages))].values
        elif before is None:
            before = next(islice(sweeper.iterates(self.model.first_values()), self.k - 1, None))
        return before, sweeper.advance(before)

    @property
    def before(self) -> Numbers:
        return self._tables[0]

    @property
    def values(self) -> Numbers:
        return self._tables[1]

    @cached_property
    def seen(self) -> Numbers:
        """For each outcome, the value of its successor that enters the sum."""
        return utilities_seen(self.model, self.before, self.values, self.order)

    @cached_property
    def q(self) -> Numbers:
        return q_from(self.model, self.seen)

    @cached_property
    def tied(self) -> Bools:
        if self.k is None and self.policy is None:
            return self._limit.ties()
        return winners(self.model, self.q, self.before)[1]
