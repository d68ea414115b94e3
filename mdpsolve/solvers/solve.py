"""The answer by whichever sound method suits the model."""

from mdpsolve.errors import InputError
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.results import Result
from mdpsolve.solvers.answer import best, require_observed
from mdpsolve.solvers.textbook.backward_induction import backward_induction
from mdpsolve.solvers.textbook.sweeps import Shown


def solve(model: Model, accuracy: float | None = None, average: bool = False) -> Result:
    """The optimal values and policy.

    `accuracy` is an absolute error; by default it is 1e-6, relative to the larger of a value and
    the reward scale. With `average`, the values are the long-run reward per step.
    """
    require_observed(model)
    if accuracy is not None and not accuracy > 0:
        raise InputError("the accuracy must be above 0")
    if average:
        if model.horizon:
            raise InputError("a problem with a horizon has no long-run average")
        from mdpsolve.solvers.optimum.average import average_reward

        return average_reward(model, accuracy)
    if model.horizon:
        return backward_induction(model, None, Shown())
    return best(model, accuracy)


def optimal_policy(model: Model) -> Policy:
    result = solve(model)
    choices = [stage.choice for stage in result.stages] or [result.choice]
    stages = [Policy.choosing(choice, "optimal") for choice in choices if choice is not None]
    return Policy.staged(stages, "optimal")
