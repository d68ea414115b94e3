"""`learn`, as Python users and the command line call it. See docs/learning.md."""

import os
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from numbers import Real
from typing import Any, TypeAlias, cast

import numpy as np

from mdpsolve import limits
from mdpsolve.analysis.learning.given import Given, Source, by_their_own_names, in_problem
from mdpsolve.analysis.learning.learner import Method, Settings
from mdpsolve.analysis.learning.replay import replay
from mdpsolve.analysis.learning.result import Learnt
from mdpsolve.analysis.policies import PolicyLike, as_policy
from mdpsolve.analysis.repairs import checked
from mdpsolve.errors import InputError, Place, blame, keyword, quote
from mdpsolve.model.model import Model
from mdpsolve.model.validation import checked_gamma
from mdpsolve.readers.expressions.context import number
from mdpsolve.readers.sheets import open_sheet
from mdpsolve.readers.sheets.cells import is_amount, number_in
from mdpsolve.readers.student.episodes.layouts import read_layout

DEFAULT_EPSILON = 0.1

# A file, a frame, or episodes: each a line of text, a list such as ["A", "go", 10, "B"], or a list
# of steps such as ("A", "go", 10, "B").
Episodes: TypeAlias = str | os.PathLike[str] | Iterable[Any]
Amount: TypeAlias = float | Fraction | str


def learn(
    model: Model | None = None,
    *,
    method: str,
    episodes: int | Episodes,
    layout: str | None = None,
    gamma: Amount | None = None,
    alpha: Amount | None = None,
    batch: bool = False,
    every_visit: bool = False,
    exact: bool = False,
    epsilon: Amount | None = None,
    policy: PolicyLike | None = None,
    start: str | int | None = None,
    seed: int | None = None,
    max_steps: int | None = None,
    curve: bool = False,
) -> Learnt:
    """Learn by `method`, which is model, mc, td, sarsa or q-learning.

    `episodes` are given ones, or the number to simulate in `model`. `layout` names the fields of
    given ones, as in "s,a,r". The keywords from `epsilon` on are for simulating, and `curve`
    records the error along the way.
    """
    switches = {"batch": batch, "every_visit": every_visit, "exact": exact, "curve": curve}
    for name, switch in switches.items():
        if isinstance(switch, str):  # "no" would count as true
            raise InputError(f"{keyword(name)} takes True or False, not {quote(switch)}")
    settings, notes = settings_of(method, alpha, batch, every_visit)
    if not isinstance(episodes, Real):
        for_simulating = {"epsilon": epsilon, "policy": policy, "start": start, "seed": seed}
        notes += unused_notes(for_simulating | {"max_steps": max_steps, "curve": curve or None})
        given = read_given(cast(Episodes, episodes), settings, model, gamma, exact, layout)
        return with_notes(replay(given, settings), notes)

    from mdpsolve.analysis.learning.experiment import Plan, run_experiment

    if model is None:
        raise InputError("episodes can be simulated only in a problem", "give one, or the episodes")
    model = _prepared(model, gamma, exact)
    if start is not None:
        chances = model.zeros()
        chances[model.find_state(start)] = model.number(1)
        model = model.changed(start=chances)
    if layout is not None:
        notes.append("The layout has no effect: the episodes are simulated.")
    if settings.method.learns_q:
        if policy is not None or batch:
            raise InputError(
                f"in a simulation {settings.title.removesuffix(' in a batch')} chooses each action "
                f"by its Q so far, so it takes no {keyword('batch' if batch else 'policy')}"
            )
        chance = DEFAULT_EPSILON if epsilon is None else float(_amount(epsilon, "epsilon"))
        if not 0 <= chance <= 1:
            raise InputError(f"{keyword('epsilon')} is a probability, so it is from 0 to 1")
        followed, exploration = None, chance
    else:
        if epsilon is not None:
            notes.append(f"Epsilon has no effect: {settings.title} follows a given policy.")
        followed, exploration = as_policy(model, "uniform" if policy is None else policy), None
        notes += followed.notes
    seed = None if seed is None else _count(seed, "seed", least=0)
    max_steps = None if max_steps is None else _count(max_steps, "max_steps", least=1)
    plan = Plan(
        _count(episodes, "episodes", least=1), followed, exploration, seed, max_steps, curve
    )
    return with_notes(run_experiment(model, settings, plan), notes)


