"""The `transitions` kind: rows, nested mappings, or a table in a file beside the problem."""

from mdpsolve import limits
from mdpsolve.errors import InputError, quote, suggest
from mdpsolve.model.model import Model
from mdpsolve.readers import table
from mdpsolve.readers.expressions.context import Context
from mdpsolve.readers.syntax import text
from mdpsolve.readers.syntax.nodes import Entries, Items, Node, Text
from mdpsolve.readers.syntax.yaml_traps import refuse_split_items
from mdpsolve.readers.table import COLUMNS, Table

ROW = "a row of [state, action, next state, probability, reward]"


def read(fields: dict[str, Node], context: Context) -> Model:
    node = fields["transitions"]
    if "rewards" in fields and not isinstance(node, Entries):
        raise fields["rewards"].error(
            "`rewards` goes with nested transitions", "give each row its reward as its fifth item"
        )
    if isinstance(node, Text) and node.text:
        return table.build(_beside(node, context), fields, context)
    rows = (
        _nested(node, fields) if isinstance(node, Entries) else list(map(_row, node.as_list(ROW)))
    )
    if not rows:
        raise node.error("there are no transitions", f"give {ROW} for each")
    try:
        columns = [[row[column].text for row in rows] for column in range(5)]  # type: ignore[attr-defined]
    except AttributeError:
        columns = [
            [row[column].as_name(f"the {name}") for row in rows]
            for column, name in enumerate(COLUMNS)
        ]
    return table.build(
        Table(lambda: [columns], lambda row, column: rows[row][column]), fields, context
    )


def _beside(node: Text, context: Context) -> Table:
    from mdpsolve.readers.formats import csv_table

    if not node.text.lower().endswith((".csv", ".tsv", ".txt")):
        raise node.error(
            f"expected rows, a mapping or the name of a .csv or .tsv file, found {quote(node.text)}"
        )
    try:
        origin = text.read(str(context.folder / node.text), limits.TABLE_BYTES)
    except InputError as error:
        raise node.error(f"{quote(node.text)}: {error.cause}", error.advice) from None
    return csv_table.parse(origin)


def _row(node: Node) -> list[Node]:
    if isinstance(node, Items) and len(node.items) == 5:
        return node.items
    if isinstance(node, Entries):
        fields = node.fields("a row", COLUMNS, COLUMNS)
        return [fields[name] for name in COLUMNS]
    items = node.as_list(ROW)
    refuse_split_items(items[3:])
    raise node.error(f"this row has {len(items)} items, not 5", f"write {ROW}")


def _nested(node: Entries, fields: dict[str, Node]) -> list[list[Node]]:
    listed = fields.get("terminals", Items([], node.origin))
    terminals = {
        each.as_name("a state")
        for each in (listed.items if isinstance(listed, Items) else [listed])
        if not each.is_empty
    }
    # For each state and action, the row of each next state.
    tree: dict[str, dict[str, dict[str, list[Node]]]] = {}
    one, zero = Text("1", node.origin), Text("0", node.origin)
    for state, actions in node.pairs:
        tree[state.text] = {}
        for action, outcomes in actions.as_mapping("a mapping from actions to outcomes").pairs:
            if isinstance(outcomes, Entries) and outcomes.pairs:
                chances = outcomes.pairs
            else:
                name = outcomes.as_text(
                    "a next state, or a mapping from next states to probabilities"
                )
                chances = [(Text(name, node.origin, outcomes.line, outcomes.column), one)]
            tree[state.text][action.text] = {
                to.text: [state, action, to, chance, zero] for to, chance in chances
            }
        if not tree[state.text] and state.text not in terminals:
            raise state.error(
                f"the state {quote(state.text)} has no actions, and is not a terminal",
                "list it under `terminals`, or give it an action",
            )
    if "rewards" in fields:
        rewards = fields["rewards"]
        for state, _ in rewards.pairs if isinstance(rewards, Entries) else []:
            if state.text in terminals:
                raise _terminal_reward(state, tree)
        _pay(rewards, tree, [])
    return [
        row
        for actions in tree.values()
        for outcomes in actions.values()
        for row in outcomes.values()
    ]


def _pay(reward: Node, branch: object, path: list[str]) -> None:
    """Put a reward on every row below a branch of the tree, or follow its mapping down."""
    if isinstance(branch, list):
        branch[table.REWARD] = reward
        reward.as_text("a number")
    elif isinstance(branch, dict) and isinstance(reward, Entries):
        for key, value in reward.pairs:
            if key.text not in branch:
                causes = [
                    "there is no state {name} with actions",
                    "the state {0} has no action {name}",
                    "from {0}, the action {1} never leads to {name}",
                ]
                cause = causes[len(path)].format(*map(quote, path), name=quote(key.text))
                raise key.error(
                    f"this reward would never be paid: {cause}", suggest(key.text, list(branch))
                )
            _pay(value, branch[key.text], [*path, key.text])
    elif isinstance(branch, dict):
        for name, child in branch.items():
            _pay(reward, child, [*path, name])


def _terminal_reward(state: Text, tree: dict[str, dict[str, dict[str, list[Node]]]]) -> InputError:
    arrivals = (
        (s, a) for s, actions in tree.items() for a, rows in actions.items() if state.text in rows
    )
    source, action = next(arrivals, ("STATE", "ACTION"))
    return state.error(
        f"this reward would never be paid: {quote(state.text)} is a terminal, where "
        "nothing is done",
        f"pay it on the way in, as in  {source}: {{{action}: {{{state.text}: REWARD}}}}",
    )
