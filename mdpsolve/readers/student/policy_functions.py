"""A policy given in Python as a function of the state."""

import inspect
from collections import namedtuple
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mdpsolve.errors import InputError, quote
from mdpsolve.model.columns import state_columns, value_name, whole_numbers
from mdpsolve.model.model import Model
from mdpsolve.model.objects import ObjectNames, name_of
from mdpsolve.model.policy import Policy
from mdpsolve.readers.student import policies


def from_function(function: Callable[..., Any], model: Model) -> Policy:
    """It returns an action, or a mapping from actions to chances. Terminals are not asked about."""
    states, in_parts = _states_for_python(model), _takes_several(function)
    mapping = {}
    for state in np.flatnonzero(~model.terminal).tolist():
        given = states[state]
        answer = function(*given) if in_parts and isinstance(given, tuple) else function(given)
        if answer is None:
            raise InputError(f"the policy returned None for the state {quote(model.states[state])}")
        if isinstance(answer, Mapping):
            answer = {_action_name(action, model): chance for action, chance in answer.items()}
        else:
            answer = _action_name(answer, model)
        mapping[model.states[state]] = answer
    name = getattr(function, "__name__", "")
    policy = policies.from_python(mapping, model)
    return replace(policy, name=name) if name.isidentifier() else policy


def _action_name(action: object, model: Model) -> str:
    """A rules model's real values are named by their first few digits."""
    name = name_of(action)
    if model.layout is None or model.actions.find(name) is not None:
        return name
    if isinstance(action, tuple):
        return f"({','.join(map(value_name, action))})"
    return value_name(action)


def _takes_several(function: Callable[..., Any]) -> bool:
    """Whether it wants a state's parts one by one, as `lambda x, y: ...` does."""
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        return True
    except ValueError:  # a built-in that does not say
        pass
    return False


def _states_for_python(model: Model) -> Sequence[Any]:
    if isinstance(model.states, ObjectNames):
        return model.states.objects
    columns = {name: column.tolist() for name, column in state_columns(model).items()}
    if len(columns) > 1:
        state: Any = namedtuple("State", list(columns), rename=True)  # type: ignore[misc]
        return list(map(state, *columns.values()))
    if columns:
        return list(*columns.values())
    numbers = whole_numbers(model.states)
    if numbers is not None:
        return list(numbers.tolist())
    if model.grid:
        return [tuple(map(int, name.strip("()").split(","))) for name in model.states]
    return model.states
