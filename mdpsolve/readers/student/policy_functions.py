"""A policy given in Python as a function of the state."""

import inspect
from collections import namedtuple
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mdpsolve.errors import InputError, listing, quote, suggest
from mdpsolve.model.columns import action_columns, state_columns, value_name, whole_numbers
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.model.python.labels import by_label, is_pandas
from mdpsolve.model.python.objects import ObjectNames, name_of
from mdpsolve.readers.expressions.context import Context
from mdpsolve.readers.expressions.vectors import entry_name
from mdpsolve.readers.state_maps import state_formulas
from mdpsolve.readers.student import policies


def from_function(function: Callable[..., Any], model: Model) -> Policy:
    """It returns an action, its variables' values, or actions' chances. Terminals are left out."""
    vectors = _vectors(model)
    states, ask = _states_for_python(model), _asking(function, model, vectors)
    variables = list(action_columns(model))
    mapping: dict[str, object] = {}
    for state in np.flatnonzero(~model.terminal).tolist():
        answer = ask(states[state])
        name = model.states[state]
        if is_pandas(answer, "Series"):
            answer = by_label(answer, "the policy")
        if isinstance(answer, Mapping) and not vectors.keys().isdisjoint(answer):
            answer = _by_entry(answer, vectors)
        if isinstance(answer, Mapping) and variables and set(answer) == set(variables):
            values = tuple(answer[variable] for variable in variables)
            answer = values if len(values) > 1 else values[0]
        if isinstance(answer, Mapping):
            mapping[name] = {_action(each, name, model): answer[each] for each in answer}
        else:
            mapping[name] = _action(answer, name, model)
    name = getattr(function, "__name__", "")
    policy = policies.from_python(mapping, model)
    return replace(policy, name=name) if name.isidentifier() else policy


def _vectors(model: Model) -> dict[str, list[str]]:
    """Those of a rules model's states and actions, each with the names of its entries."""
    formulas = state_formulas(model, Context())
    lengths = formulas.vocabulary.vectors if formulas else {}
    vectors = {name: [entry_name(name, at) for at in range(n)] for name, n in lengths.items()}
    variables = {*state_columns(model), *action_columns(model)}
    return {name: entries for name, entries in vectors.items() if entries[0] in variables}


def _by_entry(answer: Mapping[Any, Any], vectors: dict[str, list[str]]) -> dict[Any, Any]:
    """A vector may be given as a sequence, or as one value for all its entries."""
    spread: dict[Any, Any] = {}
    for name, value in answer.items():
        entries = vectors.get(name, [name])
        values = list(value) if np.ndim(value) else [value] * len(entries)
        if len(values) != len(entries):
            raise InputError(
                f"the policy gave {quote(name)} {len(values)} entries, and not {len(entries)}"
            )
        spread |= dict(zip(entries, values, strict=True))
    return spread


def _action(answer: object, state: str, model: Model) -> str:
    """The name of the action that was returned. A rules model's reals go by their first digits."""
    spellings = [name_of(answer)]
    if model.layout is not None:
        parts = answer if isinstance(answer, tuple) else [answer]
        spellings.append(",".join(map(value_name, parts)))
    for spelling in spellings:
        if (action := model.actions.find(spelling)) is not None:
            return model.actions[action]
    raise InputError(
        f"the policy returned {answer!r} for the state {quote(state)}, which is not an action",
        suggest(spellings[0], model.actions),
    )


def _asking(
    function: Callable[..., Any], model: Model, vectors: dict[str, list[str]]
) -> Callable[[Any], Any]:
    """Parameters named after a state's variables get those, in whatever order they stand.

    Other parameters, as in `lambda x, y: ...`, get the state's parts one by one.
    """
    try:
        signature = inspect.signature(function)
    except ValueError:  # a built-in that does not say
        return function
    variables, listed = _variables(model), signature.parameters.values()
    parameters = [p for p in listed if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    required = [each.name for each in parameters if each.default is each.empty]
    places: dict[str, int | slice] = {name: index for index, name in enumerate(variables)}
    for name, entries in vectors.items():
        if entries[0] in variables:
            places[name] = slice(variables.index(entries[0]), variables.index(entries[-1]) + 1)
    named = {each.name: places[each.name] for each in parameters if each.name in places}
    if named and named.keys() >= set(required):

        def ask(state: Any) -> Any:
            bound = signature.bind_partial()
            bound.arguments.update({name: state[index] for name, index in named.items()})
            return function(*bound.args, **bound.kwargs)

        return ask
    if any(named.get(each.name, index) != index for index, each in enumerate(parameters)):
        stray = next(name for name in required if name not in named)
        raise InputError(
            f"the policy's parameter {quote(stray)} is not a variable of the state",
            f"name each of them after one of {listing(variables)}",
        )
    spreads = len(required) > 1
    return lambda state: (
        function(*state) if spreads and isinstance(state, tuple) else function(state)
    )


def _variables(model: Model) -> list[str]:
    """The names of a state's parts, if it has several and they have names."""
    if isinstance(model.states, ObjectNames):
        kinds = {getattr(state, "_fields", ()) for state in model.states.objects}
        return list(kinds.pop()) if len(kinds) == 1 else []
    names = list(state_columns(model))
    return names if len(names) > 1 else []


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
