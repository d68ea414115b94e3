"""A model's state diagram in Graphviz's DOT language."""

from mdpsolve.model.model import Model
from mdpsolve.output.exports.common import Export, as_text
from mdpsolve.output.exports.diagram import diagram_of

LOOKS = {
    "state": "shape=ellipse",
    "terminal": "shape=ellipse, peripheries=2",
    "dot": "shape=point, width=0.12",
    "start": "shape=plain",
}
# In a label, a backslash begins a command and & an entity.
ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def export(model: Model, path: str) -> Export:
    diagram = diagram_of(model)
    lines = ["digraph mdp {", f"  rankdir=LR; labelloc=t; {_label(diagram.title)};"]
    lines += [
        f"  {each.key} [{_label(each.label)}, {LOOKS[each.shape]}];" for each in diagram.nodes
    ]
    lines += [f"  {each.tail} -> {each.head} [{_label(each.label)}];" for each in diagram.arrows]
    return as_text((line + "\n" for line in [*lines, "}"]), diagram.notes)


def _label(text: str) -> str:
    return f'label="{text.translate(ESCAPES)}"'
