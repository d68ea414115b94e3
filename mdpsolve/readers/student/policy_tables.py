"""A policy as a table with the columns `state` and `action`, which a result has, or in pandas."""

from itertools import chain
from typing import Any

from mdpsolve.errors import InputError
from mdpsolve.model.model import Model
from mdpsolve.model.names import Names
from mdpsolve.model.python.labels import by_label, fit, is_default, is_unlabelled
from mdpsolve.model.python.objects import name_of
from mdpsolve.readers.formats.csv_header import LINES_BEFORE_HEADER, SEPARATORS, split_line
from mdpsolve.readers.formats.csv_names import respellings
from mdpsolve.readers.syntax.nodes import Entries, Text
from mdpsolve.readers.syntax.text import Origin


def as_mappings(origin: Origin, model: Model) -> list[Entries]:
    """From states to actions, for each value of `steps_left`. Empty for any other text."""
    lines = origin.text.split("\n")
    for number, line in enumerate(lines[:LINES_BEFORE_HEADER]):
        for separator in SEPARATORS:
            header = [cell.strip().lower() for cell in split_line(line, separator)]
            if "state" in header and "action" in header:
                return _stages(origin, lines, number, header, separator, model)
    return []


def _stages(
    origin: Origin,
    lines: list[str],
    header_line: int,
    header: list[str],
    separator: str,
    model: Model,
) -> list[Entries]:
    by_steps_left: dict[str, Entries] = {}
    for number, line in enumerate(lines[header_line + 1 :], header_line + 1):
        row = dict(zip(header, map(str.strip, split_line(line, separator)), strict=False))
        if row.get("action"):  # a terminal has none
            stage = Entries([], origin, header_line)
            stage = by_steps_left.setdefault(row.get("steps_left", ""), stage)
            state = Text(_known(row.get("state", ""), model.states), origin, number)
            action = Text(_known(row["action"], model.actions), origin, number)
            stage.pairs.append((state, action))
    if all(map(str.isdecimal, by_steps_left)):
        return [by_steps_left[steps] for steps in sorted(by_steps_left, key=float, reverse=True)]
    return list(by_steps_left.values())


def _known(cell: str, names: Names) -> str:
    """1 for pandas' 1.0, unless the model has that very name."""
    whole = respellings([cell]).get(cell)
    return whole if whole and names.find(cell) is None else cell


def is_plain_array(policy: Any, model: Model) -> bool:
    """Whether a Series holds action numbers, and no number in it could be another's name."""
    names = chain(enumerate(model.states), enumerate(model.actions))
    is_numbered = policy.ndim == 1 and policy.dtype.kind in "iu" and is_default(policy.index)
    return is_numbered and all(
        name == str(at) or not name.lstrip("-").isdigit() for at, name in names
    )


def labelled_stages(policy: Any, model: Model) -> list[dict[str, Any]]:
    """From a Series of actions, or a frame with a column `action` or a column for each action."""
    if policy.ndim == 1:
        return [_actions_by_state(policy, model)]
    if policy.shape[1] and fit(policy.columns, model.actions):
        rows = by_label(_with_states(policy, model).dropna(how="all").fillna(0), "the policy")
        return [{state: {a: p for a, p in row.items() if p != 0} for state, row in rows.items()}]
    table = policy.rename(columns=_heading).rename_axis(list(map(_heading, policy.index.names)))
    levels = [name for name in ("state", "steps_left") if name in table.index.names]
    if levels := [name for name in levels if name not in table]:
        table = table.reset_index(levels)
    if list(table).count("action") != 1 or list(table).count("state") > 1:
        raise InputError(
            "a policy as a frame needs a column `action`, or a column of chances for each action",
            "the states are its index, or a column `state`",
        )
    if "state" in table:
        table = table.set_index("state")
    stages = [table]
    if "steps_left" in table:
        stages = [stage for _, stage in table.groupby(table.steps_left.astype(float).to_numpy())][
            ::-1
        ]
    return [_actions_by_state(stage["action"], model, are_names=True) for stage in stages]


def _heading(label: Any) -> Any:
    return label.strip().lower() if isinstance(label, str) else label


def _with_states(policy: Any, model: Model) -> Any:
    if len(policy) == model.state_count and is_unlabelled(policy.index, model.states):
        return policy.set_axis(list(model.states))
    return policy


def _actions_by_state(actions: Any, model: Model, are_names: bool = False) -> dict[str, Any]:
    """A terminal may have no action. Whole numbers that are not all names are action numbers."""
    given = by_label(_with_states(actions, model).dropna(), "the policy")
    named = {
        state: each if isinstance(each, dict) else name_of(each)
        for state, each in given.items()
        if each != ""
    }
    if are_names or actions.dtype.kind not in "iu":
        return named
    acting = [state for state in given if not model.terminal[model.find_state(state)]]
    if not all(0 <= given[state] < len(model.actions) for state in acting):
        return named
    numbered = named | {state: model.actions[given[state]] for state in acting}
    if not fit((named[state] for state in acting), model.actions):
        return numbered
    if numbered != named and is_default(actions.index):
        raise InputError(
            "the policy's numbers could be the names of actions or their positions",
            "add .astype(str) for names, or .to_numpy() for positions",
        )
    return named
