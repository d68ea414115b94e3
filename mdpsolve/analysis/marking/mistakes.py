"""The common mistakes, each as the exercise that someone who makes it is really solving."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from mdpsolve.analysis.exercise import Exercise
from mdpsolve.arrays import Numbers, first_marked, mask_of, owners, pick
from mdpsolve.errors import InputError
from mdpsolve.model.layout import GridLayout
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.readers.problem import LoadedModel
from mdpsolve.solvers.bellman import first_best, outcome_states
from mdpsolve.solvers.optimum.cycles import with_stops

MOST_FIXED_ACTIONS = 10
MOST_FORGOTTEN_K = 5


class Mistake(NamedTuple):
    cause: str
    message: str
    exercise: Exercise
    # Whether it can happen in one cell's sum alone, rather than only throughout a table.
    local: bool = True


def mistakes(exercise: Exercise) -> Iterator[Mistake]:
    """The likeliest first."""
    model, k = exercise.model, exercise.k

    def on(changed: Model) -> Exercise:
        policy = exercise.policy and _transferred(exercise.policy, model, changed)
        return replace(exercise, model=changed, policy=policy)

    if k:
        yield from _other_sweeps(exercise)
    if k is not None:
        for other in (k - 1, k + 1):
            if 0 <= other <= (model.horizon or other):
                message = (
                    f"These are the values of U_{other}, one iteration off: U_0 is the table "
                    "before any sweep."
                )
                yield Mistake(
                    "wrong_k", message, replace(exercise, k=other, given_before=None), False
                )
    if model.gamma < 1:
        gamma = f"{float(model.gamma):g}"
        message = (
            f"The discount was left out: multiply the next state's utility by gamma = {gamma}."
        )
        yield Mistake("no_discount", message, on(model.changed(gamma=Fraction(1))))
        message = f"The reward was discounted too: write R + {gamma}·U, not {gamma}·(R + U)."
        yield Mistake(
            "discounted_reward",
            message,
            on(_changed(model, rewards=model.rewards_by_outcome() * model.discount)),
        )
    if model.transition_count > model.pair_count:
        likeliest = np.maximum.reduceat(model.probability, model.first_outcome[:-1])
        likely = model.probability == likeliest[owners(model.first_outcome)]
        # A grid lists the intended move first.
        intended = first_marked(likely | bool(model.grid), model.first_outcome)
        certain = mask_of(intended, model.transition_count) * model.number(1)
        message = "Slip was ignored: each action was taken to reach its likeliest outcome for sure."
        yield Mistake("no_slip", message, on(_changed(model, probability=certain)))
    if model.grid:
        for cause, message, changed in _grid_mistakes(model, model.grid):
            yield Mistake(
                cause,
                message,
                on(changed),
                cause != "reward_convention" and changed.pair_count == model.pair_count,
            )
    yield from _other_actions(exercise)
    for other in range(1, MOST_FORGOTTEN_K + 1) if k is None else ():
        message = (
            f"These are the values of U_{other}, not the final ones. To check that table, "
            f"add -k {other}."
        )
        yield Mistake("wrong_k", message, replace(exercise, k=other), False)
    if k is not None and not model.horizon:
        message = f"These are the final utilities, not U_{k}."
        yield Mistake("wrong_k", message, replace(exercise, k=None, order=None), False)


def _other_sweeps(exercise: Exercise) -> Iterator[Mistake]:
    model, k = exercise.model, exercise.k or 0
    if exercise.order is not None:
        message = (
            f"Only the values of U_{k - 1} were used. In place, each new value is used as soon as "
            "it is known."
        )
        yield Mistake("synchronous", message, replace(exercise, order=None), False)
    rows = np.arange(model.state_count)
    orders = {"in the order of the states": rows, "in reverse order": rows[::-1].copy()}
    if model.grid:
        cells = model.grid.state_at
        turned = {
            "row by row from the top left": cells,
            "row by row from the bottom left": cells[::-1],
            "column by column from the top left": cells.T,
            "column by column from the bottom left": cells[::-1].T,
            "row by row from the top right": cells[:, ::-1],
            "row by row from the bottom right": cells[::-1, ::-1],
        }
        orders = {name: each[each >= 0] for name, each in turned.items()}
    for name, order in orders.items():
        if exercise.order is None:
            message = (
                f"The table was updated in place, {name}. Every cell of U_{k} must use "
                f"U_{k - 1} only."
            )
            yield Mistake("in_place", message, replace(exercise, order=order), False)
        elif (order != exercise.order).any():
            message = f"The states were visited in another order, {name}."
            yield Mistake("sweep_order", message, replace(exercise, order=order), False)


def _grid_mistakes(model: Model, grid: GridLayout) -> Iterator[tuple[str, str, Model]]:
    terminal, rewarding = grid.terminal, grid.by_state(lambda kind: kind.reward is not None)
    prize = grid.by_state(lambda kind: model.number(kind.reward or 0)) * terminal
    leaving, rewards = grid.reward_on == "leaving", model.rewards_by_outcome()
    with suppress(InputError):
        assert isinstance(model, LoadedModel)
        other = model.problem.compile(
            {"reward_on": "entering" if leaving else "leaving"}, model.exact
        )
        on_entering, on_leaving = (other, model) if leaving else (model, other)
        start = np.where(terminal, model.zeros(), model.first_values())
        conventions = {
            "on entering a cell, with terminals worth 0": on_entering.changed(initial_values=start),
            "on leaving a cell, with terminals starting at 0": on_leaving.changed(
                initial_values=start
            ),
            "on leaving a cell, with terminals starting at their rewards": on_leaving.changed(
                initial_values=start + prize
            ),
        }
        for name, changed in conventions.items():
            message = (
                f"Another convention was used: rewards paid {name}. This problem has reward_on: "
                f"{grid.reward_on}."
            )
            yield "reward_convention", message, changed
    if grid.step_reward:
        step = model.number(grid.step_reward)
        message = (
            f"The step reward of {float(step):g} was added at a terminal, whose own reward "
            "replaces it."
        )
        involved = outcome_states(model) if leaving else model.successor
        for charged in (terminal & rewarding, terminal):
            yield (
                "step_reward_at_terminal",
                message,
                _changed(model, rewards=rewards + step * charged[involved]),
            )
        if not leaving:
            stopping, origin = with_stops(model, terminal)
            paid = stopping.paying(np.where(origin < 0, step, stopping.reward))
            message = f"A terminal was given the step reward of {float(step):g}, but it is worth 0."
            yield (
                "step_reward_at_terminal",
                message,
                Model(
                    **paid.parts(),
                    actions=model.actions,
                    action=pick(model.action, origin),
                    initial_values=model.initial_values,
                ),
            )
    if grid.bumped.any():
        message = (
            "The chance of bumping into a wall or the edge was lost. The agent stays put, and "
            "that outcome counts too."
        )
        ended = np.where(grid.bumped, model.episode_end, model.successor)
        yield (
            "bump_dropped",
            message,
            _changed(model, successor=ended, rewards=rewards * ~grid.bumped),
        )
        can_move = np.logical_or.reduceat(~grid.bumped, model.first_outcome[:-1])[
            owners(model.first_outcome)
        ]
        yield (
            "bump_dropped",
            message,
            _changed(model, probability=model.probability * ~(grid.bumped & can_move)),
        )


def _other_actions(exercise: Exercise) -> Iterator[Mistake]:
    model = exercise.model
    if exercise.policy:
        message = (
            "The best action was taken. To evaluate a policy, weigh the actions by its own chances."
        )
        yield Mistake("max_instead_of_policy", message, replace(exercise, policy=None))
        return
    for action in range(len(model.actions)) if len(model.actions) <= MOST_FIXED_ACTIONS else ():
        policy = Policy.choosing(first_best(model, (model.action == action).astype(float)))
        message = (
            f"The action {model.actions[action]} was taken everywhere, rather than the best one "
            "in each state."
        )
        yield Mistake("not_best_action", message, replace(exercise, policy=policy), False)
    message = "The worst action was taken, rather than the best."
    yield Mistake(
        "not_best_action",
        message,
        replace(exercise, model=model.changed(minimise=not model.minimise)),
        False,
    )


def _changed(model: Model, rewards: Numbers | None = None, **arrays: Any) -> Model:
    """The same pairs with other outcomes. Probabilities are rescaled to sum to 1."""
    return Model.build(
        model.states,
        model.actions,
        model.pair_state,
        model.action,
        model.first_outcome,
        arrays.get("successor", model.successor),
        arrays.get("probability", model.probability),
        outcome_reward=model.rewards_by_outcome() if rewards is None else rewards,
        gamma=model.gamma,
        minimise=model.minimise,
        initial_values=model.initial_values,
    )


def _transferred(policy: Policy, old: Model, new: Model) -> Policy:
    """The policy for a model whose terminals have gained or lost their one action."""
    if np.array_equal(old.first_pair, new.first_pair):
        return policy
    states = old.pair_state[policy.pairs]
    kept = ~new.terminal[states]
    added = new.first_pair[:-1][old.terminal & ~new.terminal]
    pairs = np.concatenate(
        ((policy.pairs - old.first_pair[states] + new.first_pair[states])[kept], added)
    )
    weights = np.concatenate((policy.weights(True)[kept], np.full(len(added), Fraction(1))))
    later = tuple(_transferred(each, old, new) for each in policy.later)
    return Policy(policy.name, np.sort(pairs), weights, np.argsort(pairs), later)
