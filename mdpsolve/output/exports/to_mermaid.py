"""A model's state diagram as a Mermaid flowchart."""

import re

from mdpsolve import limits
from mdpsolve.model.model import Model
from mdpsolve.output.exports.common import Export, as_text
from mdpsolve.output.exports.diagram import diagram_of

SHAPES = {
    "state": '(["{}"])',
    "terminal": '((("{}")))',
    "dot": '((" ")):::dot',
    "start": '["{}"]:::start',
}
STYLES = ["classDef dot fill:#333,stroke:#333", "classDef start fill:none,stroke:none"]
ARROWS_BY_DEFAULT = 500
# A label is read as Markdown, HTML and mathematics. These ASCII signs could mean something there.
SIGNS = re.compile(r"""[!"#$%&'*:;<>?@\[\\\]^_`{|}~]|[-+.)](?= )|^[-+](?![0-9])""")


def export(model: Model, path: str) -> Export:
    diagram = diagram_of(model)
    lines = [each.key + SHAPES[each.shape].format(_text(each.label)) for each in diagram.nodes]
    for arrow in diagram.arrows:
        label = f'|"{_text(arrow.label)}"|' if arrow.label else ""
        lines.append(f"{arrow.tail} -->{label} {arrow.head}")
    notes = diagram.notes
    if len(diagram.arrows) > ARROWS_BY_DEFAULT:
        notes.append(f"Mermaid draws over {ARROWS_BY_DEFAULT} arrows only if maxEdges is raised.")
    text = "".join(f"{line}\n" for line in ("flowchart LR", *lines, *STYLES))
    length = len(text.encode("utf-16-le")) // 2  # as JavaScript counts
    advice = "export to a .dot file for Graphviz, or draw a smaller instance"
    limits.require(length, limits.MERMAID_CHARACTERS, "characters in a diagram for Mermaid", advice)
    return as_text([text], notes)


def _text(label: str) -> str:
    return SIGNS.sub(lambda sign: f"#{ord(sign[0])};", label)
