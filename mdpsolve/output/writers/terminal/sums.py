"""Arithmetic. A line breaks only between terms, where rich would break at any space."""

from collections.abc import Iterator

from rich.segment import Segment

from mdpsolve.display.document import Sums
from mdpsolve.output.writers.terminal.page import STYLES, Line, Page, padded, width_of


def lay_out(block: Sums, page: Page) -> Iterator[Line]:
    labels = [page.clean(each.label) for each in block.sums]
    aligned = [label for label in labels if label.endswith(":")] or labels
    indent = min(max(map(width_of, aligned), default=0), page.width // 3)
    for label, each in zip(labels, block.sums, strict=True):
        mark = page.clean(f" ← {each.mark}") if each.mark else ""
        line = "  " + padded(label, indent, "left")
        for index, term in enumerate(map(page.clean, each.terms)):
            following = mark if index == len(each.terms) - 1 else ""
            if index and width_of(f"{line} {term}{following}") > page.width:
                yield [Segment(line)]
                line = " " * (indent + 2)
            line += " " + term
        yield [Segment(line), Segment(mark, STYLES["good"])]
        yield from page.paragraph(each.remark, "aside", indent + 3)
