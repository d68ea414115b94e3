"""The key `terminals` and the option --terminal: states, with or without values of their own."""

from fractions import Fraction

from mdpsolve.errors import InputError, quote, suggest
from mdpsolve.model.names import Names
from mdpsolve.readers.expressions.context import Context
from mdpsolve.readers.syntax.nodes import Entries, Node, Text, WholeNumber

OPTION = "--terminal"  # its key among the fields of a problem


def terminal_nodes(node: Node | None) -> list[tuple[Node, Node | None]]:
    """Each name and its value, from one name, a list of names, or a mapping to values."""
    if node is None or node.is_empty:
        return []
    if isinstance(node, Entries):
        return [(key, None if each.is_empty or each.is_null else each) for key, each in node.pairs]
    terminals: list[tuple[Node, Node | None]] = []
    for item in [node] if isinstance(node, Text) else node.as_list("a list of states"):
        # A list may hold mappings, as in [win: 1, draw].
        terminals += terminal_nodes(item) if isinstance(item, Entries) else [(item, None)]
    return terminals


def find_terminals(
    node: Node | None, states: Names, context: Context
) -> dict[int, Fraction | None]:
    """Each terminal, with its own value if it has one. An option writes that as STATE=VALUE."""
    worths: dict[int, Fraction | None] = {}
    for item, value in terminal_nodes(node):
        name = item.as_name("the name of a state")
        with item.blamed():
            if isinstance(item, WholeNumber):
                state: int | None = states.checked_position(int(name))
            elif (state := _find(name, states)) is None and "=" in name and item.origin.is_option:
                name, _, typed = map(str.strip, name.rpartition("="))
                state, value = _find(name, states), Text(typed, item.origin)
            if state is None:
                raise InputError(f"there is no state {quote(name)}", suggest(name, states))
        worth = None if value is None else context.reward(value)
        if worths.setdefault(state, worth) != worth:
            raise item.error(f"the terminal {quote(name)} has two values")
    return worths


def _find(name: str, states: Names) -> int | None:
    """In a table that pandas wrote, 2 may be named 2.0."""
    spellings = (name, f"{name}.0", f"{name},0", name.removesuffix(".0"))
    return next((state for state in map(states.find, spellings) if state is not None), None)
