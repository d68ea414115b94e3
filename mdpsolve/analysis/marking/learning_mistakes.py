"""The common slips in learning by hand, each as the table that it leads to."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import TypeAlias

import numpy as np

from mdpsolve.analysis.learning.algorithms import NEXT_STATE, REWARD, STATE, Step, Update
from mdpsolve.analysis.learning.given import Given
from mdpsolve.analysis.learning.learner import Estimates, Learner, Method, Settings
from mdpsolve.analysis.learning.result import greedy_pairs
from mdpsolve.analysis.marking.comparing import FixedKey
from mdpsolve.analysis.marking.diagnosis import Mistake
from mdpsolve.arrays import Number, Numbers, owners
from mdpsolve.errors import MdpError
from mdpsolve.model.transitions.rows import Rows

# Of so many episodes it is asked whether the work stops after each.
MOST_STOPPING_POINTS = 20
TARGETS = {
    Method.Q_LEARNING: "the best next action",
    Method.SARSA: "the next action that was taken",
    Method.EXPECTED_SARSA: "the mean over the next actions",
}
Mistakes: TypeAlias = Iterator[Mistake | None]  # None for one that leads to no table


def key_from(estimates: Estimates) -> FixedKey:
    model, values, q, _ = estimates
    q = values[model.pair_state] if q is None else q
    return FixedKey(model, values, q, greedy_pairs(estimates))


def learnt_from(given: Given, settings: Settings) -> Estimates:
    learner = Learner(given.model, settings)
    learner.learn_from(given.episodes)
    return learner.estimates()


def mistakes(given: Given, settings: Settings) -> Mistakes:
    """The likeliest first."""
    yield from _in_the_target(given, settings)
    yield from _other_methods(given, settings)
    if settings.method is Method.MODEL:
        yield from _in_the_counts(learnt_from(given, settings))
    if settings.method is Method.MONTE_CARLO:
        yield from _in_the_returns(given, settings)
    if settings.alpha is not None:
        yield from _in_the_step(given, settings)
    if _looks_one_step_ahead(settings):
        yield from _in_the_order(given, settings)
    if settings.method is not Method.MODEL:
        yield from _in_what_was_used(given, settings)


def _looks_one_step_ahead(settings: Settings) -> bool:
    """Whether each step makes one update from the next state's estimates."""
    has_more = settings.n_step not in (None, 1) or settings.lambda_
    return not (has_more or settings.only_counts or settings.method is Method.MONTE_CARLO)


def _mistake(cause: str, message: str, given: Given, settings: Settings) -> Mistake | None:
    try:
        return Mistake(cause, message, key_from(learnt_from(given, settings)))
    except MdpError:
        return None


def _with_gamma(given: Given, gamma: int) -> Given:
    return given._replace(model=given.model.changed(gamma=Fraction(gamma)))


def _with_rewards(given: Given, factor: Number) -> Given:
    def scaled(step: Step) -> Step:
        state, action, reward, next_state, next_action = step
        return state, action, factor * reward, next_state, next_action

    return given._replace(episodes=[list(map(scaled, episode)) for episode in given.episodes])


def _in_the_target(given: Given, settings: Settings) -> Mistakes:
    model = given.model
    if model.gamma != 1:
        message = f"The discount was left out: gamma is {float(model.gamma):g}, not 1."
        yield _mistake("no_discount", message, _with_gamma(given, 1), settings)
        message = "The reward was discounted too. Only what comes after it is multiplied by gamma."
        yield _mistake("discounted_reward", message, _with_rewards(given, model.discount), settings)
    message = "Only each step's own reward was counted, and nothing for what comes after it."
    yield _mistake("reward_only", message, _with_gamma(given, 0), settings)
    if settings.method is Method.Q_LEARNING and not settings.batch:
        message = (
            "The max was taken only over actions already tried. An untried one still has its first "
            "Q, and counts."
        )
        yield Mistake("tried_actions_only", message, _by_hand(given, settings, tried_only=True))