def settings_of(
    name: str, alpha: Amount | None, batch: bool, every_visit: bool
) -> tuple[Settings, list[str]]:
    """Also a note for each that has no effect."""
    try:
        method = Method(str(name).lower().replace("_", "-"))
    except ValueError:
        raise InputError(
            f"there is no method {quote(str(name))}", f"choose from {', '.join(Method)}"
        ) from None
    notes = []
    if every_visit and method is not Method.MONTE_CARLO:
        notes.append(
            "Counting every visit is a choice only in Monte Carlo, and has no effect here."
        )
        every_visit = False
    if batch and method is Method.MODEL:
        notes.append("Batch has no effect: a model is always estimated from all the episodes.")
        batch = False
    step = None if alpha is None else _amount(alpha, "alpha")
    if step is not None and not 0 < step <= 1:
        raise InputError(f"{keyword('alpha')} must be above 0 and at most 1, not {float(step):g}")
    if batch or method is Method.MODEL:
        if alpha is not None:
            notes.append("Alpha has no effect: this result does not depend on a step size.")
        return Settings(method, None, batch, every_visit), notes
    if alpha is None and method is not Method.MONTE_CARLO:
        raise InputError(
            f"{Settings(method).title} needs a step size",
            f"give {keyword('alpha')}, such as 0.5, or {keyword('batch')} for the fixed point",
        )
    return Settings(method, step, batch, every_visit), notes


def unused_notes(for_simulating: dict[str, object]) -> list[str]:
    names = [name.replace("_", " ") for name, value in for_simulating.items() if value is not None]
    if not names:
        return []
    return [f"The episodes are given, so these have no effect: {', '.join(names)}."]


def with_notes(learnt: Learnt, notes: list[str]) -> Learnt:
    return replace(learnt, notes=[*learnt.notes, *notes])


def read_given(
    episodes: Episodes,
    settings: Settings,
    model: Model | None,
    gamma: Amount | None,
    exact: bool,
    layout: str | None,
) -> Given:
    fields = None if layout is None else read_layout(layout)
    if model is None and gamma is None:
        raise InputError(
            "episodes do not say what the discount is", f"give {keyword('gamma')}, or the problem"
        )
    source: Source = episodes
    if isinstance(episodes, str | os.PathLike):
        source = open_sheet(os.fspath(episodes), limits.EPISODE_BYTES)
    if model is not None:
        return in_problem(source, _prepared(model, gamma, exact), fields)
    discount = checked_gamma(_amount(gamma, "gamma"))
    return by_their_own_names(source, discount, exact, fields, settings.method.learns_q)


def _prepared(model: Model, gamma: Amount | None, exact: bool) -> Model:
    if not isinstance(model, Model):
        advice = f"read a file with mdpsolve.load(), and give episodes as {keyword('episodes')}"
        raise InputError(f"the problem must be a Model, not a {type(model).__name__}", advice)
    model = checked(model)
    if exact:
        model = model.as_fractions()
    return model if gamma is None else model.changed(gamma=checked_gamma(_amount(gamma, "gamma")))


def _amount(given: object, name: str) -> Fraction:
    """From any kind of number, or from text as the option takes it, such as "1/2" or "0,5"."""
    if isinstance(given, np.ndarray) and given.ndim == 0:
        given = given.item()
    with blame(Place(name)):
        if isinstance(given, str):
            return number(given.strip())
        if is_amount(given) and given == given:
            return number_in(given)
    raise InputError(f"{keyword(name)} takes a number, not {quote(repr(given))}")


def _count(given: object, name: str, least: int) -> int:
    count = _amount(given, name)
    if count.denominator != 1 or count < least:
        raise InputError(f"{keyword(name)} must be a whole number, {least} or more")
    return int(count)
