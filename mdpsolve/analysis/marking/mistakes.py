"""The common mistakes, each as the exercise that someone who makes it is really solving."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

import numpy as np

from mdpsolve.analysis.exercise import Exercise
from mdpsolve.analysis.marking.comparing import FixedKey
from mdpsolve.analysis.marking.diagnosis import Mistake
from mdpsolve.analysis.marking.misreadings import misreadings
from mdpsolve.arrays import is_finite, pick
from mdpsolve.errors import InputError
from mdpsolve.model.layout import GridLayout
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.readers.student.order import named_orders
from mdpsolve.solvers.bellman import first_best

MOST_FIXED_ACTIONS = 10
MOST_FORGOTTEN_K = 5


def mistakes(exercise: Exercise) -> Iterator[Mistake]:
    """The likeliest first."""
    model, k = exercise.model, exercise.k
    if k:
        yield from _other_sweeps(exercise, k)
    if k is not None:
        yield from _one_iteration_off(exercise, k)
    for misreading in misreadings(model):
        policy = exercise.policy and _transferred(exercise.policy, model, misreading.model)
        mistaken = replace(exercise, model=misreading.model, policy=policy)
        last_step = _last_step(mistaken, exercise) if misreading.fits_one_sum else None
        yield Mistake(misreading.cause, misreading.message, mistaken, last_step)
    if model.grid:
        yield from _flipped(exercise, model.grid)
    yield from _other_actions(exercise)
    if k is None:
        yield from _iterate_for_limit(exercise)
    elif not model.horizon:
        message = f"These are the final utilities, not {model.notation}_{k}."
        yield Mistake("wrong_k", message, replace(exercise, k=None, order=None))


def other_rounds(model: Model, start: Policy, number: int) -> Iterator[Mistake]:
    for other in (number - 1, number + 1):
        if other >= 1:
            message = f"These are the values of round {other}. Round 1 evaluates the first policy."
            with suppress(InputError):  # there may be no later round
                yield Mistake("wrong_k", message, Exercise.of_round(model, start, other))


def _last_step(mistaken: Exercise, exercise: Exercise) -> Exercise | None:
    """One mistaken sweep from the true table before."""
    if not is_finite(exercise.before).all():
        return None
    policy = mistaken.policy_now
    return replace(
        mistaken, k=1, policy=policy and replace(policy, later=()), given_before=exercise.before
    )


def _one_iteration_off(exercise: Exercise, k: int) -> Iterator[Mistake]:
    letter = exercise.model.notation
    for other in (k - 1, k + 1):
        if 0 <= other <= (exercise.model.horizon or other):
            message = (
                f"These numbers belong to {letter}_{other}, one iteration off: {letter}_0 is the "
                f"table before any sweep, and Q_0 produces {letter}_1."
            )
            yield Mistake("wrong_k", message, replace(exercise, k=other, given_before=None))


def _iterate_for_limit(exercise: Exercise) -> Iterator[Mistake]:
    for k in range(1, MOST_FORGOTTEN_K + 1):
        message = f"These are the values of {exercise.model.notation}_{k}, not the final ones. "
        if exercise.round is None:
            message += f"That table is the answer for -k {k}."
        else:
            message += "A round solves the policy's equations."
        yield Mistake("wrong_k", message, replace(exercise, k=k))


def _other_sweeps(exercise: Exercise, k: int) -> Iterator[Mistake]:
    def swept(cause: str, message: str, mistaken: Exercise) -> Mistake:
        return Mistake(cause, message, mistaken, _last_step(mistaken, exercise))

    now, before = f"{exercise.model.notation}_{k}", f"{exercise.model.notation}_{k - 1}"
    if exercise.order is not None:
        message = (
            f"Only the values of {before} were used. In place, each new value is used as soon as "
            "it is known."
        )
        yield swept("synchronous", message, replace(exercise, order=None))
    for order in named_orders(exercise.model).values():
        mistaken = replace(exercise, order=order.states)
        if exercise.order is None:
            message = (
                f"The table was updated in place, {order.description}. Every cell of {now} must "
                f"use {before} only."
            )
            yield swept("in_place", message, mistaken)
        elif (order.states != exercise.order).any():
            message = f"The states were visited in another order, {order.description}."
            yield Mistake("sweep_order", message, mistaken)


def _flipped(exercise: Exercise, grid: GridLayout) -> Iterator[Mistake]:
    """Right answers in the wrong cells."""
    model, cells = exercise.model, grid.state_at
    mirrors = {"upside down": cells[::-1], "mirrored left to right": cells[:, ::-1]}
    if grid.frame.rows == grid.frame.columns:
        mirrors["with rows and columns swapped"] = cells.T
    for how, mirrored in mirrors.items():
        source = mirrored.ravel()[grid.cell_of_state]  # whose answer stands in each state's cell
        is_unmarked = (source < 0) | grid.terminal[source]  # walls, and terminals' labels
        states = model.pair_state
        pairs = np.arange(model.pair_count) - model.first_pair[states]
        pairs += model.first_pair[source[states]]
        pairs[is_unmarked[states] | (pairs >= model.first_pair[source[states] + 1])] = -1
        key = FixedKey(
            model,
            pick(exercise.values, source),
            pick(exercise.q, pairs),
            pick(exercise.tied, pairs, False),
            exercise.error_bound,
        )
        message = (
            f"The answers are right, but the table is {how}: its top left cell is "
            f"{grid.frame.name(0)}, as on the map."
        )
        unmarked = frozenset(np.flatnonzero(is_unmarked).tolist())
        yield Mistake("flipped", message, key, says_nothing_of=unmarked, shows_in_actions=True)


def _other_actions(exercise: Exercise) -> Iterator[Mistake]:
    model = exercise.model
    if exercise.policy:
        message = (
            "The best action was taken. To evaluate a policy, weigh the actions by its own chances."
        )
        mistaken = replace(exercise, policy=None)
        yield Mistake("max_instead_of_policy", message, mistaken, _last_step(mistaken, exercise))
        return
    if len(model.actions) <= MOST_FIXED_ACTIONS:
        for action, name in enumerate(model.actions):
            if 2 * np.count_nonzero(model.action == action) <= np.count_nonzero(~model.terminal):
                continue  # most states do not have it
            policy = Policy.choosing(first_best(model, (model.action == action).astype(float)))
            message = (
                f"The action {name} was taken everywhere, rather than the best one in each state."
            )
            yield Mistake("not_best_action", message, replace(exercise, policy=policy))
    worst = replace(exercise, model=model.changed(minimise=not model.minimise))
    yield Mistake("not_best_action", "The worst action was taken, rather than the best.", worst)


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
