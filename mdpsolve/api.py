"""The solvers as Python users and the command line call them. See docs/python.md."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING, Any, TypeAlias, overload

import numpy as np

from mdpsolve import limits
from mdpsolve.analysis.repairs import checked, with_notes_of
from mdpsolve.arrays import Ints, simplest_fraction
from mdpsolve.errors import InputError, keyword, quote
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.model.process import Engine
from mdpsolve.results import Result
from mdpsolve.solvers.answer import require_observed
from mdpsolve.solvers.engine.choice import with_engine
from mdpsolve.solvers.iterations.stopping import Shown, StopRule, require_count
from mdpsolve.solvers.iterations.sweeping import run_evaluation, run_value_iteration

if TYPE_CHECKING:
    from pandas import DataFrame

    from mdpsolve.analysis.markov_chain.results import Analysis
    from mdpsolve.analysis.policies import PolicyLike
    from mdpsolve.analysis.sensitivity.results import Sweep
    from mdpsolve.analysis.sensitivity.study.analyses import Start
    from mdpsolve.analysis.sensitivity.study.results import Study
    from mdpsolve.readers.files import Terminals

Number: TypeAlias = float | Fraction
Show: TypeAlias = int | Iterable[int] | str | None
Policies: TypeAlias = "Sequence[PolicyLike] | Mapping[str, PolicyLike]"
Vary: TypeAlias = Mapping[str, str | Iterable[Any]]


def load(
    path: "str | os.PathLike[str] | Mapping[Any, Any] | DataFrame",
    /,
    *,
    terminals: "Terminals" = (),
    fully_observed: bool = False,
    **parameters: Any,
) -> Model:
    """Read a problem file, a dict shaped like one, Gymnasium's P[s][a], or a frame of transitions.

    `parameters` are what `--set` takes.
    """
    from mdpsolve.readers.files import open_problem

    return open_problem(path, terminals, fully_observed).compile(parameters, exact=False)


def solve(
    model: Model, accuracy: float | None = None, average: bool = False, *, engine: Engine = "auto"
) -> Result:
    """The optimal values and policy, by the fastest sound method.

    `accuracy` is an absolute error; by default it is 1e-6, relative to the larger of a value and
    the reward scale. With `average`, the values are the long-run reward per step. By default the
    `engine` is the one that should finish this one solve first, the time to load numba included.
    """
    from mdpsolve.solvers import solve as sound

    model = _ready(model, engine)
    return sound.solve(checked(model, average=average), accuracy, average)


def value_iteration(
    model: Model,
    *,
    tol: Number | None = None,
    epsilon: Number | None = None,
    iterations: int | None = None,
    in_place: bool = False,
    order: str | None = None,
    show: Show = None,
    engine: Engine = "auto",
) -> Result:
    """The optimum and the textbook's count of sweeps or, with a stop option, that very iterate."""
    model = _ready(model, engine)
    rule, visits = StopRule(tol, epsilon, iterations), sweep_order(model, in_place, order)
    model = _checked_sweeps(model, None, rule, visits)
    if model.horizon:
        return _to_horizon(model, None, rule, visits, _shown(show))
    return run_value_iteration(model, rule, visits, _shown(show))


def greedy(model: Model, values: Any) -> Result:
    """The greedy `policy` and the `q` of given values: one sweep of value iteration."""
    from mdpsolve.readers.student.given_tables import with_values

    return value_iteration(with_values(_ready(model, "auto"), values), iterations=1)


