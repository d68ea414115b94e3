"""Analyse some policies at every combination of some parameters' values."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

from mdpsolve import limits
from mdpsolve.analysis.markov_chain.known_chains import KnownChains
from mdpsolve.analysis.markov_chain.results import Analysis
from mdpsolve.analysis.policies import PolicyLike, read_policy
from mdpsolve.analysis.sensitivity.outline import Outline, share_names
from mdpsolve.analysis.sensitivity.parameter import have_same_pairs
from mdpsolve.analysis.sensitivity.points import ask_at_each, ready_for_points
from mdpsolve.analysis.sensitivity.study.analyses import AnalysisOptions
from mdpsolve.analysis.sensitivity.study.results import Study, StudyPoint
from mdpsolve.analysis.sensitivity.values import Values, read_values
from mdpsolve.analysis.sensitivity.variants import Variants
from mdpsolve.errors import InputError, Place, blame, keyword, quote
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.results import Result

Analyses = dict[str, Analysis]


def run_study(
    model: Model,
    policies: Mapping[str, PolicyLike],
    vary: Mapping[str, str | Iterable[Any]],
    options: AnalysisOptions,
) -> Study:
    if not vary:
        point = StudyPoint({}, options.compared(model, policies))
        return Study(model=model, varied={}, points=[point])
    values = {name: _values(Variants(model), name, given) for name, given in vary.items()}
    if "start" in values and options.start is not None:
        raise InputError(f"the start is varied, so it takes no {keyword('start')}")
    count = math.prod(map(len, values.values()))
    limits.require(count, limits.SWEEP_POINTS, "points", "give fewer values, or a larger step")
    variants = Variants(ready_for_points(model, count * len(policies)))
    policies = {name: _read_if_piped(model, each) for name, each in policies.items()}
    left, held = count, 0

    def within_the_limit(analyses: Analyses) -> Analyses:
        """Refuse early if the points to come, at this one's size, would hold too much."""
        nonlocal left, held
        first = next(iter(analyses.values())).model
        rows = (first.horizon or 1) + (options.steps or 0)
        size = len(analyses) * first.state_count * rows
        limits.require(held + left * size, limits.KEPT_VALUES, "values over all the points")
        left, held = left - 1, held + size
        for each in analyses.values():
            share_names(each.model, model)
        return analyses

    # With gamma changing fastest, neighbouring points share a compiled model.
    names = sorted(values, key=variants.is_discount)
    combinations: Iterable[Any] = product(*(values[name] for name in names))
    settings = [dict(zip(names, each, strict=True)) for each in combinations]
    question = partial(_analyses, options._replace(chains=KnownChains()), policies, variants.model)
    answers = ask_at_each(question, variants, settings, within_the_limit)
    found = {tuple(map(at.get, values)): each for at, each in zip(settings, answers, strict=True)}
    varied = {name: _as_results(model, each) for name, each in values.items()}
    points = [
        StudyPoint(dict(zip(varied, shown, strict=True)), found[at])
        for at, shown in zip(product(*values.values()), product(*varied.values()), strict=True)
    ]
    return Study(model=model, varied=varied, points=points)


def _values(variants: Variants, name: str, given: str | Iterable[Any]) -> Values:
    with blame(Place(f"{keyword('vary')} {name}")):
        variants.require_name(name)
        if variants.problem is not None and name in variants.problem.context.tables:
            variants.problem.is_reward(name)  # refuses a list, and says how to vary an entry
        return read_values(name, given)


def _as_results(model: Model, values: Sequence[Any]) -> list[Any]:
    """Floats in a model of floats, but counts stay whole numbers."""
    if model.exact or isinstance(values[0], str):
        return list(values)
    are_counts = all(each.denominator == 1 and abs(each) < 2**53 for each in values)
    return list(map(int if are_counts else float, values))


def _read_if_piped(model: Model, policy: PolicyLike) -> PolicyLike:
    """A policy is read again at each point, but a pipe can be read only once."""
    if not isinstance(policy, str | os.PathLike):
        return policy
    is_pipe = os.path.exists(policy) and not (os.path.isfile(policy) or os.path.isdir(policy))
    if not (is_pipe or (policy == "-" and model.actions.find("-") is None)):
        return policy
    read = read_policy(model, policy)
    note = "The policy from a pipe is read once, so its actions are the same at every point."
    return replace(read, notes=(*read.notes, note))


def _analyses(
    options: AnalysisOptions, policies: Mapping[str, PolicyLike], base: Model, model: Model
) -> Analyses:
    for name, policy in policies.items():
        if isinstance(policy, Policy | Result):  # these go by position, and not by name
            own = policy.model if isinstance(policy, Result) else base
            if not have_same_pairs(own, model) or list(own.actions) != list(model.actions):
                raise InputError(
                    f"the states or actions are not those of the policy {quote(name)}",
                    "give the policy as a formula, or name it in the problem",
                )
    analyses = options.compared(model, policies)
    return {name: replace(each, model=Outline(each.model)) for name, each in analyses.items()}
