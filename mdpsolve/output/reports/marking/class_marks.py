"""The report of a whole class: a row for each file."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from mdpsolve.analysis.marking.marks import CARRIED, Marks, Score
from mdpsolve.errors import MdpError, listing
from mdpsolve.model.model import Model
from mdpsolve.output import pictures
from mdpsolve.output.document import Block, Paragraph, Table
from mdpsolve.output.reports.marking.report import MarkingReport
from mdpsolve.output.reports.report import Report, View
from mdpsolve.output.writers import records


class MarkedFile(NamedTuple):
    file: str
    outcome: Marks | MdpError
    total: int  # the states that were asked for
    personal: Mapping[str, str] = {}  # such as a name, from the roster

    @property
    def correct(self) -> bool:
        return isinstance(self.outcome, Marks) and self.outcome.correct

    @property
    def score(self) -> Score:
        if isinstance(self.outcome, Marks):
            return self.outcome.score
        return Score(right=0, carried=0, missing=0, total=self.total)

    @property
    def findings(self) -> dict[str, str]:
        """From each cause to its message: the likeliest in each table, and carried errors."""
        if isinstance(self.outcome, MdpError):
            return {"unreadable": str(self.outcome).replace("\n", "; ")}
        found: dict[str, str] = {}
        for sheet in self.outcome.sheets:
            own = [each for each in sheet.diagnoses if each.cause != CARRIED]
            if not own and set(sheet.wrong) - sheet.carried:
                found.setdefault("unknown", "")
            for each in own[:1] + [each for each in sheet.diagnoses if each.cause == CARRIED]:
                found.setdefault(each.cause, each.message)
        if self.outcome.missing:
            found["missing"] = ""
        return found


class ClassReport(Report):
    """A file that cannot be read gets a row that says so, and the others are still marked."""

    def __init__(self, model: Model, files: list[MarkedFile], view: View) -> None:
        self.model, self.files, self.view = model, files, view
        self.personal = list(dict.fromkeys(name for each in files for name in each.personal))
        if any(isinstance(each.outcome, MdpError) for each in files):
            self.exit_status = 2
        elif not all(each.correct for each in files):
            self.exit_status = 1

    def notes(self) -> list[str]:
        notes = []
        for each in self.files:
            if isinstance(each.outcome, MdpError):
                notes.append(each.findings["unreadable"])
            else:
                notes += [f"{each.file}: {note}" for note in each.outcome.notes]
        return notes + self._unlike_note()

    def _unlike_note(self) -> list[str]:
        marks = [each.outcome for each in self.files if isinstance(each.outcome, Marks)]
        last = list(dict.fromkeys(each.sheets[-1].name for each in marks))
        if len(last) < 2:
            return []
        return [f"The files end with different tables: {listing(last)}. Ask for one with -k."]

    def data(self) -> dict[str, Any]:
        files = []
        for each in self.files:
            data: dict[str, Any] = {"file": each.file}
            if each.personal:
                data["student"] = each.personal
            if isinstance(each.outcome, MdpError):
                data |= {"correct": False, "error": str(each.outcome), "right": 0}
            else:
                data |= MarkingReport(each.outcome, self.view).data()
            files.append(data | {"total": each.total})
        return {"correct": not self.exit_status, "files": files, "notes": self._unlike_note()}

    def records(self) -> Iterator[Sequence[Any]]:
        header = ["file", "correct", "right", "checked", "cause", "message", "carried", "missing"]
        yield header + [records.cell(name) for name in self.personal]
        for each in self.files:
            score, findings = each.score, each.findings
            yield [
                records.cell(each.file),
                "true" if each.correct else "false",
                score.right,
                score.total,
                next(iter(findings), ""),
                records.cell(" ".join(filter(None, findings.values()))),
                score.carried,
                score.missing,
                *(records.cell(each.personal.get(name, "")) for name in self.personal),
            ]

    def document(self) -> list[Block]:
        rows = []
        for each in self.files:
            score = each.score
            counted = {
                CARRIED: f"{score.carried} carried forward" if score.carried else CARRIED,
                "missing": f"{score.missing} missing",
            }
            rows.append(
                [
                    each.file,
                    *(each.personal.get(name, "") for name in self.personal),
                    f"{score.right}/{score.total}",
                    "✓" if each.correct else "✗",
                    ", ".join(counted.get(cause, cause) for cause in each.findings),
                ]
            )
        header = ["file", *self.personal, "right", "", "likely cause"]
        table = Table("", header, rows, "l" * (1 + len(self.personal)) + "rll")
        notes = [Paragraph(note, "note") for note in self.notes()]
        return [pictures.summary(self.model), table, *notes]
