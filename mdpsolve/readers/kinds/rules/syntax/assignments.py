"""The `set` of a step: new values for variables, for entries of vectors, and between points."""

from collections.abc import Mapping
from contextlib import suppress

from mdpsolve import limits
from mdpsolve.errors import InputError, quote, suggest
from mdpsolve.readers.expressions.parser import parse
from mdpsolve.readers.expressions.trees import (
    Comparison,
    Conditional,
    Entry,
    Expression,
    Name,
    numeral,
)
from mdpsolve.readers.expressions.vectors import entry_name
from mdpsolve.readers.kinds.rules.distributions.on_points import Interpolated, Nearest
from mdpsolve.readers.kinds.rules.syntax.draws import Draw
from mdpsolve.readers.kinds.rules.syntax.formulas import Formula, Visible, Vocabulary
from mdpsolve.readers.syntax.nodes import Node, Text


def new_values(
    key: Text, node: Node, earlier: Mapping[str, Formula], vocabulary: Vocabulary, visible: Visible
) -> dict[str, Formula]:
    """For `x`, `site[j]` or all of `site`. `earlier` has what the step has set so far."""
    domains, expander, target = vocabulary.space.domains, vocabulary.expander, None
    with suppress(InputError):
        target = parse(key.text)
    vector = target.head if isinstance(target, Name | Entry) else ""

    def value_for(name: str) -> Formula:
        return vocabulary.value_for(name, domains[name], node, visible)

    if key.text in domains:
        return {key.text: value_for(key.text)}
    if vector not in vocabulary.vectors or entry_name(vector, 0) not in domains:
        raise key.error(
            f"{quote(key.text)} is not a state variable", suggest(key.text, list(domains))
        )
    names, values = [entry_name(vector, each) for each in range(vocabulary.vectors[vector])], {}
    if not isinstance(target, Entry):
        for name, each in zip(names, expander.for_each_entry(vector, len(names)), strict=True):
            with vocabulary.expanding(each):
                values[name] = value_for(name)
        return values
    with key.blamed():
        index = expander.position(vector, target.parts)
    if isinstance(index, int):
        return {names[index]: value_for(names[index])}
    vocabulary.number(key, visible, index)  # so that a fault in the index is told at the key
    new = value_for(names[0]).tree
    for position, name in enumerate(names):
        old = earlier[name].tree if name in earlier else Name(name)
        is_meant = Comparison(("==",), (index, numeral(position)))
        values[name] = vocabulary.formula(node, visible, Conditional("if", (is_meant, new, old)))
    return values


def between_points(
    name: str,
    way: str,
    value: Formula,
    lets: dict[str, Formula],
    end: Formula | None,
    vocabulary: Vocabulary,
    visible: Visible,
) -> Draw:
    """One more draw of the step, which brings a variable's new value onto its points."""
    tree = value.tree
    if end:  # where the episode ends there is no next state, so the value need not be in range
        tree = Conditional("if", (end.tree, Name(name), tree))
    # Draws come before the step's lets, so those are written into it, from the last to the first.
    # A later step could draw instead, but every value between the points would then be a situation.
    for let, formula in reversed(lets.items()):
        tree = _substituted(tree, let, formula.tree)
        with value.node.blamed():
            limits.require(sum(1 for _ in tree.walk()), limits.LOOP_TERMS, "terms with its lets")
    kind, domain = Interpolated if way == "interpolate" else Nearest, vocabulary.space.domains[name]
    argument = vocabulary.number(value.node, visible, tree)
    vocabulary.declare(f"the next {name}", domain.is_whole)
    pasted = lets | {"the end": end} if end else lets
    return Draw(f"the next {name}", value.node, kind, [argument], points=domain, pasted=pasted)


def _substituted(tree: Expression, name: str, meaning: Expression) -> Expression:
    if tree == Name(name):
        return meaning
    return tree.with_each_part(lambda part: _substituted(part, name, meaning))
