"""The `gymnasium` kind, and any table `P[s][a]` of (probability, next state, reward, ends)."""

import warnings
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any

import numpy as np

from mdpsolve.errors import InputError, Place, missing_extra, quote
from mdpsolve.model.model import Model
from mdpsolve.model.python.objects import name_of
from mdpsolve.model.python.pair_rows import ACTION, NEXT, STATE
from mdpsolve.readers import table
from mdpsolve.readers.expressions.context import Context
from mdpsolve.readers.kinds.gym_options import read_options
from mdpsolve.readers.sheets.cells import number_in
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
    lists = (each for actions in given.values() for each in _by_key(actions).values())
    nests = all(isinstance(actions, Mapping | list) for actions in given.values())
    return nests and any(isinstance(each, list | tuple) for each in lists)


def _by_key(given: Any) -> Mapping[Any, Any]:
    return given if isinstance(given, Mapping) else dict(enumerate(given))


def table_of(P: Mapping[Any, Any]) -> tuple[dict[str, Node], table.TransitionRows]:
    """The keys that a problem file would have, and the transitions."""
    rows: list[tuple[Any, ...]] = []
    for state in P:
        for action, outcomes in _by_key(P[state]).items():
            try:
                for chance, reached, reward, ends in map(as_cell, outcomes or [None]):
                    flag = (False, True).index(ends)
                    rows.append((state, action, reached, _snapped(chance), _snapped(reward), flag))
            except (TypeError, ValueError):
                cause = "expected a list of (probability, next state, reward, terminated)"
                raise InputError(cause, "", Place(f"P[{state!r}][{action!r}]")) from None
    *columns, flags = zip(*rows, strict=True)
    # A state is over if it has no actions, or if only the end of an episode leads to it.
    beyond = {row[NEXT] for row in rows if row[-1]} - {row[NEXT] for row in rows if not row[-1]}
    over = [*(state for state in P if not P[state]), *(beyond - P.keys())]
    names = {"states": [*P, *columns[NEXT]], "actions": columns[ACTION], "terminals": over}

    def place(row: int, _: int) -> Place:
        return Place(f"P[{rows[row][STATE]!r}][{rows[row][ACTION]!r}]")

    keys = {key: as_node(_in_order(each), "P") for key, each in names.items()}
    return keys, table.TransitionRows(lambda: [columns], place, ends=np.array(flags, dtype=bool))


def _in_order(names: Any) -> list[str]:
    """Numbers rise, so that a state's number is its position. Others stay as they are met."""
    distinct = list(map(as_cell, dict.fromkeys(names)))
    are_numbers = all(isinstance(each, int) for each in distinct)
    return list(map(name_of, sorted(distinct) if are_numbers else distinct))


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
