"""`learn`, as Python users and the command line call it. See docs/learning.md."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from numbers import Real
from typing import Any, TypeAlias, cast

import numpy as np

from mdpsolve import limits
from mdpsolve.analysis.learning.given import (
    Given,
    Source,
    by_their_own_names,
    in_problem,
)
from mdpsolve.analysis.learning.learner import Method, Settings
from mdpsolve.analysis.learning.replay import replay
from mdpsolve.analysis.learning.result import Learnt
from mdpsolve.analysis.policies import PolicyLike, as_policy
from mdpsolve.analysis.repairs import checked
from mdpsolve.errors import InputError, Place, blame, keyword, listing, quote
from mdpsolve.model.model import Model
from mdpsolve.model.validation import checked_gamma
from mdpsolve.readers.expressions.context import number
from mdpsolve.readers.sheets import open_sheet
from mdpsolve.readers.sheets.cells import is_amount, number_in
from mdpsolve.readers.student.episodes.layouts import read_layout
from mdpsolve.readers.student.given_tables import Table, with_initial_q
from mdpsolve.readers.syntax.nodes import as_node

DEFAULT_EPSILON = Fraction(1, 10)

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
    initial_q: Table = None,
    n_step: int | None = None,
    lambda_: Amount | None = None,
    batch: bool = False,
    every_visit: bool = False,
    exact: bool = False,
    notation: str | None = None,
    epsilon: Amount | None = None,
    policy: PolicyLike | None = None,
    start: str | int | None = None,
    seed: int | None = None,
    max_steps: int | None = None,
    curve: bool = False,
) -> Learnt:
    """Learn by `method`, which is model, mc, td, sarsa, expected-sarsa or q-learning.

    `episodes` are given ones, or the number to simulate in `model`. `layout` names the fields of
    given ones, as in "s,a,r". `alpha` may be "1/n". The keywords from `policy` on are for
    simulating, and `curve` records the error along the way.
    """
    switches = {"batch": batch, "every_visit": every_visit, "exact": exact, "curve": curve}
    for name, switch in switches.items():
        if isinstance(switch, str):  # "no" would count as true
            raise InputError(f"{keyword(name)} takes True or False, not {quote(switch)}")
    simulates = isinstance(episodes, Real)
    settings, notes = settings_of(
        method, alpha, batch, every_visit, epsilon, n_step, lambda_, simulates
    )
    if initial_q is not None and not settings.method.learns_q:
        raise InputError(
            f"{settings.title} learns no Q, so it takes no {keyword('initial_q')}",
            "the values of states start from the problem's initial_values",
        )
    if not simulates:
        unused = {"policy": policy, "start": start, "seed": seed, "max_steps": max_steps}
        unused |= {"curve": curve or None}
        if names := [name.replace("_", " ") for name, each in unused.items() if each is not None]:
            notes.append(f"The episodes are given, so these are not used: {listing(names)}.")
        episodes = cast(Episodes, episodes)
        given = read_given(episodes, settings, model, gamma, exact, layout, initial_q)
        given = given._replace(model=_in_notation(given.model, notation))
        return replay(given._replace(notes=given.notes + notes), settings)

    from mdpsolve.analysis.learning.experiment import Plan, run_experiment

    if model is None:
        raise InputError(
            "episodes can be simulated only in a problem", "give the problem, or else the episodes"
        )
    model = _in_notation(_prepared(model, gamma, exact, initial_q), notation)
    if start is not None:
        chances = model.zeros()
        chances[model.find_state(start)] = model.number(1)
        model = model.changed(start=chances)
    if layout is not None:
        notes.append("The layout has no effect, since the episodes are simulated.")
    followed = None
    if not settings.method.learns_q:
        followed = as_policy(model, "uniform" if policy is None else policy)
        notes += followed.notes
    elif policy is not None or batch:
        raise InputError(
            f"in a simulation {settings.title.removesuffix(' in a batch')} chooses each action "
            f"by its Q so far, so it takes no {keyword('batch' if batch else 'policy')}"
        )
    seed = None if seed is None else _count(seed, "seed", least=0)
    max_steps = None if max_steps is None else _count(max_steps, "max_steps", least=1)
    plan = Plan(_count(episodes, "episodes", least=1), followed, seed, max_steps, curve)
    return run_experiment(model, settings, plan, notes)


def settings_of(
    name: str,
    alpha: Amount | None,
    batch: bool,
    every_visit: bool,
    epsilon: Amount | None = None,
    n_step: int | None = None,
    lambda_: Amount | None = None,
    simulates: bool = False,
) -> tuple[Settings, list[str]]:
    """Also a note for each that has no effect."""
    try:
        method = Method(re.sub("[_ ]", "-", str(name).lower()))
    except ValueError:
        raise InputError(
            f"there is no method {quote(str(name))}", f"choose from {', '.join(Method)}"
        ) from None
    falls = isinstance(alpha, str) and "".join(alpha.lower().split()) == "1/n"
    if isinstance(alpha, str) and not falls and re.search(r"(?i)[a-df-z]", alpha):
        raise InputError(f"{keyword('alpha')} takes a number or 1/n, not {quote(alpha)}")
    step = None if alpha is None else Fraction(1) if falls else _amount(alpha, "alpha")
    if step is not None and not 0 < step <= 1:
        raise InputError(f"{keyword('alpha')} must be above 0 and at most 1, not {float(step):g}")
    chance = DEFAULT_EPSILON if epsilon is None else _share(epsilon, "epsilon")
    has_alpha = not batch and method is not Method.MODEL
    explores = method is Method.EXPECTED_SARSA or (simulates and method.learns_q)
    settings = Settings(
        method,
        step if has_alpha else None,
        batch and method is not Method.MODEL,
        every_visit and method is Method.MONTE_CARLO,
        falls and has_alpha,
        chance if explores else None,
        None if n_step is None else _count(n_step, "n_step", least=1),
        None if lambda_ is None else _share(lambda_, "lambda_"),
    )
    _require_a_method(settings)
    unused = {
        "Alpha": alpha is not None and not has_alpha,
        "A batch": batch and not settings.batch,
        "Counting every visit": every_visit and not settings.every_visit,
        "Epsilon": epsilon is not None and not explores,
    }
    where = settings.title if simulates else f"{settings.title} from given episodes"
    return settings, [f"{what} has no effect on {where}." for what in unused if unused[what]]


def _require_a_method(settings: Settings) -> None:
    """Refuse the options that together name no method."""
    method = settings.method
    longer = {"n_step": settings.n_step, "lambda_": settings.lambda_}
    asked = [keyword(name) for name, value in longer.items() if value is not None]
    if asked and method not in (Method.TD, Method.SARSA):
        raise InputError(f"{asked[0]} goes with the methods td and sarsa, and not with {method}")
    asked += ["expected-sarsa"] if method is Method.EXPECTED_SARSA else []
    may_batch = not asked
    asked += [keyword("batch")] if settings.batch else []
    if len(asked) > 1:
        raise InputError(f"{asked[0]} and {asked[1]} do not go together", "give one of them")
    if settings.alpha is None and not (settings.only_counts or method is Method.MONTE_CARLO):
        replayed = f", or {keyword('batch')} to replay the episodes until nothing changes"
        raise InputError(
            f"{settings.title} needs a step size",
            f"give {keyword('alpha')}, such as 0.5 or 1/n{replayed if may_batch else ''}",
        )


def read_given(
    episodes: Episodes,
    settings: Settings,
    model: Model | None,
    gamma: Amount | None,
    exact: bool,
    layout: str | None,
    initial_q: Table = None,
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
        return in_problem(source, _prepared(model, gamma, exact, initial_q), fields)
    for_q = settings.method.learns_q
    return by_their_own_names(source, _discount(gamma), exact, fields, for_q, initial_q)


def _prepared(model: Model, gamma: Amount | None, exact: bool, initial_q: Table) -> Model:
    if not isinstance(model, Model):
        advice = f"read a file with mdpsolve.load(), and give episodes as {keyword('episodes')}"
        raise InputError(f"the problem must be a Model, not a {type(model).__name__}", advice)
    model = checked(model)
    if exact:
        model = model.as_fractions()
    if gamma is not None:
        model = model.changed(gamma=_discount(gamma))
    return model if initial_q is None else with_initial_q(model, initial_q)


def _in_notation(model: Model, letter: str | None) -> Model:
    if letter is None:
        return model
    return replace(model, notation=as_node(letter, keyword("notation")).as_word(("u", "v")).upper())


def _discount(given: object) -> Fraction:
    with blame(Place(keyword("gamma"))):
        return checked_gamma(_amount(given, "gamma"))


def _share(given: object, name: str) -> Fraction:
    if not 0 <= (share := _amount(given, name)) <= 1:
        raise InputError(f"{keyword(name)} must be from 0 to 1, not {float(share):g}")
    return share


def _amount(given: object, name: str) -> Fraction:
    """From any kind of number, or from text as the option takes it, such as "1/2" or "0,5"."""
    if isinstance(given, np.ndarray) and given.ndim == 0:
        given = given.item()
    with blame(Place(keyword(name))):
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
