"""A model's state diagram, before it is put in any program's language.

An action with one outcome is one arrow. Any other leads to a dot, from which its outcomes branch.
"""

from itertools import groupby
from typing import Literal, NamedTuple

import numpy as np

from mdpsolve import limits
from mdpsolve.analysis.outcomes import list_outcomes
from mdpsolve.arrays import Number
from mdpsolve.model.model import Model
from mdpsolve.output import pictures
from mdpsolve.output.document import printable
from mdpsolve.output.numerals import Numerals
from mdpsolve.output.transitions import Outcome, distinct_outcomes


class Node(NamedTuple):
    key: str  # ours, so that no name of the user's needs to be an identifier
    shape: Literal["state", "terminal", "dot", "start"]
    label: str = ""


class Arrow(NamedTuple):
    tail: str
    head: str
    label: str


class Diagram(NamedTuple):
    title: str
    nodes: list[Node]
    arrows: list[Arrow]
    notes: list[str]


def diagram_of(model: Model) -> Diagram:
    _require_drawable(model.transition_count)
    pairs = np.arange(model.pair_count)
    listed = list_outcomes(model, pairs)
    outcomes = list(distinct_outcomes(pairs, listed.table))
    _require_drawable(len(outcomes))
    nodes = [
        Node(f"s{state}", "terminal" if model.terminal[state] else "state", printable(name))
        for state, name in enumerate(model.states)
    ]
    if model.episode_end in model.successor:
        nodes.append(Node(f"s{model.episode_end}", "terminal", "end"))
    arrows = []
    if model.start is not None:
        nodes.append(Node("start", "start", "start"))
        for state in np.flatnonzero(model.start):
            chance = model.start[state]
            arrows.append(
                Arrow("start", f"s{state}", "" if chance == 1 else _number(model, chance))
            )
    for pair, of_pair in groupby(outcomes, lambda each: each.pair):
        own, tail = list(of_pair), f"s{model.pair_state[pair]}"
        action = "" if model.is_chain else printable(model.action_name(pair))
        if action and len(own) > 1:
            nodes.append(Node(f"a{pair}", "dot"))
            arrows.append(Arrow(tail, f"a{pair}", action))
            tail, action = f"a{pair}", ""
        arrows += [Arrow(tail, f"s{each.successor}", _label(model, action, each)) for each in own]
    notes = listed.notes()
    if model.observations:
        notes.append("The diagram does not show the observations.")
    return Diagram(printable(pictures.summary(model).text), nodes, arrows, notes)


def _require_drawable(count: int) -> None:
    limits.require(count, limits.DIAGRAM_ARROWS, "arrows in a diagram", "draw a smaller instance")


def _label(model: Model, action: str, outcome: Outcome) -> str:
    """The action or else the chance, and then any reward."""
    label = action or _number(model, outcome.chance)
    if outcome.reward:
        label += f", {'cost ' if model.minimise else 'r = '}{_number(model, outcome.reward)}"
    return label


def _number(model: Model, value: Number) -> str:
    return Numerals(4, model.exact).given(value)
