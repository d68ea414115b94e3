"""Add what the reader ignored, repaired or assumed to whatever a command reports."""

from collections.abc import Iterable, Sequence
from typing import Any

from mdpsolve.output.document import Block, Image, Paragraph
from mdpsolve.output.reports.report import Report


def each_once(*groups: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(note for group in groups for note in group))


class WithModelNotes(Report):
    """A report and its model's notes, which appear once even if the report has them already."""

    def __init__(self, report: Report, model_notes: Sequence[str]) -> None:
        self.report = report
        self.model_notes = each_once(model_notes)
        self.exit_status = report.exit_status

    def notes(self) -> Sequence[str]:
        return each_once(self.model_notes, self.report.notes())

    def data(self) -> dict[str, Any]:
        data = self.report.data()
        return data | {"notes": each_once(self.model_notes, data.get("notes", ()))}

    def document(self) -> list[Block]:
        blocks = self.report.document()
        said = {block.text for block in blocks if isinstance(block, Paragraph)}
        return blocks + [Paragraph(note, "note") for note in self.model_notes if note not in said]

    def records(self) -> Iterable[Sequence[Any]]:
        return self.report.records()

    def arrays(self) -> dict[str, Any]:
        return self.report.arrays()

    def plot(self, path: str) -> Image | None:
        return self.report.plot(path)
