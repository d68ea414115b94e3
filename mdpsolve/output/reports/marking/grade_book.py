"""The marks of a class, with a row for each file."""

from collections.abc import Iterator
from typing import Any

from mdpsolve.analysis.marking.diagnosis import CARRIED
from mdpsolve.analysis.marking.marks import STATUSES, Marks, carried_in
from mdpsolve.display.columns import Column, Flags, Words
from mdpsolve.display.document import Block, Paragraph
from mdpsolve.display.tables import Table
from mdpsolve.display.view import View
from mdpsolve.errors import counted, listing
from mdpsolve.output.reports.marking import report
from mdpsolve.output.reports.report import Report


def findings(marks: Marks) -> dict[str, str]:
    """From each cause to its message: the likeliest in each table, and carried errors."""
    if marks.error:
        return {"unreadable": report.reasons(marks)[0]}
    found: dict[str, str] = {}
    for table in (table for each in marks.questions for table in each.tables):
        own = [each for each in table.diagnoses if each.cause != CARRIED]
        if not own and set(table.wrong) - carried_in(table):
            found.setdefault("unknown", "")
        for each in own[:1] + [each for each in table.diagnoses if each.cause == CARRIED]:
            found.setdefault(each.cause, each.message)
    gaps = (each for each in marks.questions if each.open or each.unread)
    return found | {"unreadable" if each.unread else "missing": "" for each in gaps}


class GradeBook(Report):
    """Forms for a sheet, which has a `title`, or else free text for one question."""

    def __init__(self, files: list[Marks], view: View, title: str | None = None) -> None:
        super().__init__(files[0].questions[0].question.model, view)
        self.files, self.sheet_title = files, title
        self.personal = list(dict.fromkeys(name for each in files for name in each.student))
        self.status = next(s for s in STATUSES if any(each.status == s for each in files))
        self.exit_status = STATUSES[self.status]
        firsts = (each.questions[0] for each in files)
        tables = (each.tables for each in firsts if each.question.last is None)
        if title is None and len(last := list({t[-1].name: 0 for t in tables if t})) > 1:
            self.notes.append(
                f"The files end with different tables: {listing(last)}. Ask for one with -k."
            )

    def title(self) -> Paragraph:
        return super().title() if self.sheet_title is None else Paragraph(self.sheet_title, "title")

    def legend(self) -> list[Paragraph]:
        return []

    def cautions(self) -> list[str]:
        return [
            why if each.error else f"{each.file}: {why}"
            for each in self.files
            for why in [*report.reasons(each), *each.notes]
        ]

    def data(self) -> dict[str, Any]:
        files = []
        for each in self.files:
            data: dict[str, Any] = {"file": each.file}
            data |= {"student": each.student} if each.student else {}
            questions = list(map(report.question_data, each.questions))
            data |= questions[0] if self.sheet_title is None else {}
            data |= {"status": each.status, "correct": each.correct}
            data |= {"points": each.points, "out_of": each.out_of} | report.review_data(each)
            data |= {} if self.sheet_title is None else {"questions": questions}
            files.append(data | ({"error": each.error} if each.error else {}))
        return {"status": self.status, "correct": not self.exit_status, "files": files}

    def records(self) -> list[Table]:
        rows = []
        for each in self.files:
            found = findings(each)
            causes = {"cause": next(iter(found), ""), "message": " ".join(found.values()).strip()}
            student = {name: each.student.get(name, "") for name in self.personal}
            row: dict[str, Any] = {"file": each.file}
            if self.sheet_title is None:
                right, carried, missing, total = each.questions[0].score
                row |= {"correct": each.correct, "right": right, "checked": total, **causes}
                row |= {"carried": carried, "missing": missing, **student, "status": each.status}
            else:
                points = {"points": each.points, "out_of": each.out_of}
                points |= {f"q{n}": float(q.points) for n, q in enumerate(each.questions, 1)}
                row |= {**student, "status": each.status}
                row |= {name: round(amount, 4) for name, amount in points.items()} | causes
            rows.append(row | {"review": "; ".join(report.reasons(each))})
        types: dict[type, type[Column]] = {str: Words, bool: Flags}
        columns = [types.get(type(cell), Column)(name) for name, cell in rows[0].items()]
        return [Table.of_rows(columns, [list(row.values()) for row in rows], exact=False)]

    def body(self) -> Iterator[Block]:
        if self.sheet_title is not None and len(self.files) == 1:
            yield from self._feedback(self.files[0])
            return
        rows = []
        for each in self.files:
            right, _, _, total = each.questions[0].score
            score = f"{right}/{total}" if self.sheet_title is None else _points(each)
            student = [each.student.get(name, "") for name in self.personal]
            rows.append([each.file, *student, score, each.status, ", ".join(findings(each))])
        header = ["file", *self.personal, "score", "status", "likely cause"]
        yield Table.of_text("", header, rows, "l" * (1 + len(self.personal)) + "rll")
        if count := sum(each.status == "review" for each in self.files):
            yield Paragraph(f"A person must look at {counted(count, 'file')}.", "bad")
        yield from (Paragraph(note, "note") for note in self.cautions())

    def _feedback(self, marks: Marks) -> Iterator[Block]:
        for number, each in enumerate([] if marks.error else marks.questions, 1):
            score = f"{float(each.points):.4g} of {float(each.out_of):.4g}"
            yield Paragraph(f"Question {number}: {score}", "title")
            yield from report.feedback(each, self.view)
        yield Paragraph(f"{marks.file}: {_points(marks)} points, {marks.status}", "title")
        yield from report.verdict(marks)
        yield from (Paragraph(note, "note") for note in marks.notes)


def _points(marks: Marks) -> str:
    return f"{round(marks.points, 2):g}/{round(marks.out_of, 2):g}"