def policy_iteration(
    model: Model,
    policy: "PolicyLike | None" = None,
    *,
    eval_sweeps: int | None = None,
    show: Show = None,
    average: bool = False,
    engine: Engine = "auto",
) -> Result:
    """The optimum, from a first policy. With `eval_sweeps`, by modified policy iteration."""
    from mdpsolve.analysis.policies import read_policy
    from mdpsolve.solvers.iterations.horizon import run_backward_induction
    from mdpsolve.solvers.iterations.rounds import (
        run_modified_policy_iteration,
        run_policy_iteration,
    )

    model = _ready(model, engine)
    start = None if policy is None else read_policy(model, policy, average)
    model = checked(model, average=average)
    if start and not model.horizon:
        model = checked(model, start, average)
    if average:
        from mdpsolve.solvers.iterations.average import run_average_policy_iteration

        _require_long_run(model, eval_sweeps=eval_sweeps)
        return run_average_policy_iteration(model, start, _shown(show))
    if model.horizon:
        note = "With a horizon there are no rounds: working back from the last step is enough."
        return replace(run_backward_induction(model, None, _shown(show)), remarks=[note])
    if eval_sweeps is None:
        return run_policy_iteration(model, start, _shown(show))
    require_count(eval_sweeps, "eval_sweeps", least=1)
    return run_modified_policy_iteration(model, start, eval_sweeps, _shown(show))


def evaluate(
    model: Model,
    policy: "PolicyLike" = "uniform",
    *,
    tol: Number | None = None,
    iterations: int | None = None,
    in_place: bool = False,
    order: str | None = None,
    show: Show = None,
    average: bool = False,
    engine: Engine = "auto",
) -> Result:
    """A policy's values: by the linear system or, with an option for them, by sweeps.

    With `average`, the values are its long-run reward per step.
    """
    from mdpsolve.analysis.policies import read_policy
    from mdpsolve.solvers import solve as sound

    model = _ready(model, engine)
    rule, visits = StopRule(tol, None, iterations), sweep_order(model, in_place, order)
    followed = read_policy(model, policy, average)
    if average:
        from mdpsolve.solvers.iterations.average import policy_average

        for_sweeps = {"tol": tol, "iterations": iterations, "order": order, "show": show}
        _require_long_run(model, **for_sweeps, in_place=in_place or None)
        return policy_average(checked(model, followed, average), followed)
    model = _checked_sweeps(model, followed, rule, visits)
    if model.horizon:
        return _to_horizon(model, followed, rule, visits, _shown(show))
    if rule.given or visits is not None or show is not None:
        return run_evaluation(model, followed, rule, visits, _shown(show))
    return sound.solve_policy(model, followed)


@overload
def analyse(
    model: Model,
    policy: "PolicyLike" = ...,
    *,
    start: "Start" = ...,
    steps: int | None = ...,
    average: bool = ...,
    engine: Engine = ...,
) -> "Analysis": ...


@overload
def analyse(
    model: Model,
    policy: "PolicyLike" = ...,
    *,
    policies: "Policies" = ...,
    vary: Vary = ...,
    start: "Start" = ...,
    steps: int | None = ...,
    average: bool = ...,
    engine: Engine = ...,
) -> "Study": ...


def analyse(
    model: Model,
    policy: "PolicyLike | None" = None,
    *,
    policies: "Policies | None" = None,
    vary: Vary | None = None,
    start: "Start" = None,
    steps: int | None = None,
    average: bool = False,
    engine: Engine = "auto",
) -> "Analysis | Study":
    """What happens under a policy: where it ends, how long it takes, and its long run.

    It begins at `start`, the model's own, or else evenly. `steps` adds the chances after each step.
    With `average`, "optimal" is the best policy for the long run. The start "each" is an even one,
    and adds `by_state`. With several `policies`, or with values for some parameters to `vary`, the
    result is a `Study`.
    """
    from mdpsolve.analysis.sensitivity.study.analyses import AnalysisOptions, named

    model, options = _ready(model, engine), AnalysisOptions(start, steps, average)
    if steps is not None:
        require_count(steps, "steps", least=0, unit="steps")
    if policy is not None and policies is not None:
        raise InputError(f"give {keyword('policy')} or {keyword('policies')}, but not both")
    policy = "optimal" if policy is None else policy
    if policies is None and vary is None:
        return options.analysis(model, policy)
    from mdpsolve.analysis.sensitivity.study.run import run_study

    return run_study(model, named([policy] if policies is None else policies), vary or {}, options)


def policy_rule(result: Result) -> list[str] | None:
    """The lines of a short rule that gives the result's very action in every state, if any."""
    from mdpsolve.analysis.policy_rule.finding import rule_of

    rule = None if result.choice is None else rule_of(result.model, result.choice)
    return None if rule is None else [str(clause) for clause in rule]


