"""Refuse to report a figure that depends on how the reader repaired the problem.

A reader repairs two things: it rescales rows whose sum misses 1 by a little, which the 1% rule
judges, and it cuts an endless tail that cannot be followed to its end.
"""

from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy

if TYPE_CHECKING:
    from mdpsolve.analysis.markov_chain.results import Analysis

AnyModel = TypeVar("AnyModel", bound=Model)


def checked(model: AnyModel, policy: Policy | None = None, average: bool = False) -> AnyModel:
    """The model, with the policy's notes, once its repairs are known not to matter to the values.

    They are the policy's or else the optimal ones: utilities or, with `average`, gains and biases.
    """
    if not average:
        model.require_gamma()
    if average or model.undiscounted:
        model.require_whole_tails()
    if _has_rescaled_rows(model, policy):
        from mdpsolve.analysis.repairs.questions import judge_values

        judge_values(model, policy, average)
    if model.cut_tail:
        from mdpsolve.analysis.repairs import tails

        tails.judge_values(model, policy, average)
    return with_notes_of(policy, model)


def checked_analysis(found: "Analysis") -> "Analysis":
    model = found.model
    model.require_whole_tails()
    if model.rescaled_start or _has_rescaled_rows(model, found.policy):
        from mdpsolve.analysis.repairs.questions import judge_analysis

        judge_analysis(found)
    if model.cut_tail:
        from mdpsolve.analysis.repairs import tails

        tails.judge_analysis(found)
    return found


def _has_rescaled_rows(model: Model, policy: Policy | None) -> bool:
    return bool(model.rescaled or (policy and any(stage.rescaled for stage in policy.stages)))


def with_notes_of(policy: Policy | None, model: AnyModel) -> AnyModel:
    if policy is None or set(policy.notes) <= set(model.notes):
        return model
    return replace(model, notes=(*model.notes, *policy.notes))
