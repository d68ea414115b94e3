"""Whatever a caller may give as a policy, turned into a `Policy`."""

import os
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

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


def as_policy(model: Model, policy: PolicyLike, average: bool = False) -> Policy:
    """With `average`, "optimal" is the best for the long run."""
    from mdpsolve.readers.student import policies

    if isinstance(policy, Result):
        return _policy_of(policy, model)
    if callable(policy):
        from mdpsolve.readers.student.policy_functions import from_function

        return from_function(policy, model)
    if not isinstance(policy, Policy):
        policy = policies.from_python(policy, model)
    return optimal_policy(model, average) if policy is OPTIMAL else policy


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
        stages.append(as_policy(model, action_numbers(result.model, choice)))
    return Policy.staged(stages, stages[0].name)
