"""Explore a problem that is given as Python functions, from its start states."""

from array import array
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from mdpsolve import progress
from mdpsolve.arrays import Numbers
from mdpsolve.errors import InputError, TooLarge
from mdpsolve.model.python.array_checks import Rows, floats
from mdpsolve.model.python.from_arrays import BuildArguments, PairRows, build_arguments
from mdpsolve.model.python.labels import list_or_mapping
from mdpsolve.model.python.objects import ObjectNames
from mdpsolve.model.rescaled import Start, rescaled_start
from mdpsolve.model.validation import check_size, first_bad_sum, sum_error

Starts: TypeAlias = Iterable[Hashable] | Mapping[Any, Any]
ActionsOf: TypeAlias = Callable[[Any], Iterable[Hashable]]
OutcomesOf: TypeAlias = Callable[[Any, Any], Iterable[tuple[Any, Hashable, Any]]]

# The size is checked, and progress reported, after this many states.
STATES_BETWEEN_CHECKS = 1_000


class Explored(NamedTuple):
    arguments: BuildArguments
    start: Start


def explore(starts: Starts, actions: ActionsOf, outcomes: OutcomesOf) -> Explored:
    """States and actions are numbered in the order in which they are met."""
    first_states, chances = _starts(starts)
    explorer = Explorer(first_states, actions, outcomes)
    explorer.run()
    if not explorer.action_number:
        raise InputError("no start state has an action, so there is nothing to solve")
    states = ObjectNames(explorer.states, "states")
    action_names = ObjectNames(list(explorer.action_number), "actions")
    terminals = dict.fromkeys(explorer.terminals)
    arguments = build_arguments(explorer.rows(), terminals, states, action_names)
    return Explored(arguments, rescaled_start(np.pad(chances, (0, len(states) - len(chances)))))


def _starts(starts: Starts) -> tuple[list[Hashable], Numbers]:
    starts = list_or_mapping(starts, "starts")
    if isinstance(starts, str) or not isinstance(starts, Iterable):
        raise InputError("starts is a list of states", f"for one state, write [{starts!r}]")
    listed = list(starts)
    for state in listed:
        _require_hashable(state, "the start state")
    states = list(dict.fromkeys(listed))
    if not states:
        raise InputError("starts holds no state")
    if not isinstance(starts, Mapping):
        return states, np.full(len(states), 1 / len(states))
    chances = floats(list(starts.values()), "the start's chances")
    if not (chances >= 0).all():
        raise InputError("the start's chances must be between 0 and 1")
    if first_bad_sum(chances) is not None:
        raise sum_error("the start", chances.tolist())
    return states, chances


def _require_hashable(value: object, what: str) -> None:
    try:
        hash(value)
    except TypeError:
        raise InputError(
            f"{what} {value!r} could be changed, so it cannot be told from the others",
            "use numbers, strings and tuples, rather than lists, sets or arrays",
        ) from None


class Explorer:
    """Breadth first. A fault inside the user's own functions is passed on as it is."""

    def __init__(self, starts: list[Hashable], actions: ActionsOf, outcomes: OutcomesOf) -> None:
        self._actions, self._outcomes = actions, outcomes
        self.states = list(starts)
        self.terminals: list[int] = []
        self.action_number: dict[Hashable, int] = {}
        self._state_number = {state: number for number, state in enumerate(starts)}
        self._pair_state, self._pair_action = array("q"), array("q")
        self._first_outcome, self._successor = array("q", [0]), array("q")
        self._probability, self._reward = array("d"), array("d")

    def run(self) -> None:
        for number, state in enumerate(self.states):  # the list grows as it is read
            if number % STATES_BETWEEN_CHECKS == 0:
                self._check_size(number)
            legal = self._actions(state)
            if isinstance(legal, str) or not isinstance(legal, Iterable):
                raise InputError(
                    f"actions({state!r}) gave {legal!r}, not a list of actions",
                    "at a terminal, give an empty list",
                )
            pairs_before = len(self._pair_state)
            for action in legal:
                _require_hashable(action, "the action")
                self._pair_state.append(number)
                known = self.action_number
                self._pair_action.append(known.setdefault(action, len(known)))
                self._add_outcomes(state, action)
            if len(self._pair_state) == pairs_before:
                self.terminals.append(number)

    def _check_size(self, done: int) -> None:
        progress.report("exploring the states", done)
        try:
            check_size(len(self.states), len(self._successor))
        except TooLarge as error:
            error.advice = f"the latest state is {self.states[-1]!r}: does it lack a bound?"
            raise

    def _add_outcomes(self, state: Hashable, action: Hashable) -> None:
        numbers, outcomes = self._state_number, self._outcomes(state, action)
        if not isinstance(outcomes, Iterable):
            raise _bad_outcome(state, action, outcomes)
        for outcome in outcomes:
            try:
                probability, next_state, reward = outcome
                if probability == 0:  # where it leads may be no state at all
                    continue
                self._probability.append(probability)
                self._reward.append(reward)
            except (TypeError, ValueError, OverflowError):
                raise _bad_outcome(state, action, outcome) from None
            try:
                number = numbers.setdefault(next_state, len(numbers))
            except TypeError:
                _require_hashable(next_state, "the next state")
                raise
            if not -np.inf < self._reward[-1] < np.inf:
                raise InputError(f"outcomes({state!r}, {action!r}) gave the reward {reward}")
            if number == len(self.states):
                self.states.append(next_state)
            self._successor.append(number)
        self._first_outcome.append(len(self._successor))

    def rows(self) -> PairRows:
        check_size(len(self.states), len(self._successor))
        matrix = Rows(
            data=np.array(self._probability),
            indices=np.array(self._successor),
            indptr=np.array(self._first_outcome),
            columns=len(self.states),
        )
        return PairRows(
            matrix=matrix,
            state=np.array(self._pair_state),
            action=np.array(self._pair_action),
            reward=np.array(self._reward),
            by_outcome=True,
            single_precision=False,
            notes=[],
        )


def _bad_outcome(state: Hashable, action: Hashable, found: object) -> InputError:
    return InputError(
        f"outcomes({state!r}, {action!r}) gave {found!r}",
        "it must give a list of (probability, next state, reward), each with two numbers",
    )
