"""Whatever a caller may give as a policy, turned into a `Policy`."""

import os
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from mdpsolve.analysis.repairs import checked
from mdpsolve.arrays import Ints
from mdpsolve.errors import InputError
from mdpsolve.model.model import Model
from mdpsolve.model.policy import OPTIMAL, Policy
from mdpsolve.results import Result, action_numbers
from mdpsolve.solvers.solve import optimal_policy

# What --policy takes, a mapping as in a file, an action number for each state, a function of the
# state, or a result's own.
PolicyLike: TypeAlias = (
    str
    | os.PathLike[str]
    | Mapping[Any, Any]
    | Ints
    | list[int]
    | Callable[..., Any]
    | Policy
    | Result
)


def as_policy(model: Model, policy: PolicyLike) -> Policy:
    """For work that rests on the policy's utilities, which the 1% rule therefore judges."""
    followed = read_policy(model, policy)
    checked(model, followed)
    if model.rescaled_start:
        from mdpsolve.analysis.repairs.questions import judge_values

        judge_values(model, followed, from_start=True)
    return followed


def read_policy(model: Model, policy: PolicyLike, average: bool = False) -> Policy:
    """With `average`, "optimal" is the best for the long run."""
    from mdpsolve.readers.student import policies

    if isinstance(policy, Result):
        return _policy_of(policy, model)
    if callable(policy):
        from mdpsolve.readers.student.policy_functions import from_function

        return from_function(policy, model)
    if not isinstance(policy, Policy):
        policy = policies.from_python(policy, model)
    if policy is OPTIMAL:
        return optimal_policy(checked(model, average=average), average)
    return policy


def _policy_of(result: Result, model: Model) -> Policy:
    """By action numbers, since the result may be of a model with other parameters."""
    if result.evaluated:
        return result.evaluated
    choices = [result.choice]
    if len(result.stages) == model.horizon:
        choices = [stage.choice for stage in result.stages]
    stages = []
    for choice in choices:
        if choice is None:
            raise InputError(
                f"this result is {model.notation}_0, which no actions gave, so it has no policy"
            )
        stages.append(read_policy(model, action_numbers(result.model, choice)))
    return Policy.staged(stages, stages[0].name)
