"""The solvers as Python users and the command line call them. See docs/python.md."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from mdpsolve.arrays import Ints, simplest_fraction
from mdpsolve.errors import InputError
from mdpsolve.model.model import Model
from mdpsolve.model.policy import OPTIMAL, Policy
from mdpsolve.results import Result, Sweep
from mdpsolve.solvers.answer import require_observed
from mdpsolve.solvers.solve import optimal_policy, solve
from mdpsolve.solvers.textbook import value_iteration as vi
from mdpsolve.solvers.textbook.backward_induction import backward_induction
from mdpsolve.solvers.textbook.sweeps import Shown, StopRule

__all__ = ["evaluate", "policy_iteration", "solve", "sweep", "value_iteration"]

Number: TypeAlias = float | Fraction
# What --policy takes, a mapping as in a file, an action number for each state, or a result's own.
PolicyLike: TypeAlias = (
    str | os.PathLike[str] | Mapping[Any, Any] | Ints | list[int] | Policy | Result
)
Show: TypeAlias = int | Iterable[int] | str | Shown | None


def value_iteration(
    model: Model,
    *,
    tol: Number | None = None,
    epsilon: Number | None = None,
    iterations: int | None = None,
    in_place: bool = False,
    order: str | None = None,
    show: Show = None,
) -> Result:
    """The optimum and the textbook's count of sweeps or, with a stop option, that very iterate."""
    require_observed(model)
    rule, visits = StopRule(tol, epsilon, iterations), sweep_order(model, in_place, order)
    if model.horizon:
        return _to_horizon(model, None, rule, visits, _shown(show))
    return vi.value_iteration(model, rule, visits, _shown(show))


def policy_iteration(
    model: Model,
    policy: PolicyLike | None = None,
    *,
    eval_sweeps: int | None = None,
    show: Show = None,
) -> Result:
    """The optimum, from a first policy. With `eval_sweeps`, by modified policy iteration."""
    from mdpsolve.solvers.textbook import policy_iteration as pi

    require_observed(model)
    start = None if policy is None else as_policy(model, policy)
    if model.horizon:
        note = "With a horizon, one backward pass finds the best policy, so there are no rounds."
        return replace(backward_induction(model, None, Shown()), notes=[note])
    if eval_sweeps is None:
        return pi.policy_iteration(model, start, _shown(show))
    if eval_sweeps < 1:
        raise InputError("each evaluation needs at least one sweep")
    return pi.modified_policy_iteration(model, start, eval_sweeps, _shown(show))


def evaluate(
    model: Model,
    policy: PolicyLike = "uniform",
    *,
    tol: Number | None = None,
    iterations: int | None = None,
    in_place: bool = False,
    order: str | None = None,
    show: Show = None,
) -> Result:
    """A policy's values: by the linear system or, with any of the options, by sweeps."""
    from mdpsolve.solvers.textbook import evaluation

    require_observed(model)
    rule, visits, shown = (
        StopRule(tol, None, iterations),
        sweep_order(model, in_place, order),
        _shown(show),
    )
    if model.horizon:
        return _to_horizon(model, as_policy(model, policy), rule, visits, shown)
    by_sweeps = rule.given or visits is not None or show is not None
    return evaluation.evaluate(
        model, as_policy(model, policy), rule if by_sweeps else None, visits, shown
    )


def sweep(
    model: Model,
    low: Number | None = None,
    high: Number | None = None,
    *,
    parameter: str | None = None,
    at: Iterable[Number] | None = None,
    step: Number | None = None,
) -> Sweep:
    """A parameter's intervals of one policy or, with `at` or `step`, solutions at points."""
    from mdpsolve.analysis.sensitivity.parameter_sweep import Parameter, steps

    swept = Parameter(model, parameter)
    start, stop = (None if end is None else _fraction(end) for end in (low, high))
    if at is not None:
        if step is not None or start is not None or stop is not None:
            raise InputError("--at names the points itself, so it takes no --from, --to or --step")
        return swept.at_points([_fraction(each) for each in at])
    if step is not None:
        return swept.at_points(steps(start, stop, _fraction(step)))
    return swept.over(start, stop)


def as_policy(model: Model, policy: PolicyLike) -> Policy:
    from mdpsolve.readers.student import policies

    if isinstance(policy, Result):
        policy = policy.evaluated or np.asarray(policy.policy)
    if not isinstance(policy, Policy):
        policy = policies.from_python(policy, model)
    return optimal_policy(model) if policy is OPTIMAL else policy


def sweep_order(model: Model, in_place: bool, order: str | None) -> Ints | None:
    if order is None:
        return np.arange(model.state_count) if in_place else None
    from mdpsolve.readers.student.order import read_order

    return read_order(order, model)


def _to_horizon(
    model: Model, policy: Policy | None, rule: StopRule, order: Ints | None, shown: Shown
) -> Result:
    assert model.horizon
    if order is not None or (rule.given and not 0 < (rule.iterations or 0) <= model.horizon):
        raise InputError(
            f"with a horizon of {model.horizon}, there are exactly that many synchronous sweeps",
            f"the only stop option that applies is -k, from 1 to {model.horizon}",
        )
    left = rule.iterations or model.horizon
    if policy and policy.later:
        policy = Policy.staged(
            [policy.at(step) for step in range(model.horizon - left, model.horizon)], policy.name
        )
    return backward_induction(model.changed(horizon=left), policy, shown)


def _shown(show: Show) -> Shown:
    if isinstance(show, Shown):
        return show
    if isinstance(show, str | int):
        return Shown.parse(str(show))
    return Shown(tuple(range(k, k + 1) for k in show or ()))


def _fraction(value: Number) -> Fraction:
    if not -np.inf < value < np.inf:
        raise InputError(f"{value} is not a finite number")
    return value if isinstance(value, Fraction) else simplest_fraction(float(value))