def _in_the_returns(given: Given, settings: Settings) -> Mistakes:
    def summed() -> Estimates:
        learner, model = Learner(given.model, settings), given.model
        totals = model.zeros()

        def add(update: Update) -> None:
            totals[update.step[STATE]] += update.step[REWARD] + model.discount * update.later

        learner.learn_from(given.episodes, add)
        return Estimates(model, totals)

    def from_the_start(episode: list[Step]) -> list[list[Step]]:
        """Each state's visits as episodes of one step, which pays the whole episode's return."""
        whole = sum(given.model.discount**t * step[REWARD] for t, step in enumerate(episode))
        states = [step[STATE] for step in episode]
        visited = states if settings.every_visit else dict.fromkeys(states)
        return [[(state, 0, whole, given.model.episode_end, 0)] for state in visited]

    message = "The returns were added up, but not divided by their number."
    yield Mistake("not_averaged", message, key_from(summed()))
    message = "Each state was given the whole episode's return. Only the rewards after it count."
    visits = [visit for episode in given.episodes for visit in from_the_start(episode)]
    yield _mistake("whole_episode", message, given._replace(episodes=visits), settings)


def _in_the_counts(right: Estimates) -> Mistakes:
    assert right.estimated
    (model, times), key = right.estimated, key_from(right)
    states = model.pair_state[owners(model.first_outcome)]

    def mistaken(cause: str, message: str, chances: Numbers, rewards: Numbers) -> Mistake:
        rows = Rows(model.first_outcome, model.successor, chances)
        wrong = replace(model, transitions=rows, outcome_reward=rewards)
        return Mistake(cause, message, replace(key, model=wrong))

    rewards, advice = model.rewards_by_outcome(), "Divide by the tries of that action there."
    message = f"The counts were divided by the state's visits. {advice}"
    yield mistaken(
        "divided_by_visits", message, times / np.bincount(states, times)[states], rewards
    )
    message = f"The counts were divided by all the steps. {advice}"
    yield mistaken("divided_by_steps", message, times / times.sum(), rewards)
    message = "The rewards were added up, but not divided by their number."
    yield mistaken("not_averaged", message, model.probability, rewards * times)


def _other_methods(given: Given, settings: Settings) -> Mistakes:
    others: list[tuple[str, str, Settings]] = []
    averaging, one_step = Settings(Method.MONTE_CARLO), settings._replace(n_step=None, lambda_=None)
    if one_step != settings and not _looks_one_step_ahead(settings):
        message = f"Each update looked only one step ahead, but the method is {settings.title}."
        others.append(("one_step", message, one_step))
    match settings.method:
        case Method.MONTE_CARLO:
            if settings.every_visit:
                cause, message = "first_visit", "Only first visits were counted, not every visit."
            else:
                cause, message = "every_visit", "Every visit was counted, not just the first."
            others.append((cause, message, settings._replace(every_visit=not settings.every_visit)))
            message = "These are the values of the estimated chain, as batch TD(0) finds them."
            others.append(("td", message, Settings(Method.TD, batch=True)))
        case Method.TD:
            message = "These come from whole returns, as in Monte Carlo. TD uses its estimates."
            others.append(("monte_carlo", message, averaging))
            others.append(("monte_carlo", message, averaging._replace(every_visit=True)))
            others.append(("monte_carlo", message, one_step._replace(method=Method.MONTE_CARLO)))
        case Method.MODEL:
            message = "These are mean returns, and not the solution of the estimated model."
            others.append(("monte_carlo", message, averaging))
        case _:
            for method in (Method.Q_LEARNING, Method.SARSA):
                message = (
                    f"The targets used {TARGETS[method]}, as in {Settings(method).title}. "
                    f"{settings.title} uses {TARGETS[settings.method]}."
                )
                if method is not settings.method:
                    others.append((method.name.lower(), message, one_step._replace(method=method)))
    for cause, message, other in others:
        yield _mistake(cause, message, given, other)


