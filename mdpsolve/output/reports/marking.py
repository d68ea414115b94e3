"""The reports of check: one student's tables, or a row for each of a class's files."""

from collections.abc import Iterator, Sequence
from typing import Any

from mdpsolve.analysis.explain import work_out
from mdpsolve.analysis.marking.check import Marked
from mdpsolve.errors import MdpError
from mdpsolve.model.model import Model
from mdpsolve.output.document import Block, Boards, Cell, Paragraph, Table
from mdpsolve.output.numerals import Numerals, datum
from mdpsolve.output.reports import pictures
from mdpsolve.output.reports.arithmetic import Writer
from mdpsolve.output.reports.report import MOST_PRINTED, Report, View
from mdpsolve.output.writers import records


def table_name(marked: Marked) -> str:
    return "the solution" if marked.exercise.k is None else f"U_{marked.exercise.k}"


def compared(marked: Marked, state: int) -> dict[str, Any]:
    exercise, answer = marked.exercise, marked.answers[state]
    model = exercise.model
    if not answer.actions:
        return {
            "given": datum(answer.value, model.exact),
            "expected": datum(exercise.values[state], model.exact),
        }
    best = [model.action_name(pair) for pair in model.pairs(state) if exercise.tied[pair]]
    return {
        "given": " ".join(model.actions[each] for each in answer.actions),
        "expected": " ".join(best),
    }


class MarkingReport(Report):
    def __init__(self, tables: list[Marked], view: View) -> None:
        self.tables, self.view, self.model = tables, view, tables[0].exercise.model
        self.exit_status = int(any(marked.wrong for marked in tables))

    def _table_data(self, marked: Marked) -> dict[str, Any]:
        states, k = self.model.states, marked.exercise.k
        return {
            "k": k,
            "correct": not marked.wrong,
            "checked": len(marked.answers),
            "wrong": {states[state]: compared(marked, state) for state in marked.wrong},
            "diagnosis": [
                {
                    "cause": each.cause,
                    "message": each.message,
                    "k": k,
                    "states": [states[s] for s in each.states],
                }
                for each in marked.diagnoses
            ],
        }

    def data(self) -> dict[str, Any]:
        tables = list(map(self._table_data, self.tables))
        if len(tables) == 1:
            return tables[0]
        return {
            "correct": not self.exit_status,
            "checked": sum(table["checked"] for table in tables),
            "wrong": {
                state: each for table in reversed(tables) for state, each in table["wrong"].items()
            },
            "diagnosis": [each for table in tables for each in table["diagnosis"]],
            "tables": tables,
        }

    def records(self) -> Iterator[Sequence[Any]]:
        yield ["state", "given", "expected", "correct", "k", "cause"]
        for marked in self.tables:
            for state, answer in marked.answers.items():
                both = [
                    records.cell(each) if answer.actions else each
                    for each in compared(marked, state).values()
                ]
                cause = next((each.cause for each in marked.diagnoses if state in each.states), "")
                right = str(state not in marked.wrong).lower()
                yield [
                    records.cell(self.model.states[state]),
                    *both,
                    right,
                    marked.exercise.k,
                    cause,
                ]

    def document(self) -> list[Block]:
        blocks: list[Block] = [pictures.summary(self.model)]
        for marked in self.tables:
            blocks += [self._marks(marked), *self._verdict(marked)]
        return blocks

    def _expected(self, marked: Marked, state: int) -> str:
        if marked.answers[state].actions:
            model, tied = self.model, marked.exercise.tied
            signs = [pictures.action_sign(model, pair) for pair in model.pairs(state) if tied[pair]]
            return ("" if model.grid else ", ").join(signs)
        values = marked.exercise.values
        return Numerals(self.view.digits, self.model.exact).for_table(values)(values[state])

    def _marks(self, marked: Marked) -> Block:
        model, wrong = self.model, set(marked.wrong)

        def mark(state: int) -> str:
            return "✗" if state in wrong else "✓"

        if not (model.grid and model.state_count <= MOST_PRINTED):
            rows = [
                [model.states[s], each.text, self._expected(marked, s), mark(s)]
                for s, each in marked.answers.items()
            ]
            return Table(
                f"Your answers for {table_name(marked)}",
                ["state", "yours", "expected", ""],
                rows,
                "lrrl",
            )

        def yours(state: int) -> Cell:
            if state not in marked.answers:
                return pictures.terminal_cell(model, state) or Cell("?")
            return Cell(
                marked.answers[state].text + mark(state), "bad" if state in wrong else "good", 0
            )

        def corrected(state: int) -> Cell:
            return Cell(self._expected(marked, state), "terminal") if state in wrong else Cell("·")

        boards = [pictures.board(model, f"Your answers for {table_name(marked)}", yours)]
        return Boards(boards + ([pictures.board(model, "Corrections", corrected)] if wrong else []))

    def _verdict(self, marked: Marked) -> list[Block]:
        total = len(marked.answers)
        if not marked.wrong:
            return [Paragraph("Right." if total == 1 else f"All {total} are right.", "good")]
        blocks: list[Block] = [Paragraph(f"Wrong: {len(marked.wrong)} of {total}.", "bad")]
        new = [state for state in marked.wrong if state not in marked.carried]
        explained: set[int] = set()
        for each in marked.diagnoses:
            lead = "It also fits: " if explained >= set(each.states) else "Likely cause: "
            blocks.append(Paragraph(lead * (each.cause != "carried_error") + each.message, "note"))
            explained |= set(each.states)
        if not explained >= set(new):
            blocks.append(
                Paragraph(
                    "None of the common mistakes gives these numbers; compare the arithmetic.",
                    "note",
                )
            )
        if new and marked.exercise.k != 0:
            blocks.append(
                Writer(marked.exercise, self.view.digits).working(work_out(marked.exercise, new[0]))
            )
        return blocks


