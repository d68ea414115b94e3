"""A policy as a table with the columns `state` and `action`, which a result has, or in pandas."""

from itertools import chain
from typing import Any

from mdpsolve.errors import InputError
from mdpsolve.model.model import Model
from mdpsolve.model.names import Names
from mdpsolve.model.python.labels import by_label, fit, is_default, is_unlabelled
from mdpsolve.model.python.objects import name_of
from mdpsolve.readers.expressions.context import Context
from mdpsolve.readers.sheets.cells import respellings
from mdpsolve.readers.sheets.frames import columns_of, sheet_of
from mdpsolve.readers.sheets.headings import headed, one_of_each
from mdpsolve.readers.sheets.sheet import Sheet
from mdpsolve.readers.syntax.nodes import Entries, Node, Text, as_node
from mdpsolve.readers.syntax.text import Origin


def stages_in(sheet: Sheet, model: Model) -> list[Node]:
    """From states to actions, for each value of `steps_left`. Empty for any other sheet."""
    if not sheet.find_header(headed("state", "action")):
        return []
    found = {
        name: [at for at, heading in enumerate(sheet.header) if heading.lower().strip() == name]
        for name in ("state", "action", "steps_left")
    }
    at = one_of_each(sheet, {name: positions for name, positions in found.items() if positions})
    stages: dict[str, Entries] = {}
    for row, action in enumerate(sheet.columns[at["action"]]):
        if action != "":  # a terminal has none
            left = sheet.node(row, at["steps_left"]).text if "steps_left" in at else "0"
            stage = stages.setdefault(left, Entries([], sheet.origin, sheet.header_line))
            state = _known(sheet.node(row, at["state"]), model.states)
            stage.pairs.append((state, _known(sheet.node(row, at["action"]), model.actions)))
    by_number = {left: Context().number(Text(left, sheet.origin)) for left in stages}
    return [stages[left] for left in sorted(stages, key=by_number.__getitem__, reverse=True)]


def _known(cell: Text, names: Names) -> Text:
    """1 for pandas' 1.0, unless the model has that very name."""
    if names.find(cell.text) is None:
        cell.text = respellings([cell.text]).get(cell.text, cell.text)
    return cell


def is_plain_array(policy: Any, model: Model) -> bool:
    """Whether a Series holds action numbers, and no number in it could be another's name."""
    names = chain(enumerate(model.states), enumerate(model.actions))
    is_numbered = policy.ndim == 1 and policy.dtype.kind in "iu" and is_default(policy.index)
    return is_numbered and all(
        name == str(at) or not name.lstrip("-").isdigit() for at, name in names
    )


def labelled_stages(policy: Any, model: Model) -> list[Node]:
    """From a Series of actions, or a frame with a column `action` or a column for each action."""
    are_by_position = is_default(policy.index)
    if len(policy) == model.state_count and is_unlabelled(policy.index, model.states):
        policy = policy.set_axis(list(model.states))
    if policy.ndim == 1:
        return [as_node(_actions_by_state(policy.dropna(), model, are_by_position), "policy")]
    if policy.shape[1] and fit(policy.columns, model.actions):
        rows = by_label(policy.dropna(how="all").fillna(0), "the policy")
        mixes = {state: {a: p for a, p in row.items() if p != 0} for state, row in rows.items()}
        return [as_node(mixes, "policy")]
    if stages := stages_in(sheet_of(columns_of(policy), Origin("policy")), model):
        return stages
    raise InputError(
        "a policy as a frame needs a column `action`, or a column of chances for each action",
        "the states are its index, or a column `state`",
    )


def _actions_by_state(actions: Any, model: Model, are_by_position: bool) -> dict[str, Any]:
    """A terminal may have no action. Whole numbers that are not all names are action numbers."""
    given = by_label(actions, "the policy")
    named = {
        state: each if isinstance(each, dict) else name_of(each)
        for state, each in given.items()
        if each != ""
    }
    if actions.dtype.kind not in "iu":
        return named
    acting = [state for state in given if not model.terminal[model.find_state(state)]]
    if not all(0 <= given[state] < len(model.actions) for state in acting):
        return named
    numbered = named | {state: model.actions[given[state]] for state in acting}
    if not fit((named[state] for state in acting), model.actions):
        return numbered
    if numbered != named and are_by_position:
        raise InputError(
            "the policy's numbers could be the names of actions or their positions",
            "add .astype(str) for names, or .to_numpy() for positions",
        )
    return named