def sweep(
    model: Model,
    low: Number | None = None,
    high: Number | None = None,
    *,
    parameter: str | None = None,
    at: str | Iterable[Number] | None = None,
    step: Number | None = None,
    average: bool = False,
    engine: Engine = "auto",
) -> "Sweep":
    """A parameter's intervals of one policy or, with `at` or `step`, solutions at points."""
    from mdpsolve.analysis.sensitivity.parameter_sweep import run_sweep

    if not average and parameter != "gamma":
        model.require_gamma()
    return run_sweep(
        with_engine(model, engine),
        None if low is None else _fraction(low),
        None if high is None else _fraction(high),
        parameter=parameter,
        at=at,
        step=None if step is None else _fraction(step),
        average=average,
    )


def _ready(model: Model, engine: Engine) -> Model:
    require_observed(model)
    return with_engine(model, engine)


def _require_long_run(model: Model, **for_sweeps: object) -> None:
    from mdpsolve.solvers import solve as sound

    sound.require_no_horizon(model)
    for name, given in for_sweeps.items():
        if given is not None:
            raise InputError(
                f"{keyword('average')} solves linear systems, so it takes no {keyword(name)}",
                "leave out one of the two",
            )


def _checked_sweeps(
    model: Model, policy: Policy | None, rule: StopRule, order: Ints | None
) -> Model:
    """After k synchronous sweeps, the utilities are those of a horizon of k."""
    k = rule.iterations or 0
    is_staged = policy is not None and bool(policy.later)
    if 0 < k * model.state_count <= limits.KEPT_VALUES and order is None and not is_staged:
        checked(model.changed(horizon=k), policy)
        return with_notes_of(policy, model)
    return checked(model, policy)


def sweep_order(model: Model, in_place: bool, order: str | None) -> Ints | None:
    if order is None:
        return np.arange(model.state_count) if in_place else None
    from mdpsolve.readers.student.order import read_order

    return read_order(order, model)


def _to_horizon(
    model: Model, policy: Policy | None, rule: StopRule, order: Ints | None, shown: Shown
) -> Result:
    from mdpsolve.solvers.iterations.horizon import run_backward_induction

    assert model.horizon
    if order is not None or (rule.given and not 0 < (rule.iterations or 0) <= model.horizon):
        raise InputError(
            f"with a horizon of {model.horizon}, there are exactly that many synchronous sweeps",
            f"the only way to stop early is {keyword('iterations')}, from 1 to {model.horizon}",
        )
    left = rule.iterations or model.horizon
    if policy and policy.later:
        policy = Policy.staged(
            [policy.at(step) for step in range(model.horizon - left, model.horizon)], policy.name
        )
    return run_backward_induction(model.changed(horizon=left), policy, shown)


def _shown(show: Show) -> Shown:
    if show is None:
        return Shown()
    if isinstance(show, str):
        return _read_shown(show)
    numbers = list(show) if isinstance(show, Iterable) else [show]
    for k in numbers:
        require_count(k, "show", least=0)
    return Shown(tuple(range(k, k + 1) for k in numbers))


def _read_shown(text: str) -> Shown:
    """From `1,2,5-7`, `all` or `none`."""
    word = text.strip().lower()
    if word in ("all", "none"):
        return Shown(everything=word == "all")
    ranges = []
    for part in re.split(r"[,; ]+", word):
        ends = re.fullmatch(r"([0-9]{1,9})(?:(?:-|\.\.)([0-9]{1,9}))?", part)
        if not ends or int(ends[1]) > int(ends[2] or ends[1]):
            raise InputError(
                f"{keyword('show')} cannot take {quote(text)}", "write 1,2,5-7 or all or none"
            )
        first, last = int(ends[1]), int(ends[2] or ends[1])
        require_count(last, "show", least=0)
        ranges.append(range(first, last + 1))
    return Shown(tuple(ranges))


def _fraction(value: Number) -> Fraction:
    if not -np.inf < value < np.inf:
        raise InputError(f"{value} is not a finite number")
    return value if isinstance(value, Fraction) else simplest_fraction(float(value))
