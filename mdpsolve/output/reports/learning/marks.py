"""The marks for learning done by hand: those of `check`, with the updates behind a wrong answer."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from mdpsolve.analysis.learning.hand_work.tables import Checked
from mdpsolve.analysis.learning.hand_work.transitions import MarkedEstimate
from mdpsolve.display.document import Block, Paragraph
from mdpsolve.display.numerals import datum
from mdpsolve.display.tables import Table
from mdpsolve.display.view import View
from mdpsolve.output.reports.learning.working import Working, update_rows
from mdpsolve.output.reports.marking.report import MarkingReport

MOST_UPDATES = 20


class HandWorkReport(MarkingReport):
    def __init__(self, checked: Checked, view: View) -> None:
        super().__init__(checked.marks, view)
        self.checked = checked
        self.wrong_estimates = [each for each in checked.estimates if not each.is_right]
        if self.wrong_estimates:
            self.exit_status = 1

    def _described(self, each: MarkedEstimate) -> dict[str, Any]:
        model, typed = self.model, each.typed
        return {
            "state": model.states[model.pair_state[typed.pair]],
            "action": model.action_name(typed.pair),
            "next": model.successor_name(typed.next_state),
            "quantity": "reward" if typed.is_reward else "probability",
            "given": datum(typed.number.value, model.exact),
            "expected": datum(each.expected, model.exact),
        }

    def _label(self, each: MarkedEstimate) -> str:
        found = self._described(each)
        parts = ("state", "next") if self.model.is_chain else ("state", "action", "next")
        return f"{'R' if each.typed.is_reward else 'T'}({', '.join(found[p] for p in parts)})"

    def data(self) -> dict[str, Any]:
        data, estimates, states = super().data(), self.checked.estimates, self.model.states
        if not estimates:
            return data
        data["diagnosis"] += [
            {
                "cause": each.cause,
                "message": each.message,
                "k": None,
                "states": list(dict.fromkeys(states[q.state] for q in each.questions)),
            }
            for each in self.checked.diagnoses
        ]
        return data | {
            "correct": not self.exit_status,
            "checked": data["checked"] + len(estimates),
            "right": self._right_states(),
            "wrong_transitions": list(map(self._described, self.wrong_estimates)),
        }

    def _right_states(self) -> int:
        """Those with some answer, and no wrong one."""
        state_of, sheet = self.model.pair_state, self.marks.sheets[0]
        answered = {question.state for question in sheet.answers}
        answered |= {int(state_of[each.typed.pair]) for each in self.checked.estimates}
        wrong = {question.state for question in sheet.wrong}
        wrong |= {int(state_of[each.typed.pair]) for each in self.wrong_estimates}
        return len(answered.intersection(self.marks.asked) - wrong)

    def _rows(self) -> Iterator[Sequence[Any]]:
        yield from super()._rows()
        for each in self.checked.estimates:
            found = self._described(each)
            answer = found["given"], found["expected"], each.is_right
            yield [found["state"], *answer, None, "", self._label(each), found["action"]]

    def body(self) -> list[Block]:
        marks = super().body() if any(sheet.answers for sheet in self.marks.sheets) else []
        marks = marks or [Paragraph(note, "note") for note in self.cautions()]
        return [*self._estimates(), *marks, *self._updates_behind_a_wrong_answer()]

    def _estimates(self) -> list[Block]:
        estimates, short = self.checked.estimates, self.numerals.short
        if not estimates:
            return []
        rows = [
            [
                self._label(each),
                each.typed.number.text,
                short(each.expected),
                "✓" if each.is_right else "✗",
            ]
            for each in estimates
        ]
        table = Table.of_text("Your estimates", ["", "yours", "expected", ""], rows, "lrrl")
        if not self.wrong_estimates:
            return [table, Paragraph("Right.", "good")]
        causes = [Paragraph(f"Likely cause: {d.message}", "note") for d in self.checked.diagnoses]
        verdict = Paragraph(f"Wrong: {len(self.wrong_estimates)} of {len(estimates)}.", "bad")
        return [table, verdict, *causes[:1]]

    def _updates_behind_a_wrong_answer(self) -> list[Block]:
        learnt = self.checked.learnt
        wrong = next((sheet.wrong for sheet in self.marks.sheets if sheet.wrong), [])
        if not wrong:
            return []
        _, state, action = wrong[0]
        rows = [
            row
            for row in update_rows(learnt)
            if row.state == state and action in (None, learnt.watched.action[row.pair])
        ]
        if not rows:
            return []
        working = Working(learnt, self.view)
        lead = Paragraph(f"The arithmetic at {self.model.states[state]}. {working.rule()}")
        return [lead, *working.episodes(islice(rows, MOST_UPDATES)), *working.means(rows, None)]