class ClassReport(Report):
    """A file that cannot be read gets a row that says so, and the others are still marked."""

    def __init__(self, model: Model, files: dict[str, list[Marked] | MdpError], view: View) -> None:
        self.model, self.files, self.view = model, files, view
        statuses = (
            2 if isinstance(each, MdpError) else MarkingReport(each, view).exit_status
            for each in files.values()
        )
        self.exit_status = max(statuses)

    def _rows(self) -> Iterator[tuple[str, bool, int, int, str, str]]:
        for name, tables in self.files.items():
            if isinstance(tables, MdpError):
                yield name, False, 0, 0, "unreadable", str(tables).replace("\n", "; ")
                continue
            wrong, checked = (
                sum(len(each.wrong) for each in tables),
                sum(len(each.answers) for each in tables),
            )
            first = next((each.diagnoses[:1] for each in tables if each.wrong), [])
            cause, message = first[0][:2] if first else ("unknown" * bool(wrong), "")
            yield name, not wrong, checked - wrong, checked, cause, message

    def notes(self) -> list[str]:
        return [
            str(each).replace("\n", "; ")
            for each in self.files.values()
            if isinstance(each, MdpError)
        ]

    def data(self) -> dict[str, Any]:
        files = [
            {
                "file": name,
                **(
                    {"correct": False, "error": str(each)}
                    if isinstance(each, MdpError)
                    else MarkingReport(each, self.view).data()
                ),
            }
            for name, each in self.files.items()
        ]
        return {"correct": not self.exit_status, "files": files}

    def records(self) -> Iterator[Sequence[Any]]:
        yield ["file", "correct", "right", "checked", "cause", "message"]
        for name, correct, right, checked, cause, message in self._rows():
            yield [
                records.cell(name),
                str(correct).lower(),
                right,
                checked,
                cause,
                records.cell(message),
            ]

    def document(self) -> list[Block]:
        rows = [
            [name, f"{right}/{checked}", "✓" if correct else "✗", cause]
            for name, correct, right, checked, cause, _ in self._rows()
        ]
        table = Table("", ["file", "right", "", "likely cause"], rows, "lrll")
        return [
            pictures.summary(self.model),
            table,
            *(Paragraph(note, "note") for note in self.notes()),
        ]
