"""The `transitions` kind: rows, nested mappings, or a table in a file beside the problem."""

import re
from collections.abc import Sequence
from typing import TypeAlias

from mdpsolve import limits
from mdpsolve.errors import quote, suggest
from mdpsolve.model.model import Model
from mdpsolve.model.python.pair_rows import ACTION, NEXT, REWARD, STATE
from mdpsolve.model.terminals import vanishing_reward
from mdpsolve.readers import table
from mdpsolve.readers.expressions.context import Context
from mdpsolve.readers.sheets import sheet_named
from mdpsolve.readers.syntax.nodes import Entries, Items, Node, Text
from mdpsolve.readers.syntax.yaml_traps import refuse_split_items
from mdpsolve.readers.table import COLUMNS, Row, TransitionRows
from mdpsolve.readers.terminals import terminal_nodes

ROW = "a row of [state, action, next state, probability, reward]"
NO_ACTIONS = "if there is nothing to choose anywhere, write `chain` for `transitions`"
Columns: TypeAlias = tuple[int, ...]


def read(fields: dict[str, Node], context: Context) -> Model:
    node = fields["transitions"]
    if "rewards" in fields and not isinstance(node, Entries):
        raise fields["rewards"].error(
            "`rewards` goes with nested transitions", "give each row its reward as its fifth item"
        )
    if isinstance(node, Text) and node.text:
        return table.build(_beside(node, context), fields, context)
    if isinstance(node, Entries):
        rows = _nested(node, fields)
        if "rewards" in fields:
            pay(fields, rows, (STATE, ACTION, NEXT), context)
    else:
        rows = [_row(item) for item in node.as_list(ROW)]
    if not rows:
        raise node.error("there are no transitions", f"give {ROW} for each")
    return table.build(table.of_rows(rows), fields, context)


def _beside(node: Text, context: Context) -> TransitionRows:
    from mdpsolve.readers.formats import transition_sheet

    if not re.search(r"(?i)\.(csv|tsv|txt|xlsx)$", node.text):
        wanted = "rows, a mapping or the name of a .csv, .tsv or .xlsx file"
        raise node.error(f"expected {wanted}, found {quote(node.text)}")
    return transition_sheet.read(sheet_named(node, context.folder, limits.TABLE_BYTES))


def _row(node: Node) -> Row:
    if isinstance(node, Items) and len(node.items) == len(COLUMNS):
        return node.items
    if isinstance(node, Entries) and not any(key.text[:1] in "aA" for key, _ in node.pairs):
        raise node.error("a row needs the key 'action'", NO_ACTIONS)
    return listed_row(node, COLUMNS, f"write {ROW}; {NO_ACTIONS}")


def listed_row(node: Node, keys: Sequence[str], advice: str) -> Row:
    """From a mapping with these keys, or a list in their order."""
    if isinstance(node, Entries):
        return list(map(node.fields("a row", keys, keys).__getitem__, keys))
    items = node.as_list(f"a row of [{', '.join(keys)}]")
    if len(items) > len(keys):
        refuse_split_items(items[keys.index("probability") :])
    if len(items) != len(keys):
        raise node.error(f"this row has {len(items)} items, not {len(keys)}", advice)
    return items


def terminal_names(fields: dict[str, Node]) -> set[str]:
    return {name.as_name("a state") for name, _ in terminal_nodes(fields.get("terminals"))}


def outcome_rows(state: Text, action: Text, outcomes: Node) -> list[Row]:
    """From one next state, or a mapping from next states to probabilities. They pay nothing."""
    zero = Text("0", outcomes.origin)
    if isinstance(outcomes, Entries) and outcomes.pairs:
        return [[state, action, successor, chance, zero] for successor, chance in outcomes.pairs]
    outcomes.as_text("a next state, or a mapping from next states to probabilities")
    return [[state, action, outcomes, Text("1", outcomes.origin), zero]]


def _nested(node: Entries, fields: dict[str, Node]) -> list[Row]:
    terminals = terminal_names(fields)
    states = terminals | node.by_name().keys()
    rows = []
    for state, value in node.pairs:
        actions = value.as_mapping("a mapping from actions to outcomes").pairs
        if not actions and state.text not in terminals:
            raise state.error(
                f"the state {quote(state.text)} has no actions, and is not a terminal",
                "list it under `terminals`, or give it an action",
            )
        for action, outcomes in actions:
            if action.text in states and isinstance(outcomes, Text) and outcomes.text not in states:
                raise action.error(
                    f"{quote(action.text)} is a state, so this transition has no action",
                    f"write {state.text}: {{ACTION: {{{action.text}: {outcomes.text}, ...}}}}; "
                    + NO_ACTIONS,
                )
            rows += outcome_rows(state, action, outcomes)
    return rows


def pay(fields: dict[str, Node], rows: list[Row], levels: Columns, context: Context) -> None:
    """Put `rewards` on the rows. The levels of its mappings are keyed by these columns."""
    rewards = fields["rewards"]
    terminals = terminal_names(fields)
    acting = [row for row in rows if row[STATE].as_cell("a state") not in terminals]
    if isinstance(rewards, Entries):
        for state, reward in rewards.pairs:
            if state.text in terminals:
                require_no_reward(state.text, reward, context)
        others = [pair for pair in rewards.pairs if pair[0].text not in terminals]
        rewards = Entries(others, rewards.origin)
    _pay(rewards, acting, levels, [])


def require_no_reward(terminal: str, reward: Node, context: Context) -> None:
    if isinstance(reward, Entries):
        for _, inner in reward.pairs:
            require_no_reward(terminal, inner, context)
    elif amount := context.number(reward):
        with reward.blamed():
            raise vanishing_reward(terminal, amount)


def _pay(reward: Node, rows: list[Row], levels: Columns, path: list[str]) -> None:
    """Put a reward on all these rows, or follow its mapping down to fewer of them."""
    if not levels or not isinstance(reward, Entries):
        reward.as_text("a number")
        for row in rows:
            row[REWARD] = reward
        return
    rows_by_name: dict[str, list[Row]] = {}
    for row in rows:
        rows_by_name.setdefault(row[levels[0]].as_cell("a name"), []).append(row)
    for key, value in reward.pairs:
        if key.text not in rows_by_name:
            raise key.error(
                f"this reward would never be paid: {_why_not(levels[0], path, quote(key.text))}",
                suggest(key.text, list(rows_by_name)),
            )
        _pay(value, rows_by_name[key.text], levels[1:], [*path, quote(key.text)])


def _why_not(column: int, path: list[str], name: str) -> str:
    if column == STATE:
        return f"there is no state {name} with actions"
    if column == ACTION:
        return f"the state {path[0]} has no action {name}"
    if len(path) == 1:
        return f"{path[0]} never leads to {name}"
    return f"from {path[0]}, the action {path[1]} never leads to {name}"
