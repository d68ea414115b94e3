"""The report of one student's marks."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from mdpsolve.analysis.exercise import Exercise
from mdpsolve.analysis.explain import work_out
from mdpsolve.analysis.marking.comparing import Key, best_pairs_of, expected_number
from mdpsolve.analysis.marking.marks import CARRIED, MarkedSheet, Marks
from mdpsolve.display import pictures
from mdpsolve.display.columns import Column, Flags, Words, harmless
from mdpsolve.display.document import Block, Boards, Cell, Paragraph
from mdpsolve.display.numerals import datum
from mdpsolve.display.tables import Table
from mdpsolve.display.view import MOST_PRINTED, MOST_ROWS, View
from mdpsolve.errors import listing
from mdpsolve.output.reports.arithmetic import Writer
from mdpsolve.output.reports.report import Report
from mdpsolve.readers.student.answers.sheet import Quantity, Question, TypedActions

ROWS_OF_AN_EXCERPT = 40
TITLES = {Quantity.VALUE: "answers", Quantity.Q: "Q", Quantity.ACTION: "actions"}
RECORD_COLUMNS = [Words("state"), Column("given"), Column("expected"), Flags("correct")]
RECORD_COLUMNS += [Column("k"), Column("cause"), Words("quantity"), Words("action")]


def compared(sheet: MarkedSheet, question: Question) -> dict[str, Any]:
    key, answer = sheet.key, sheet.answers[question]
    model = key.model
    if isinstance(answer, TypedActions):
        return {
            "given": " ".join(model.actions[action] for action in answer.actions),
            "expected": " ".join(map(model.action_name, best_pairs_of(key, question.state))),
        }
    return {
        "given": datum(answer.value, model.exact),
        "expected": datum(expected_number(key, question), model.exact),
    }


class MarkingReport(Report):
    def __init__(self, marks: Marks, view: View) -> None:
        super().__init__(marks.sheets[0].key.model, view, marks.notes)
        self.marks, self.exit_status = marks, 0 if marks.correct else 1

    def cautions(self) -> list[str]:
        if not (missing := self.marks.missing):
            return []
        names = listing([self.model.states[state] for state in missing[:8]], 8, len(missing))
        return [f"Not answered, or not in full: {names}."]

    def data(self) -> dict[str, Any]:
        marks = self.marks
        data = self._sheets_data(marks.sheets) | {"correct": marks.correct}
        if len(marks.sheets) == 1:
            data = {"k": marks.sheets[0].k} | data
        else:
            data["tables"] = [{"k": each.k} | self._sheets_data([each]) for each in marks.sheets]
        score = marks.score
        return data | {"right": score.right, "total": score.total, "notes": list(marks.notes)}

    def _sheets_data(self, sheets: list[MarkedSheet]) -> dict[str, Any]:
        """Where a state is wrong in several sheets, the first is given."""
        states = self.model.states
        values: dict[str, Any] = {}
        actions: dict[str, Any] = {}
        q: dict[str, dict[str, Any]] = {}
        for sheet in sheets:
            for question in sheet.wrong:
                state, both = states[question.state], compared(sheet, question)
                if question.action is not None:
                    q.setdefault(state, {}).setdefault(self.model.actions[question.action], both)
                elif question.quantity is Quantity.ACTION:
                    actions.setdefault(state, both)
                else:
                    values.setdefault(state, both)
        missing = sorted({state for sheet in sheets for state in sheet.missing})
        return {
            "correct": not (values or actions or q or (missing and self.marks.must_be_complete)),
            "checked": sum(len(sheet.answers) for sheet in sheets),
            "wrong": actions | values,
            "wrong_q": q,
            "wrong_actions": actions,
            "missing": [states[state] for state in missing],
            "diagnosis": [
                {
                    "cause": each.cause,
                    "message": each.message,
                    "k": sheet.k,
                    "states": list(dict.fromkeys(states[q.state] for q in each.questions)),
                }
                for sheet in sheets
                for each in sheet.diagnoses
            ],
        }

    def records(self) -> Iterator[Table]:
        yield Table.of_rows(RECORD_COLUMNS, self._rows(), self.model.exact)

    def _rows(self) -> Iterator[Sequence[Any]]:
        model = self.model
        for sheet in self.marks.sheets:
            wrong = set(sheet.wrong)
            causes = {q: each.cause for each in reversed(sheet.diagnoses) for q in each.questions}
            for question in sheet.answers:
                both = list(compared(sheet, question).values())
                yield [
                    model.states[question.state],
                    *(harmless(both) if question.quantity is Quantity.ACTION else both),
                    question not in wrong,
                    sheet.k,
                    causes.get(question, ""),
                    question.quantity.name.lower(),
                    "" if question.action is None else model.actions[question.action],
                ]

    def body(self) -> list[Block]:
        blocks: list[Block] = []
        for sheet in self.marks.sheets:
            for quantity in sorted({question.quantity for question in sheet.answers}):
                has_board = self.model.grid and self.model.state_count <= MOST_PRINTED
                draw = self._boards if has_board and quantity is not Quantity.Q else self._table
                blocks.append(draw(sheet, quantity, f"Your {TITLES[quantity]} for {sheet.name}"))
            blocks += self._verdict(sheet)
        style = "bad" if self.marks.must_be_complete else "note"
        return blocks + [Paragraph(note, style) for note in self.cautions()]

    def _expected(self, key: Key, quantity: Quantity) -> Callable[[Question], str]:
        model = self.model
        if quantity is Quantity.ACTION:
            between = "" if model.grid else ", "
            return lambda question: between.join(
                pictures.action_sign(model, pair) for pair in best_pairs_of(key, question.state)
            )
        text = self.numerals.for_table(key.q if quantity is Quantity.Q else key.values)
        return lambda question: text(expected_number(key, question))

    def _table(self, sheet: MarkedSheet, quantity: Quantity, title: str) -> Table:
        model, wrong = self.model, set(sheet.wrong)
        expected = self._expected(sheet.key, quantity)
        rows = []
        for question, answer in sheet.answers.items():
            if question.quantity is quantity:
                names = [model.states[question.state]]
                if question.action is not None:
                    names.append(model.actions[question.action])
                mark = "✗" if question in wrong else "✓"
                rows.append([*names, answer.text, expected(question), mark])
        if len(rows) > MOST_ROWS and not self.view.in_full:
            count = len(rows)
            rows = sorted(rows, key=lambda row: row[-1] == "✓")[:ROWS_OF_AN_EXCERPT]
            title += f" ({len(rows)} of {count:,}, the wrong ones first)"
        if quantity is Quantity.Q:
            return Table.of_text(title, ["state", "action", "yours", "expected", ""], rows, "llrrl")
        return Table.of_text(title, ["state", "yours", "expected", ""], rows, "lrrl")

    def _boards(self, sheet: MarkedSheet, quantity: Quantity, title: str) -> Boards:
        model, expected = self.model, self._expected(sheet.key, quantity)
        wrong = {question.state for question in sheet.wrong if question.quantity is quantity}

        def yours(state: int) -> Cell:
            if (answer := sheet.answers.get(Question(quantity, state))) is None:
                return pictures.terminal_cell(model, state) or Cell("?")
            if state in wrong:
                return Cell(answer.text + "✗", "bad", 0)
            return Cell(answer.text + "✓", "good", 0)

        def corrected(state: int) -> Cell:
            if state in wrong:
                return Cell(expected(Question(quantity, state)), "terminal")
            return Cell("·")

        boards = [pictures.board(model, title, yours)]
        if wrong:
            boards.append(pictures.board(model, "Corrections", corrected))
        return Boards(boards)

    def _verdict(self, sheet: MarkedSheet) -> list[Block]:
        total = len(sheet.answers)
        if not sheet.wrong:
            if sheet.missing and self.marks.must_be_complete:
                return []
            return [Paragraph("Right." if total == 1 else f"All {total} are right.", "good")]
        blocks: list[Block] = [Paragraph(f"Wrong: {len(sheet.wrong)} of {total}.", "bad")]
        explained: set[Question] = set()
        for each in sheet.diagnoses:
            if each.cause == CARRIED:
                lead = ""
            elif explained >= set(each.questions):
                lead = "Another possible cause: "
            else:
                lead = "Likely cause: "
            blocks.append(Paragraph(lead + each.message, "note"))
            explained |= set(each.questions)
        carried = sheet.carried
        new = [question for question in sheet.wrong if question not in carried]
        if explained.isdisjoint(new) and new:
            message = "None of the common mistakes gives these numbers; compare the arithmetic."
            blocks.append(Paragraph(message, "note"))
        if new and isinstance(sheet.key, Exercise) and sheet.k != 0:
            blocks.append(self._working(sheet.key, new[0]))
        return blocks

    def _working(self, exercise: Exercise, question: Question) -> Block:
        if exercise.policy and question.quantity is not Quantity.VALUE:
            # A policy's own sum would leave out the other actions.
            exercise = exercise.comparison
        return Writer(exercise, self.view.digits).working(work_out(exercise, question.state))