def _in_the_step(given: Given, settings: Settings) -> Mistakes:
    assert settings.alpha is not None
    message = (
        "Each estimate was replaced by its target, where it should move only alpha of the way."
    )
    whole_way = settings._replace(alpha=Fraction(1), alpha_falls=False)
    yield _mistake("no_alpha", message, given, whole_way)
    if settings.alpha_falls:
        return
    message = (
        "The weights were swapped: alpha belongs to the target, and 1 − alpha to the old value."
    )
    yield _mistake("alpha_swapped", message, given, settings._replace(alpha=1 - settings.alpha))
    if _looks_one_step_ahead(settings):
        message = "The old estimate was not subtracted: alpha multiplies the target minus it."
        yield Mistake("old_not_subtracted", message, _by_hand(given, settings, kept=1))
        message = "The old estimate was dropped: 1 − alpha of it stays."
        yield Mistake("old_dropped", message, _by_hand(given, settings, kept=0))


def _in_the_order(given: Given, settings: Settings) -> Mistakes:
    message = "Each episode was worked from its end. The updates run in the order of the steps."
    backwards = given._replace(episodes=[episode[::-1] for episode in given.episodes])
    yield _mistake("backwards", message, backwards, settings)
    message = "The targets used the table from before the episode. Each update counts at once."
    yield Mistake("old_values", message, _by_hand(given, settings, frozen=True))


def _in_what_was_used(given: Given, settings: Settings) -> Mistakes:
    episodes = given.episodes
    for count in range(1, min(len(episodes), MOST_STOPPING_POINTS)):
        message = f"This is the table after episode {count}, but there are {len(episodes)}."
        yield _mistake(
            "stopped_early", message, given._replace(episodes=episodes[:count]), settings
        )
    if len(episodes) > 1:
        message = (
            "Only the last episode shows. The table carries over from one episode to the next."
        )
        yield _mistake("restarted", message, given._replace(episodes=episodes[-1:]), settings)
    if given.model.initial_values is not None or given.model.initial_q is not None:
        message = "The table was started from 0, but the question gives the table to start from."
        from_zero = given._replace(model=given.model.changed(initial_values=None, initial_q=None))
        yield _mistake("started_from_zero", message, from_zero, settings)


def _by_hand(
    given: Given,
    settings: Settings,
    kept: int | None = None,
    frozen: bool = False,
    tried_only: bool = False,
) -> FixedKey:
    """Updates that no setting gives: new = kept * old + alpha * target, from the wrong table."""
    model, method = given.model, settings.method
    learner, epsilon = Learner(model, settings), model.number(settings.epsilon or 0)
    best = min if model.minimise else max
    table, tried = learner.Q, Counter[tuple[int, int]]()
    for episode in given.episodes:
        before = {step[NEXT_STATE]: table[step[NEXT_STATE]].q.copy() for step in episode}
        for state, action, reward, next_state, next_action in episode:
            row = before[next_state] if frozen else table[next_state].q
            if method is Method.TD:
                action, later = 0, row[0]
            elif method is Method.SARSA:
                if next_action is None:
                    continue
                later = row[next_action]
            elif tried_only:
                known = [q for each, q in enumerate(row) if (next_state, each) in tried]
                later = best(known or row)
            else:
                later = (1 - epsilon) * best(row) + epsilon * sum(row) / len(row)
            tried[state, action] += 1
            alpha = model.number(settings.alpha)
            alpha /= tried[state, action] if settings.alpha_falls else 1
            keep = 1 - alpha if kept is None else kept
            target = reward + model.discount * later
            table[state].set(action, keep * table[state].q[action] + alpha * target)
    learner.V.update((state, row.q[0]) for state, row in table.items())
    return key_from(learner.estimates())
