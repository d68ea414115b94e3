"""Keys that say something about each state: `start`, `initial_values` and their like."""

from typing import TYPE_CHECKING

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import Numbers, filled, mask_of
from mdpsolve.errors import quote
from mdpsolve.model.layout import Variables
from mdpsolve.model.model import Model, Observations
from mdpsolve.model.names import Names
from mdpsolve.model.rescaled import Start, rescaled_start
from mdpsolve.model.terminals import EXIT, vanishing_initial_value
from mdpsolve.readers.expressions.context import Context
from mdpsolve.readers.starts import by_name
from mdpsolve.readers.syntax import yaml_tree
from mdpsolve.readers.syntax.nodes import Entries, Node, Text, WholeNumber, assignments
from mdpsolve.readers.syntax.text import Origin

if TYPE_CHECKING:
    from mdpsolve.readers.kinds.rules.by_state import StateFormulas


def state_formulas(model: Model, context: Context) -> "StateFormulas | None":
    """None unless the model's states are told by variables."""
    if not isinstance(model.layout, Variables):
        return None
    from mdpsolve.readers.kinds.rules.by_state import StateFormulas

    return StateFormulas(model, model.layout, context)


def by_state(
    node: Entries, model: Model, has_default: bool = True
) -> tuple[dict[int, Node], Node | None]:
    """The value of each state that a mapping names, and that of `default`, unless that is one."""
    named, default = dict[int, Node](), None
    for key, value in node.pairs:
        if (
            has_default
            and key.text.lower() == "default"
            and (model.grid or model.states.find(key.text) is None)
        ):
            is_repeated, default = default is not None, value
        else:
            with key.blamed():
                state = model.find_state(key.text)
            is_repeated, named[state] = state in named, value
        if is_repeated:
            raise key.error(f"{quote(key.text)} stands twice")
    return named, default


def read_start(node: Node, model: Model, context: Context) -> Start:
    start = model.zeros()
    if isinstance(model.layout, Variables):
        node = by_name(node, model.layout.states.space, context)
    if isinstance(node, Text) and "=" in node.text and model.states.find(node.text) is None:
        node = assignments(node)
    if isinstance(node, Entries):
        entries, _ = by_state(node, model, has_default=False)
        start[list(entries)] = context.array(
            context.typed_chances(entries.values(), "the start", node)
        )
        return rescaled_start(start, node.place)
    name = node.as_name("a state")
    if name.lower() == "uniform" and model.states.find(name) is None:
        return Start(model.even_start())
    with node.blamed():
        state = model.find_state(int(name) if isinstance(node, WholeNumber) else name)
    start[state] = model.number(1)
    return Start(start)


def read_initial_values(node: Node, model: Model, context: Context) -> Numbers:
    values = model.zeros()
    formulas = state_formulas(model, context)
    if formulas and formulas.is_formula(node):
        return formulas.initial_values(node)
    if isinstance(node, Text) and "=" in node.text and "==" not in node.text:
        node = assignments(node)
    named, default = by_state(node, model) if isinstance(node, Entries) else ({}, node)
    if default is not None:
        values[~model.terminal] = model.number(context.number(default))
    values[list(named)] = context.array([context.number(value) for value in named.values()])
    return values


def read_initial_q(node: Node, model: Model, context: Context) -> Numbers:
    """One number, or for each state one number or a mapping from its actions."""
    q = model.changed(initial_q=None).first_q()
    if isinstance(node, Text) and node.text.startswith("{"):  # from --set
        node = yaml_tree.parse(Origin(node.origin.name, node.text))
    named, default = by_state(node, model) if isinstance(node, Entries) else ({}, node)
    if default is not None:
        q[:] = model.number(context.number(default))
    for state, row in named.items():
        entries = row.pairs if isinstance(row, Entries) else [(None, row)]
        for action, typed in entries:
            value = model.number(context.number(typed))
            with (action or typed).blamed():
                if model.terminal[state]:
                    if value:
                        raise vanishing_initial_value(model.states[state])
                elif action is None:
                    q[model.pairs(state)] = value
                else:
                    q[model.find_pair(state, model.find_action(action.text))] = value
    return q


def read_observations(node: Node, model: Model, context: Context) -> Observations:
    root = node.as_mapping("a mapping from states to the chances of observations")
    inner = [
        value for _, each in root.pairs if isinstance(each, Entries) for _, value in each.pairs
    ]
    by_action = any(isinstance(value, Entries) for value in inner)
    tables = {0: root}
    if by_action:
        tables = {}
        for key, value in root.pairs:
            with key.blamed():
                tables[model.find_action(key.text)] = value.as_mapping("a mapping from states")
        missing = [name for at, name in enumerate(model.actions) if at not in tables]
        if (model.successor == model.episode_end).any() and EXIT in missing:
            missing.remove(EXIT)  # nothing is seen once the episode has ended
        if missing:
            raise root.error(f"there are no observations for the action {quote(missing[0])}")
    names: dict[str, int] = {}
    rows = {
        action: _observation_rows(table, model, context, names) for action, table in tables.items()
    }
    shape = (len(model.actions) if by_action else 1, model.state_count, len(names))
    with root.blamed():
        limits.require(
            np.prod(shape, dtype=float), limits.OBSERVATION_ENTRIES, "chances of observations"
        )
    chances = filled(int(np.prod(shape)), 0, context.exact).reshape(shape)
    for action, table_rows in rows.items():
        for states, observed, row in table_rows:
            chances[action][np.ix_(states, observed)] = row
    return Observations(
        Names.listed(list(names)), np.broadcast_to(chances, (len(model.actions), *shape[1:]))
    )


def _observation_rows(
    table: Entries, model: Model, context: Context, names: dict[str, int]
) -> list[tuple[list[int], list[int], Numbers]]:
    """Some states, some observations, and the chance of each of those in each of these."""
    named, default = by_state(table, model)
    entries = [([state], value) for state, value in named.items()]
    rest = ~mask_of(np.array(list(named), dtype=int), model.state_count)
    if default is not None:
        entries.append((np.flatnonzero(rest).tolist(), default))
    elif rest.any():
        raise table.error(
            f"there are no observations for {model.name_states(rest)}",
            "add each of them, or a `default`",
        )
    rows = []
    for states, value in entries:
        if isinstance(value, Entries):
            seen = value.by_name()
            labels = list(seen)
            whose = "some observations"
            chances = context.array(context.typed_chances(seen.values(), whose, value))
            with value.blamed():
                chances = context.observation_chances(chances, whose)
        else:
            labels, chances = [value.as_text("an observation")], context.array([1])
        observed = [names.setdefault(label, len(names)) for label in labels]
        rows.append((states, observed, chances))
    return rows
