"""The `gymnasium` kind, and any table `P[s][a]` of (probability, next state, reward, ends)."""

import warnings
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any

import numpy as np

from mdpsolve.errors import InputError, Place, missing_extra, quote
from mdpsolve.model.model import Model
from mdpsolve.model.python.objects import name_of
from mdpsolve.readers import table
from mdpsolve.readers.expressions.context import Context
from mdpsolve.readers.kinds.gym_options import read_options
from mdpsolve.readers.sheets.cells import flag_in, number_in
from mdpsolve.readers.sheets.frames import as_cell
from mdpsolve.readers.syntax.nodes import Node, Text, as_node


def read(node: Node, context: Context) -> Model:
    fields: dict[str, Node] = {"id": node}
    if not isinstance(node, Text):
        fields = node.as_mapping("an environment's keys").by_name()
    if "id" not in fields:
        raise node.error("`gymnasium` needs the key 'id'", "for example, id: FrozenLake-v1")
    environment = _make(fields.pop("id"), fields, context)
    keys, rows = table_of(environment.P)
    model = table.build(rows._replace(place=lambda *_: node.place), keys, context)
    start = getattr(environment, "initial_state_distrib", None)
    if start is None or not np.isfinite(start).all():  # a lake with no S has a start of 0/0
        return model
    return model.changed(start=context.array(list(map(cache(number_in), start.tolist()))))


def is_table(given: Mapping[Any, Any]) -> bool:
    """Whether a mapping leads from states to actions, and from those to lists."""
    by_action = [
        _by_key(each).values() for each in given.values() if isinstance(each, Mapping | list)
    ]
    return len(by_action) == len(given) and any(
        isinstance(outcomes, list | tuple) for each in by_action for outcomes in each
    )


def _by_key(given: Any) -> Mapping[Any, Any]:
    return given if isinstance(given, Mapping) else dict(enumerate(given))


def table_of(P: Mapping[Any, Any]) -> tuple[dict[str, Node], table.Table]:
    """The keys that a problem file would have, and the transitions."""
    rows = []
    for state in P:
        for action, outcomes in _by_key(P[state]).items():
            try:
                for chance, reached, reward, ends in map(as_cell, outcomes or [None]):
                    paid = (_snapped(chance), _snapped(reward))
                    rows.append((state, action, reached, *paid, {True: 1, False: 0}[flag_in(ends)]))
            except (TypeError, ValueError, KeyError):
                cause = "expected a list of (probability, next state, reward, terminated)"
                raise InputError(cause, "", Place(f"P[{state!r}][{action!r}]")) from None
    *columns, flags = zip(*rows, strict=True)
    names = {
        "states": _in_order([*P, *columns[2]]),
        "actions": _in_order(columns[1]),
        # A state is over if it has no actions, or if only the end of an episode leads to it.
        "terminals": [state for state in P if not P[state]]
        + list({row[2] for row in rows if row[2] not in P and row[-1]}),
    }
    return {
        key: as_node(list(map(name_of, each)), "P") for key, each in names.items()
    }, table.Table(
        lambda: [columns],
        lambda row, _: Place(f"P[{rows[row][0]!r}][{rows[row][1]!r}]"),
        ends=np.array(flags, dtype=bool),
    )


def _in_order(names: Any) -> list[Any]:
    """Numbers rise, so that a state's number is its position. Others stay as they are met."""
    distinct = list(dict.fromkeys(map(as_cell, names)))
    return sorted(distinct) if all(isinstance(each, int) for each in distinct) else distinct


@lru_cache(1_000, typed=True)
def _snapped(value: Any) -> Any:
    """Environments compute (1 - 1/3)/2 in floats, and mean 1/3."""
    return float(number_in(value)) if isinstance(value, float) and np.isfinite(value) else value


def _make(name_node: Node, fields: dict[str, Node], context: Context) -> Any:
    name = name_node.as_text("an environment's id")
    if ":" in name:
        raise name_node.error(
            f"the id {quote(name)} would make Gymnasium import a module",
            "use a registered id, with no colon",
        )
    options = read_options(fields, context)
    try:
        import gymnasium
    except ImportError:
        raise missing_extra("a `gymnasium` problem", "gym") from None
    try:
        with warnings.catch_warnings(action="ignore"):
            wrapped = gymnasium.make(name, **options)
    except Exception as error:  # an environment may raise anything at a bad key
        raise name_node.error(f"Gymnasium could not make {quote(name)}: {error}") from None
    environment = wrapped.unwrapped
    if not isinstance(getattr(environment, "P", None), dict):
        raise name_node.error(
            f"{quote(name)} has no table of transitions",
            "FrozenLake, CliffWalking and Taxi have one",
        )
    if wrapped.spec and wrapped.spec.id != name:
        context.notes.append(f"The id {quote(name)} was taken to mean {wrapped.spec.id}.")
    if wrapped.spec and wrapped.spec.max_episode_steps:
        context.step_limit = wrapped.spec.max_episode_steps
    return environment
