"""Explore a problem that is given as Python functions, from its start states."""

from array import array
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

from mdpsolve import progress
from mdpsolve.arrays import mask_of
from mdpsolve.errors import InputError, TooLarge
from mdpsolve.model.python.array_checks import floats
from mdpsolve.model.python.labels import list_or_mapping
from mdpsolve.model.python.objects import ObjectNames
from mdpsolve.model.python.pair_rows import PairRows
from mdpsolve.model.rescaled import Start, checked_start
from mdpsolve.model.validation import check_size

Starts: TypeAlias = Iterable[Hashable] | Mapping[Any, Any]
ActionsOf: TypeAlias = Callable[[Any], Iterable[Hashable]]
OutcomesOf: TypeAlias = Callable[[Any, Any], Iterable[tuple[Any, Hashable, Any]]]

# The size is checked, and progress reported, after this many states.
STATES_BETWEEN_CHECKS = 1_000


def explore(
    starts: Starts, actions: ActionsOf, outcomes: OutcomesOf
) -> tuple[dict[str, Any], Start]:
    """The arguments of `Model.build`, and the start.

    The search is breadth first, and numbers states and actions in the order in which it meets them.
    A fault inside the user's own functions is passed on as it is.
    """
    states, start = _starts(starts)
    state_number = {state: number for number, state in enumerate(states)}
    action_number: dict[Hashable, int] = {}
    pair_state, pair_action, first_outcome = array("q"), array("q"), array("q", [0])
    successor, probability, reward = array("q"), array("d"), array("d")
    for number, state in enumerate(states):  # the list grows as it is read
        if number % STATES_BETWEEN_CHECKS == 0:
            _check_size(states, number, len(successor))
        for action in _legal(actions, state):
            pair_state.append(number)
            pair_action.append(action_number.setdefault(action, len(action_number)))
            for chance, next_state, paid in _possible(outcomes, state, action):
                successor.append(state_number.setdefault(next_state, len(states)))
                probability.append(chance)
                reward.append(paid)
                if successor[-1] == len(states):
                    states.append(next_state)
            first_outcome.append(len(successor))
    if not action_number:
        raise InputError("no start state has an action, so there is nothing to solve")
    rows = PairRows(
        states=ObjectNames(states, "states"),
        actions=ObjectNames(list(action_number), "actions"),
        state=np.array(pair_state),
        action=np.array(pair_action),
        first_outcome=np.array(first_outcome),
        successor=np.array(successor),
        probability=np.array(probability),
        reward=np.array(reward),
    )
    terminals = np.flatnonzero(~mask_of(rows.state, len(states))).tolist()
    start = start._replace(chances=np.pad(start.chances, (0, len(states) - len(start.chances))))
    return rows.checked(dict.fromkeys(terminals)), start


def _starts(starts: Starts) -> tuple[list[Hashable], Start]:
    starts = list_or_mapping(starts, "starts")
    if isinstance(starts, str) or not isinstance(starts, Iterable):
        raise InputError("starts is a list of states", f"for one state, write [{starts!r}]")
    states = list(dict.fromkeys(_hashable(state, "the start state") for state in starts))
    if not states:
        raise InputError("starts holds no state")
    if not isinstance(starts, Mapping):
        return states, Start(np.full(len(states), 1 / len(states)))
    return states, checked_start(floats(list(starts.values()), "the start's chances"))


def _hashable(value: Hashable, what: str) -> Hashable:
    try:
        hash(value)
    except TypeError:
        raise InputError(
            f"{what} {value!r} could be changed, so it cannot be told from the others",
            "use numbers, strings and tuples, rather than lists, sets or arrays",
        ) from None
    return value


def _check_size(states: list[Hashable], done: int, transitions: int) -> None:
    progress.report("exploring the states", done)
    try:
        check_size(len(states), transitions)
    except TooLarge as error:
        error.advice = f"the latest state is {states[-1]!r}: does it lack a bound?"
        raise


def _legal(actions: ActionsOf, state: Hashable) -> Iterator[Hashable]:
    legal = actions(state)
    if isinstance(legal, str) or not isinstance(legal, Iterable):
        cause = f"actions({state!r}) gave {legal!r}, not a list of actions"
        raise InputError(cause, "at a terminal, give an empty list")
    return (_hashable(action, "the action") for action in legal)


def _possible(
    outcomes: OutcomesOf, state: Hashable, action: Hashable
) -> Iterator[tuple[float, Hashable, float]]:
    listed = outcomes(state, action)
    for outcome in listed if isinstance(listed, Iterable) else [listed]:
        try:
            chance, next_state, reward = outcome
            if chance == 0:  # where it leads may be no state at all
                continue
            chance, reward = array("d", (chance, reward))
        except (TypeError, ValueError, OverflowError):
            raise InputError(
                f"outcomes({state!r}, {action!r}) gave {outcome!r}",
                "it must give a list of (probability, next state, reward), each with two numbers",
            ) from None
        if not -np.inf < reward < np.inf:
            raise InputError(f"outcomes({state!r}, {action!r}) gave the reward {reward}")
        yield chance, _hashable(next_state, "the next state"), reward
