"""Backward induction: with n steps left the values are U_n, and the policy is what gave them."""

import numpy as np

from mdpsolve import limits, progress
from mdpsolve.arrays import EPSILON, Numbers, sum_by
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.results import Iterate, Result
from mdpsolve.solvers.bellman import Backup
from mdpsolve.solvers.chains.elimination import Budget
from mdpsolve.solvers.textbook.sweeps import Shown, largest_change, winners


def backward_induction(model: Model, policy: Policy | None, shown: Shown) -> Result:
    """The best values at every stage or, given a policy, what it earns."""
    horizon = model.horizon or 0
    limits.require(horizon * model.state_count, limits.KEPT_VALUES, "values over all the stages")
    backup, budget = Backup(model), Budget() if model.exact else None
    values, stages, rounding = model.first_values(), [], 0.0
    terms = 4 + int(np.diff(model.first_outcome).max(initial=0))
    q: Numbers = model.reward
    for left in range(1, horizon + 1):
        progress.report("backward induction", left, horizon)
        before, q = values, backup.look_ahead(values)
        if budget:
            budget.spend(2 * model.transition_count, values)
        else:
            size = model.reward_magnitude.max(initial=0) + np.abs(values).max()
            rounding = model.discount * rounding + terms * EPSILON * size
        if policy is None:
            values = model.sign * backup.best(model.sign * q) + 0
            stage = Iterate(
                left, values, largest_change(before, values), *winners(model, q, before)
            )
        else:
            now = policy.at(horizon - left)
            weighted = now.weights(model.exact) * q[now.pairs]
            values = sum_by(model.pair_state[now.pairs], weighted, model.state_count)
            stage = Iterate(left, values, largest_change(before, values), evaluated=now)
        stages.append(stage)
    choice, tied = stages[-1].choice, stages[-1].tied
    return Result(
        model,
        values,
        float(rounding),
        "backward induction",
        lambda: q,
        horizon,
        f"the horizon of {horizon}",
        choice=choice,
        ties=None if tied is None else lambda: tied,
        evaluated=policy,
        trace=[stage for stage in stages if shown.wants(stage.k)],
        deltas=[float(stage.delta or 0) for stage in stages],
        stages=stages[::-1],
    )
