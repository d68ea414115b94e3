"""The 1% rule: refuse to report a figure that depends on how rescaled rows were repaired."""

from dataclasses import replace
from typing import TypeVar

from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy

AnyModel = TypeVar("AnyModel", bound=Model)


def checked(model: AnyModel, policy: Policy | None = None, average: bool = False) -> AnyModel:
    """The model, with the policy's notes, once rescaling is known not to matter to the values.

    They are the policy's or else the optimal ones: utilities or, with `average`, gains and biases.
    """
    if has_rescaled_rows(model, policy):
        from mdpsolve.analysis.repairs.questions import judge_values

        judge_values(model, policy, average)
    return with_notes_of(policy, model)


def has_rescaled_rows(model: Model, policy: Policy | None) -> bool:
    return bool(model.rescaled or (policy and any(stage.rescaled for stage in policy.stages)))


def with_notes_of(policy: Policy | None, model: AnyModel) -> AnyModel:
    if policy is None or set(policy.notes) <= set(model.notes):
        return model
    return replace(model, notes=(*model.notes, *policy.notes))
