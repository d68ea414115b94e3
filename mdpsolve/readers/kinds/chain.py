"""The `chain` kind: a Markov reward process, which has no actions."""

from contextlib import suppress

from mdpsolve.errors import InputError, quote
from mdpsolve.model.model import Model
from mdpsolve.model.names import CHAIN_ACTION
from mdpsolve.model.python.pair_rows import NEXT, STATE
from mdpsolve.readers import table
from mdpsolve.readers.columns import listed_names
from mdpsolve.readers.expressions.context import Context, number
from mdpsolve.readers.kinds.matrices import MatrixReader
from mdpsolve.readers.kinds.transitions import listed_row, outcome_rows, pay, terminal_names
from mdpsolve.readers.syntax.nodes import Entries, Items, Node, Text
from mdpsolve.readers.table import Row

ROW_KEYS = ("state", "next_state", "probability", "reward")
ROW = "a row of [state, next state, probability, reward]"


def read(fields: dict[str, Node], context: Context) -> Model:
    node = fields["chain"]
    step = Text(CHAIN_ACTION, node.origin)
    rewards = fields.get("rewards")
    if isinstance(node, Entries):
        rows = _nested(node, step, fields)
    elif _is_matrix(node, context, has_reward=rewards is None):
        reader = MatrixReader(fields, node, context)
        by_name = isinstance(rewards, Entries)
        rows = reader.rows(step, node, None if by_name else rewards)
        if by_name:
            pay(fields, rows, (STATE, NEXT), context)
        return reader.model(rows, is_chain=True)
    else:
        items = node.as_list(f"a matrix, a mapping, or {ROW} for each")
        rows = [_row(item, step, has_reward=rewards is None) for item in items]
    if not rows:
        raise node.error("there are no transitions", f"give {ROW} for each")
    if isinstance(rewards, Items):
        fields = fields | {"rewards": _keyed_by_state(rewards, fields)}
    if rewards is not None:
        pay(fields, rows, (STATE, NEXT), context)
    return table.build(table.of_rows(rows, is_chain=True), fields, context)


def _nested(node: Entries, step: Text, fields: dict[str, Node]) -> list[Row]:
    terminals, rows = terminal_names(fields), []
    for state, outcomes in node.pairs:
        nowhere = outcomes.is_empty or (isinstance(outcomes, Entries) and not outcomes.pairs)
        if not (nowhere and state.text in terminals):
            rows += outcome_rows(state, step, outcomes)
    for _, _, successor, chance, _ in rows:
        if isinstance(chance, Entries):
            raise successor.error(
                f"{quote(successor.as_cell('a state'))} looks like an action, but a chain has none",
                "write `transitions` for `chain`",
            )
    return rows


def _is_matrix(node: Node, context: Context, has_reward: bool) -> bool:
    """Whether the first two columns hold probabilities, where rows of transitions have states."""
    if not isinstance(node, Items):
        return isinstance(node, Text) and node.style == "|"
    if not node.items or not all(isinstance(line, Items) for line in node.items):
        return False
    lines = [line.as_list(ROW) for line in node.items]
    with suppress(InputError):
        numbers = [[number(c.as_text("a cell"), context.parameters) for c in row] for row in lines]
        if len(numbers[0]) not in (3, 4):
            return True
        # States may be named by numbers too.
        if any(value.denominator != 1 for line in numbers for value in line[:2]):
            return True
        if any(len(line) not in (0, len(numbers)) or min(line, default=0) < 0 for line in numbers):
            return False
        if all(sum(line) in (0, 1) for line in numbers):
            return True
        # What is left is a matrix of counts, unless its third column can be the rows' chances.
        if any(value.denominator != 1 for line in numbers for value in line):
            return False
        totals = {sum(row[2] for row in numbers if row[:1] == line[:1]) for line in numbers if line}
        return len(numbers) != 3 + has_reward or not totals <= {1, 100}
    return False


def _row(node: Node, step: Text, has_reward: bool) -> Row:
    """A row has its own reward unless `rewards` gives them all."""
    advice = f"write {ROW}" if has_reward else "beside `rewards`, a row has no reward"
    state, successor, chance, *reward = listed_row(node, ROW_KEYS[: 3 + has_reward], advice)
    return [state, step, successor, chance, reward[0] if reward else Text("0", node.origin)]


def _keyed_by_state(rewards: Items, fields: dict[str, Node]) -> Entries:
    names = listed_names(fields["states"], "state") if "states" in fields else []
    if len(names) != len(rewards.items):
        raise rewards.error(
            "a list of rewards needs a list of `states` of the same length",
            "or write a mapping, such as {A: 1, B: 0}",
        )
    pairs = zip(names, rewards.items, strict=True)
    return Entries(
        [(Text(name, each.origin, each.line, each.column), each) for name, each in pairs],
        rewards.origin,
    )
