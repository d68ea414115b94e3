"""A model's state diagram, before it is put in any program's language.

An action with one outcome is one arrow. Any other leads to a dot, from which its outcomes branch.
"""

from typing import Literal, NamedTuple

import numpy as np

from mdpsolve import limits
from mdpsolve.analysis.outcomes import list_outcomes
from mdpsolve.display import pictures
from mdpsolve.display.document import printable
from mdpsolve.display.numerals import Numerals
from mdpsolve.model.model import Model
from mdpsolve.output.transitions import distinct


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
    outcomes, given = distinct(listed.table), Numerals(4, model.exact).given
    _require_drawable(len(outcomes.successor))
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
            arrows.append(Arrow("start", f"s{state}", "" if chance == 1 else given(chance)))
    for pair in pairs.tolist():
        own, tail = outcomes.outcomes(pair), f"s{model.pair_state[pair]}"
        action = "" if model.is_chain else printable(model.action_name(pair))
        if action and len(own) > 1:
            nodes.append(Node(f"a{pair}", "dot"))
            arrows.append(Arrow(tail, f"a{pair}", action))
            tail, action = f"a{pair}", ""
        for outcome in own:
            label = action or given(outcomes.probability[outcome])
            if reward := outcomes.reward[outcome]:
                label += f", {'cost ' if model.minimise else 'r = '}{given(reward)}"
            arrows.append(Arrow(tail, f"s{outcomes.successor[outcome]}", label))
    notes = listed.notes()
    if model.observations:
        notes.append("The diagram does not show the observations.")
    return Diagram(printable(pictures.summary(model).text), nodes, arrows, notes)


def _require_drawable(count: int) -> None:
    limits.require(count, limits.DIAGRAM_ARROWS, "arrows in a diagram", "draw a smaller instance")
