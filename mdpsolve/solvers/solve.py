"""The answer by whichever sound method suits the model."""

from dataclasses import replace

import numpy as np

from mdpsolve.errors import InputError, keyword
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.results import Result, Solution
from mdpsolve.solvers.answer import as_solution, require_observed
from mdpsolve.solvers.iterations.horizon import run_backward_induction
from mdpsolve.solvers.optimum.optimum import optimum, policy_values


def solve(model: Model, accuracy: float | None = None, average: bool = False) -> Result:
    """The optimum of a model that is taken as it stands. `api.solve` explains the keywords."""
    require_observed(model)
    if accuracy is not None and not accuracy > 0:
        raise InputError(f"{keyword('accuracy')} must be above 0")
    if average:
        from mdpsolve.solvers.iterations.average import best_average

        require_no_horizon(model)
        return best_average(model, accuracy)
    if not model.horizon:
        return as_solution(model, optimum(model, accuracy))
    return run_backward_induction(model, accuracy=accuracy)


def solve_policy(model: Model, policy: Policy) -> Solution:
    """A policy's values, where there is no horizon."""
    solution = as_solution(model, policy_values(model, policy), policy)
    return replace(solution, method="policy evaluation by the linear system", iterations=None)


def optimal_policy(model: Model, average: bool = False) -> Policy:
    if model.pair_count == np.count_nonzero(~model.terminal):
        return Policy.choosing(model.first_choice(), "optimal")
    result = solve(model, average=average)
    choices = [stage.choice for stage in result.stages] or [result.choice]
    stages = [Policy.choosing(choice, "optimal") for choice in choices if choice is not None]
    return Policy.staged(stages, "optimal")


def require_no_horizon(model: Model) -> None:
    if model.horizon:
        raise InputError("a problem with a horizon has no long-run average")
