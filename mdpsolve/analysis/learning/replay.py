"""Learn from given episodes, in the order given, and keep every update."""

import math
from fractions import Fraction

import numpy as np

from mdpsolve import limits
from mdpsolve.analysis.learning.action_values import ActionValues
from mdpsolve.analysis.learning.algorithms import NEXT_ACTION, NEXT_STATE, Update
from mdpsolve.analysis.learning.given import Given
from mdpsolve.analysis.learning.learner import Estimates, Learner, Method, Settings
from mdpsolve.analysis.learning.result import Learnt
from mdpsolve.arrays import is_finite, mask_of
from mdpsolve.errors import InputError, counted, keyword


def replay(given: Given, settings: Settings) -> Learnt:
    model = given.model
    needs_actions = settings.method.learns_q or not (settings.method.evaluates or model.is_chain)
    if needs_actions and not given.has_actions:
        raise InputError(f"{settings.title} needs the actions, and these episodes have none")
    if model.exact and not settings.only_counts:
        _require_short_fractions(given, settings)
    learner = Learner(model, settings)
    updates = learner.learn_and_log(given.episodes)
    estimates = learner.estimates()
    if settings.batch and settings.only_counts:
        updates = _targets_at(estimates, given, settings.method)
    return Learnt(
        settings=settings,
        estimates=estimates,
        episodes=len(given.episodes),
        steps=sum(map(len, given.episodes)),
        watched=model,
        updates=updates,
        tried=given.tried,
        has_actions=given.has_actions,
        notes=[
            *model.notes,
            *given.notes,
            *_assumptions(given, settings),
            *_unfinished_notes(given, settings),
        ],
    )


def _targets_at(fixed_point: Estimates, given: Given, method: Method) -> list[list[Update]]:
    """One more pass with a step of 0, which shows that each estimate is the mean of its targets."""
    model, q = given.model, fixed_point.q
    if not is_finite(fixed_point.values if q is None else q).all():
        return []
    standing = Learner(
        model.changed(initial_values=fixed_point.values), Settings(method, Fraction())
    )
    if q is not None:
        for state in np.flatnonzero(~model.terminal).tolist():
            standing.Q[state] = ActionValues(q[model.pairs(state)].tolist(), model.sign)
    return standing.learn_and_log(given.episodes)


def _require_short_fractions(given: Given, settings: Settings) -> None:
    """Each update may lengthen a denominator by those of alpha and gamma."""
    lengths = list(map(len, given.episodes))
    discounted = max(lengths) if settings.method is Method.MONTE_CARLO else sum(lengths)
    digits = discounted * math.log10(given.model.gamma.denominator)
    if settings.alpha:
        digits += sum(lengths) * math.log10(settings.alpha.denominator)
    advice = f"leave out {keyword('exact')}"
    limits.require(digits, limits.EXACT_DIGITS, "digits that a fraction could need", advice)


def _assumptions(given: Given, settings: Settings) -> list[str]:
    model, notes = given.model, []
    never_act = ~mask_of(model.pair_state[given.tried], model.state_count)
    if not given.has_problem:
        never_act = model.terminal
    elif settings.method is Method.MODEL:
        never_act &= ~model.terminal
    else:
        return []
    if never_act.any():
        names = model.name_states(never_act)
        notes.append(f"No episode goes on from these states, so they are worth 0: {names}.")
    if settings.method.learns_q and not given.tried.all():
        notes.append(
            "With no problem given, each state has every action that the episodes name. One that "
            "was never tried there keeps its Q of 0."
        )
    return notes


def _unfinished_notes(given: Given, settings: Settings) -> list[str]:
    model, last_steps = given.model, given.unfinished
    if settings.method is Method.MONTE_CARLO:
        effect = "A return counts only the rewards that are listed."
    elif settings.method is Method.SARSA:
        last_steps = [step for step in last_steps if step[NEXT_ACTION] is None]
        effect = "SARSA skips a step with no next action; to use it, end the line with that action."
    else:
        return []
    if not last_steps:
        return []
    reached = mask_of(np.array([step[NEXT_STATE] for step in last_steps]), model.state_count)
    return [
        f"{counted(len(last_steps), 'episode')} stopped short of a terminal, in "
        f"{model.name_states(reached)}. {effect}"
    ]
