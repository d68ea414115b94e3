"""Learn from given episodes, in the order given, and keep every update."""

import math
from fractions import Fraction

import numpy as np

from mdpsolve import limits, progress
from mdpsolve.analysis.learning.algorithms import NEXT_ACTION, NEXT_STATE, Step, Update
from mdpsolve.analysis.learning.given import Given
from mdpsolve.analysis.learning.learner import Estimates, Learner, Method, Settings
from mdpsolve.analysis.learning.result import Learnt
from mdpsolve.arrays import is_finite, mask_of
from mdpsolve.errors import InputError, counted, keyword
from mdpsolve.model.model import Model

# With traces or n steps, the arithmetic grows much faster than the episodes do.
MOST_LOGGED_TERMS = 1_000_000


def replay(given: Given, settings: Settings) -> Learnt:
    model = given.model
    needs_actions = settings.method.learns_q or not (settings.method.evaluates or model.is_chain)
    if needs_actions and not given.has_actions:
        raise InputError(f"{settings.title} needs the actions, and these episodes have none")
    if model.exact and not settings.only_counts:
        digits, advice = (
            most_digits(given.episodes, model, settings),
            f"leave out {keyword('exact')}",
        )
        limits.require(digits, limits.EXACT_DIGITS, "digits that a fraction could need", advice)
    learner, updates = Learner(model, settings), []
    notes = [*_assumptions(given, settings), *_unfinished_notes(given, settings)]
    if _extra_terms(given, settings) <= MOST_LOGGED_TERMS:
        updates = learner.learn_and_log(given.episodes)
    else:
        progress.report("learning")
        learner.learn_from(given.episodes)
        notes.append("There are too many updates to list, so only their result is given.")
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
        given=given,
        notes=[*model.notes, *given.notes, *notes],
    )


def _extra_terms(given: Given, settings: Settings) -> int:
    if settings.lambda_:
        return sum(len(each) * len({step[:2] for step in each}) for each in given.episodes)
    return sum(len(each) * (min(len(each), settings.n_step or 1) - 1) for each in given.episodes)


def _targets_at(fixed_point: Estimates, given: Given, method: Method) -> list[list[Update]]:
    """One more pass with a step of 0, which shows that each estimate is the mean of its targets."""
    model, q = given.model, fixed_point.q
    if not is_finite(fixed_point.values if q is None else q).all():
        return []
    standing = model.changed(initial_values=fixed_point.values, initial_q=q)
    return Learner(standing, Settings(method, Fraction())).learn_and_log(given.episodes)


def most_digits(episodes: list[list[Step]], model: Model, settings: Settings) -> float:
    """Of a denominator. Each update may multiply one by those of alpha, gamma and the like."""
    lengths, gamma = list(map(len, episodes)), math.log10(model.gamma.denominator)
    steps = sum(lengths)
    if settings.method is Method.MONTE_CARLO:
        digits = max(lengths) * gamma
    else:
        digits = sum(length * min(length, settings.n_step or 1) for length in lengths) * gamma
    if settings.lambda_:
        decay = math.log10((model.gamma * settings.lambda_).denominator)
        digits += sum(length * (length - 1) / 2 for length in lengths) * decay
    if settings.epsilon and settings.method is Method.EXPECTED_SARSA:
        digits += steps * math.log10(settings.epsilon.denominator * len(model.actions))
    if settings.alpha_falls:
        return digits + math.lgamma(steps + 1) / math.log(10)
    return digits + steps * math.log10((settings.alpha or 1).denominator)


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
        notes.append(f"No episode goes on from {names}, so the value there is taken to be 0.")
    if settings.method.learns_q and not given.tried.all():
        notes.append(
            "With no problem file, every action is taken to be possible in every state. An action "
            "that was never tried in a state keeps the Q that it started with."
        )
    return notes


def _unfinished_notes(given: Given, settings: Settings) -> list[str]:
    model, last_steps = given.model, given.unfinished
    if settings.method is Method.MONTE_CARLO:
        effect = "The returns count only the rewards up to there."
    elif settings.method is Method.SARSA:
        last_steps = [step for step in last_steps if step[NEXT_ACTION] is None]
        effect = "SARSA needs the next action, so the last step made no update. To use that step, "
        effect += "end the line with the next action."
    else:
        return []
    if not last_steps:
        return []
    reached = mask_of(np.array([step[NEXT_STATE] for step in last_steps]), model.state_count)
    return [
        f"{counted(len(last_steps), 'episode')} stopped before reaching a terminal state, in "
        f"{model.name_states(reached)}. {effect}"
    ]
