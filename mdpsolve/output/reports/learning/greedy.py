"""The report of greedy: one step of look-ahead from given values, and the actions that win it."""

from collections.abc import Iterator
from typing import Any

from mdpsolve.analysis.explain import Explanation, Working
from mdpsolve.arrays import first_marked
from mdpsolve.display.columns import Amounts
from mdpsolve.display.document import Block, Paragraph, Sums
from mdpsolve.display.states import action_column, q_by_name, state_table
from mdpsolve.display.tables import Table
from mdpsolve.display.view import MOST_ROWS, View
from mdpsolve.output.reports.explaining import SumsReport


class GreedyReport(SumsReport):
    def __init__(self, explanation: Explanation, view: View) -> None:
        super().__init__(explanation, [], view)
        model, exercise = self.model, self.exercise
        choice = first_marked(exercise.tied, model.first_pair)
        self.table = state_table(
            model,
            Amounts("value", exercise.before, key="values", heading=f"given {model.notation}"),
            action_column(model, choice, lambda: exercise.tied),
        )

    def data(self) -> dict[str, Any]:
        return self.table.entries() | {"q": q_by_name(self.model, Amounts("q", self.exercise.q))}

    def records(self) -> list[Table]:
        return [self.table]

    def body(self) -> Iterator[Block]:
        best = "smallest" if self.model.minimise else "largest"
        yield Paragraph(f"In each state, the greedy policy takes the action with the {best} sum.")
        if self.draws_boards():
            yield self.boards(self.table)
        else:
            yield from self.view.shortened(self.table, MOST_ROWS, "state")
        yield Paragraph(self._key(self.model.notation))
        yield from self._sums(self.explanation.by_state, self._in_state)

    def _in_state(self, working: Working) -> Sums:
        name = self.model.states[working.states[0]]
        return Sums(f"In {name}", list(map(self.writer.action, working.sums)))
