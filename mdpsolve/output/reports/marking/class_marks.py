"""The report of a whole class: a row for each file."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from mdpsolve.analysis.marking.marks import CARRIED, Marks, Score
from mdpsolve.display.columns import Column, Flags, Words
from mdpsolve.display.document import Block, Paragraph
from mdpsolve.display.tables import Table
from mdpsolve.display.view import View
from mdpsolve.errors import MdpError, listing
from mdpsolve.model.model import Model
from mdpsolve.output.reports.marking.report import MarkingReport
from mdpsolve.output.reports.report import Report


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
        self.files = files
        super().__init__(model, view, self._unlike_note())
        self.personal = list(dict.fromkeys(name for each in files for name in each.personal))
        if any(isinstance(each.outcome, MdpError) for each in files):
            self.exit_status = 2
        elif not all(each.correct for each in files):
            self.exit_status = 1

    def cautions(self) -> list[str]:
        notes = []
        for each in self.files:
            if isinstance(each.outcome, MdpError):
                notes.append(each.findings["unreadable"])
            else:
                notes += [f"{each.file}: {note}" for note in each.outcome.notes]
        return notes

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
        return {"correct": not self.exit_status, "files": files}

    def records(self) -> list[Table]:
        columns = [Words("file"), Flags("correct"), Column("right"), Column("checked")]
        columns += [Column("cause"), Words("message"), Column("carried"), Column("missing")]
        rows = []
        for each in self.files:
            score, findings = each.score, each.findings
            cause = next(iter(findings), ""), " ".join(filter(None, findings.values()))
            marks = each.correct, score.right, score.total, *cause, score.carried, score.missing
            rows.append([each.file, *marks, *(each.personal.get(n, "") for n in self.personal)])
        return [Table.of_rows([*columns, *map(Words, self.personal)], rows, exact=False)]

    def body(self) -> list[Block]:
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
        table = Table.of_text("", header, rows, "l" * (1 + len(self.personal)) + "rll")
        return [table, *(Paragraph(note, "note") for note in self.cautions())]
