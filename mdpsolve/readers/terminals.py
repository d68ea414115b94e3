"""The key `terminals` and the option --terminal: states, with or without values of their own."""

from collections.abc import Callable
from typing import NamedTuple

from mdpsolve.readers.syntax.nodes import Entries, Node, Text


class Terminal(NamedTuple):
    name: str
    node: Node
    worth: Node | None = None


def listed_terminals(node: Node | None, is_state: Callable[[str], bool]) -> list[Terminal]:
    """From one name, a list of names, or a mapping from names to values."""
    if node is None or node.is_empty:
        return []
    if isinstance(node, Entries):
        return [
            Terminal(key.text, key, None if worth.is_empty or worth.is_null else worth)
            for key, worth in node.pairs
        ]
    terminals = []
    for item in [node] if isinstance(node, Text) else node.as_list("a list of states"):
        if isinstance(item, Entries):  # as in [win: 1, draw]
            terminals += listed_terminals(item, is_state)
            continue
        name = item.as_name("the name of a state")
        if item.origin.is_option and "=" in name and not is_state(name):
            name, _, worth = name.rpartition("=")
            terminals.append(Terminal(name.strip(), item, Text(worth.strip(), item.origin)))
        else:
            terminals.append(Terminal(name, item))
    return terminals
