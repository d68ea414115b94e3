"""`learn`, as Python users and the command line call it. See docs/learning.md."""

import os
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from mdpsolve import limits
from mdpsolve.analysis.learning.given import Given, by_their_own_names, in_problem
from mdpsolve.analysis.learning.learner import Method, Settings
from mdpsolve.analysis.learning.replay import replay
from mdpsolve.analysis.learning.result import Learnt
from mdpsolve.analysis.policies import PolicyLike, as_policy
from mdpsolve.analysis.repairs import checked
from mdpsolve.arrays import simplest_fraction
from mdpsolve.errors import InputError, keyword, quote
from mdpsolve.model.model import Model
from mdpsolve.model.validation import checked_gamma
from mdpsolve.readers.syntax import text
from mdpsolve.readers.syntax.text import Origin

DEFAULT_EPSILON = 0.1

# A file, or episodes that are each a line of text or a list such as ["A", "go", 10, "B"].
Episodes: TypeAlias = str | os.PathLike[str] | Iterable[str | Iterable[Any]]


def learn(
    model: Model | None = None,
    *,
    method: str,
    episodes: int | Episodes,
    gamma: float | Fraction | None = None,
    alpha: float | Fraction | None = None,
    batch: bool = False,
    every_visit: bool = False,
    exact: bool = False,
    epsilon: float | Fraction | None = None,
    policy: PolicyLike | None = None,
    start: str | int | None = None,
    seed: int | None = None,
    max_steps: int | None = None,
    curve: bool = False,
) -> Learnt:
    """Learn by `method`, which is model, mc, td, sarsa or q-learning.

    `episodes` are given ones, or the number to simulate in `model`. The keywords from `epsilon` on
    are for simulating, and `curve` records the error along the way.
    """
    settings, notes = settings_of(method, alpha, batch, every_visit)
    if not isinstance(episodes, int | np.integer):
        for_simulating = {"epsilon": epsilon, "policy": policy, "start": start, "seed": seed}
        notes += unused_notes(for_simulating | {"max_steps": max_steps, "curve": curve or None})
        return with_notes(replay(read_given(episodes, model, gamma, exact), settings), notes)

    from mdpsolve.analysis.learning.experiment import Plan, run_experiment

    if model is None:
        raise InputError("episodes can be simulated only in a problem", "give one, or the episodes")
    model = _prepared(model, gamma, exact)
    if start is not None:
        chances = model.zeros()
        chances[model.find_state(start)] = model.number(1)
        model = model.changed(start=chances)
    for name, count, least in (
        ("episodes", episodes, 1),
        ("max_steps", max_steps, 1),
        ("seed", seed, 0),
    ):
        if count is not None and not (isinstance(count, int | np.integer) and count >= least):
            raise InputError(f"{keyword(name)} must be a whole number, {least} or more")
    if settings.method.learns_q:
        if policy is not None or batch:
            raise InputError(
                f"in a simulation {settings.title.removesuffix(' in a batch')} chooses each action "
                f"by its Q so far, so it takes no {keyword('batch' if batch else 'policy')}"
            )
        epsilon = DEFAULT_EPSILON if epsilon is None else epsilon
        if not 0 <= epsilon <= 1:
            raise InputError(f"{keyword('epsilon')} is a probability, so it is from 0 to 1")
        followed, exploration = None, float(epsilon)
    else:
        if epsilon is not None:
            notes.append(f"Epsilon has no effect: {settings.title} only watches a policy.")
        followed, exploration = as_policy(model, "uniform" if policy is None else policy), None
    seed = None if seed is None else int(seed)
    plan = Plan(int(episodes), followed, exploration, seed, max_steps, curve)
    return with_notes(run_experiment(model, settings, plan), notes)


def settings_of(
    name: str, alpha: float | Fraction | None, batch: bool, every_visit: bool
) -> tuple[Settings, list[str]]:
    """Also a note for each that has no effect."""
    try:
        method = Method(name.lower().replace("_", "-"))
    except ValueError:
        raise InputError(
            f"there is no method {quote(name)}", f"choose from {', '.join(Method)}"
        ) from None
    notes = []
    if every_visit and method is not Method.MONTE_CARLO:
        notes.append(
            "Counting every visit is a choice only in Monte Carlo, and has no effect here."
        )
        every_visit = False
    if batch and method is Method.MODEL:
        notes.append("A model is always estimated from the whole batch.")
        batch = False
    if alpha is not None and not 0 < alpha <= 1:
        raise InputError(f"{keyword('alpha')} must be above 0 and at most 1, not {float(alpha):g}")
    if batch or method is Method.MODEL:
        if alpha is not None:
            notes.append("Alpha has no effect: this result does not depend on a step size.")
        return Settings(method, None, batch, every_visit), notes
    if alpha is None and method is not Method.MONTE_CARLO:
        raise InputError(
            f"{Settings(method).title} needs a step size",
            f"give {keyword('alpha')}, such as 0.5, or {keyword('batch')} for the fixed point",
        )
    if alpha is not None and not isinstance(alpha, Fraction):
        alpha = simplest_fraction(float(alpha))
    return Settings(method, alpha, batch, every_visit), notes


def unused_notes(for_simulating: dict[str, object]) -> list[str]:
    names = [name.replace("_", " ") for name, value in for_simulating.items() if value is not None]
    if not names:
        return []
    return [f"The episodes are given, so these have no effect: {', '.join(names)}."]


def with_notes(learnt: Learnt, notes: list[str]) -> Learnt:
    return replace(learnt, notes=[*learnt.notes, *notes])


def read_given(
    episodes: Episodes, model: Model | None, gamma: float | Fraction | None, exact: bool
) -> Given:
    if model is not None:
        return in_problem(_as_text(episodes), _prepared(model, gamma, exact))
    if gamma is None:
        raise InputError(
            "episodes do not say what the discount is", f"give {keyword('gamma')}, or the problem"
        )
    return by_their_own_names(_as_text(episodes), checked_gamma(gamma), exact)


def _prepared(model: Model, gamma: float | Fraction | None, exact: bool) -> Model:
    model = checked(model)
    if exact:
        model = model.as_fractions()
    return model if gamma is None else model.changed(gamma=checked_gamma(gamma))


def _as_text(episodes: Episodes) -> Origin:
    if isinstance(episodes, str | os.PathLike):
        return text.read(os.fspath(episodes), limits.EPISODE_BYTES)
    if hasattr(episodes, "to_csv"):  # a pandas DataFrame, which would iterate over its headings
        return Origin("episodes", episodes.to_csv(index=False, lineterminator="\n"))
    if not isinstance(episodes, Iterable):
        raise InputError(
            f"{keyword('episodes')} takes a whole number, a file or a list of episodes"
        )
    lines = []
    for number, episode in enumerate(episodes, 1):
        line = episode if isinstance(episode, str) else " ".join(map(_as_word, episode))
        lines.append(f"Episode {number}: {line}")
    return Origin("episodes", "\n".join(lines))


def _as_word(item: Any) -> str:
    """A step may be a tuple of its own, as in [("A", "go", 1, "B"), ("B", "go", 0, "C")]."""
    if isinstance(item, tuple | list) and len(item) >= 4:
        return " ".join(map(_as_word, item))
    return f'"{item}"'
