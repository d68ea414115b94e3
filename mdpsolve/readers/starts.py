"""The start of a model whose states are told by variables."""

from functools import partial
from itertools import count, takewhile

from mdpsolve.arrays import Ints, numbers
from mdpsolve.errors import quote
from mdpsolve.model.variables.domains import Domain
from mdpsolve.model.variables.space import Space, compound_name
from mdpsolve.readers.expressions.context import Context
from mdpsolve.readers.expressions.vectors import entry_name
from mdpsolve.readers.syntax.nodes import Entries, Items, Node, Text, WholeNumber, assignments


def by_name(node: Node, space: Space, context: Context) -> Node:
    """A state given as {age: 40, health: well}, or with parameters, as its name. Else the node."""
    if isinstance(node, WholeNumber) or node.is_empty:
        return node
    if isinstance(node, Text) and "=" in node.text and space.find(node.text) is None:
        node = assignments(node)
    if isinstance(node, Entries):
        given = _with_vectors_spread(node.by_name(), space)
        if not any(name in given and space.find(name) is None for name in space.domains):
            return node
        if given.keys() != space.domains.keys():
            raise node.error(f"the start needs a value for each of {', '.join(space.domains)}")
        parts = [given[name].as_text("a value") for name in space.domains]
    else:
        parts = space.parts_of(node.as_name("a state"))
        if len(parts) != len(space.domains) or space.find(node.as_name("a state")) is not None:
            return node
    place = node.origin, node.line, node.column
    labels = [
        _label(Text(part, *place), domain, context)
        for part, domain in zip(parts, space.domains.values(), strict=True)
    ]
    return Text(compound_name(labels), *place)


def _with_vectors_spread(given: dict[str, Node], space: Space) -> dict[str, Node]:
    """A vector may be given as a list, or as one value for all its entries."""
    spread = {}
    for name, value in given.items():
        entries = list(
            takewhile(space.domains.__contains__, map(partial(entry_name, name), count()))
        )
        values = value.items if isinstance(value, Items) else [value] * len(entries)
        if name in space.domains or not entries:
            spread[name] = value
        elif len(values) == len(entries):
            spread |= dict(zip(entries, values, strict=True))
        else:
            raise value.error(f"{quote(name)} has {len(entries)} entries, and not {len(values)}")
    return spread


def _label(part: Text, domain: Domain, context: Context) -> str:
    if domain.is_named or domain.find(part.text) is not None:
        return part.text
    if not context.is_arithmetic(part.text):
        return part.text
    position = int(domain.positions(numbers([context.number(part)], exact=False))[0])
    return domain.label(position) if position >= 0 else part.text


def start_keys(node: Node, space: Space, context: Context) -> Ints:
    """Every state that the start names, before it is known which states the model has."""
    if isinstance(node, WholeNumber):
        raise node.error(
            "a whole number is a position, and with `reachable` the start decides the positions",
            f"for a name, write {quote(node.text)} in quotes",
        )
    node = by_name(node, space, context)
    keys = []
    for each in [key for key, _ in node.pairs] if isinstance(node, Entries) else [node]:
        name = each.as_name("a state")
        key = space.find(name)
        if key is None:
            with each.blamed():
                raise space.no_state(name)
        keys.append(key)
    if not keys:
        raise node.error("the start names no state")
    return space.keys(keys)
