"""The report of vi, pi, evaluate and solve."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from mdpsolve.arrays import Numbers, is_finite, pick
from mdpsolve.model.layout import Variables
from mdpsolve.output import pictures
from mdpsolve.output.document import Bars, Block, Board, Boards, Image, Paragraph, Table
from mdpsolve.output.numerals import Numerals
from mdpsolve.output.reports.report import MOST_PRINTED, Report, View
from mdpsolve.output.reports.solution import excerpts, panels, sentences
from mdpsolve.output.reports.solution.panels import Panel, Row
from mdpsolve.results import (
    Approximation,
    AverageReward,
    FiniteHorizon,
    Result,
    action_numbers,
)

FEWEST_BARS = 10


class SolutionReport(Report):
    """`asked` says that the user chose the trace: then just that is shown, each with its Q."""

    def __init__(self, result: Result, view: View, asked: bool = False) -> None:
        self.result, self.model, self.view, self.asked = result, result.model, view, asked
        self.numerals = Numerals(view.digits, self.model.exact)

    def data(self) -> dict[str, Any]:
        from mdpsolve.output.reports.solution.data import as_data

        return as_data(self.result, self.view.q)

    def records(self) -> Iterable[Sequence[Any]]:
        from mdpsolve.output.reports.solution.data import as_records

        return as_records(self.result, self.view.q)

    def arrays(self) -> dict[str, Any]:
        from mdpsolve.output.reports.solution.data import as_arrays

        return as_arrays(self.result, self.view.q)

    def plot(self, path: str) -> Image:
        from mdpsolve.output.plots.solution import plot

        return plot(self.result, path, self.view.plot, self.view.digits, self.view.q)

    def notes(self) -> list[str]:
        on_cycles = sentences.notes_on_cycles(self.result, self.numerals, self.view.answer_key)
        return [*self.result.notes, *on_cycles]

    def document(self) -> list[Block]:
        result, model = self.result, self.model
        rule = excerpts.rule_table(result)
        printable = excerpts.fits_the_screen(model, with_rule=rule is not None)
        if self.asked or self.view.in_full:
            printable = model.state_count <= MOST_PRINTED
        blocks: list[Block] = [pictures.summary(model)]
        if printable or self.view.in_full:
            blocks += self._stages() if isinstance(result, FiniteHorizon) else self._iterates()
        else:
            blocks += self._digest()
        if model.state_count <= MOST_PRINTED or self.view.in_full:
            blocks += self._chart()
        if rule:
            blocks.append(rule)
        if self.view.q:
            blocks += self._q_tables()
        blocks.append(Paragraph(sentences.how_it_was_found(result, self.view.answer_key)))
        blocks += [Paragraph(line) for line in sentences.accuracy(result)]
        if printable and not self._ends_with_last_round() and self._has_ties():
            blocks.append(
                Paragraph("Where actions tie, all are shown, and the first is the policy's.")
            )
        blocks += [Paragraph(note, "note") for note in self.notes()]
        if printable:
            blocks += pictures.legend(model)
        return blocks

    def _has_ties(self) -> bool:
        return bool(self.result.ties().sum() > np.count_nonzero(~self.model.terminal))

    def _ends_with_last_round(self) -> bool:
        """An answer key does not print the last round a second time, as the solution."""
        return self.view.answer_key and panels.ends_with_last_round(self.result)

    def _iterates(self) -> list[Block]:
        result = self.result
        rows = panels.trace_rows(result, self.view.answer_key)
        if self._ends_with_last_round():
            conclusion = f"The policy of round {result.iterations} is optimal."
            return [*self._arranged(rows), Paragraph(conclusion)]
        blocks = self._arranged([*rows, panels.final_row(result)])
        by_rounds = result.history and result.history.by_rounds
        if by_rounds and not self.asked and 0 < len(rows) < (result.iterations or 0):
            what = f"The rounds after round {len(rows)}"
            blocks.append(self._left_out(what, how="choose some with --show"))
        return blocks

    def _stages(self) -> list[Block]:
        """The stages that were asked for, or else each stage at which the policy changes."""
        model, stages = self.model, self.result.stages
        if self.asked:
            first = stages[0]
            chosen = [first, *(each for each in self.result.trace[::-1] if each.k != first.k)]
            return self._arranged([panels.stage_row(model, s, s.k) for s in chosen])
        spans = panels.spans(stages)
        shown = spans if self.view.in_full else spans[: panels.room_for(model)]
        rows = [panels.stage_row(model, stages[-s.most], s.fewest) for s in shown]
        blocks = self._arranged(rows)
        if len(shown) < len(spans):
            blocks.append(self._left_out(f"The stages with under {shown[-1].fewest:,} steps left"))
        return blocks

    def _left_out(self, what: str, how: str = "write them all with -o FILE") -> Paragraph:
        if self.view.answer_key:
            return Paragraph(f"{what} are left out.", "aside")
        return Paragraph(f"{what} are left out: {how}.", "aside")

    def _arranged(self, rows: list[Row]) -> list[Block]:
        """Boards where the states have a shape, and else one table with a column for each panel."""
        model = self.model
        if pictures.has_board(model):
            return [block for row in rows for block in self._boards(row)]
        return [self._table("", [panel for row in rows for panel in row], range(model.state_count))]

    def _table(self, title: str, shown: list[Panel], states: Sequence[int]) -> Table:
        model = self.model
        if isinstance(model.layout, Variables):
            header, align = [",".join(model.layout.states.space.domains)], "r"
        else:
            header, align = ["state"], "l"
        columns = [[model.states[state] for state in states]]
        for panel in shown:
            header.append(panel.heading)
            align += "l" if callable(panel.content) else "r"
            columns.append(self._column(panel, states))
        return Table(title, header, [list(cells) for cells in zip(*columns, strict=True)], align)

    def _boards(self, row: Row) -> list[Block]:
        """A gain that is the same in every state takes a sentence, rather than a board."""
        blocks: list[Block] = []
        boards = []
        for panel in row:
            cells = self._column(panel, range(self.model.state_count)) if panel.is_gain else []
            if len(set(cells)) == 1:
                blocks.append(Paragraph(f"{panel.title} {cells[0]} in every state."))
            else:
                boards.append(self._board(panel))
        return [*blocks, Boards(boards)]

    def _board(self, panel: Panel) -> Board:
        if callable(panel.content):
            return pictures.policy_board(self.model, panel.title, panel.content)
        return pictures.value_board(self.model, panel.title, panel.content, self.numerals)

    def _column(self, panel: Panel, states: Sequence[int]) -> list[str]:
        if callable(panel.content):
            return [panel.content(state) or "-" for state in states]
        return list(map(self.numerals.for_table(panel.content), panel.content[list(states)]))

    def _chart(self) -> list[Block]:
        """Where the state and the action are both amounts, the policy as bars."""
        model, choice = self.model, self.result.choice
        across, up = pictures.state_scale(model), pictures.action_scale(model)
        if not across or not up or choice is None or model.state_count < FEWEST_BARS:
            return []
        heights = pick(up.amounts, action_numbers(model, choice))
        return [Bars(f"{up.name} against {across.name}", across.amounts.tolist(), heights.tolist())]

    def _q_tables(self) -> list[Block]:
        result = self.result
        by_rounds = result.history and result.history.by_rounds
        tables: dict[str, Numbers] = {}
        if self.asked or self._ends_with_last_round():
            for each in result.trace:
                if each.q is not None:
                    tables[f"Round {each.k}: Q" if by_rounds else self._q_title(each.k)] = each.q
        if isinstance(result, Approximation) and result.k:
            tables[self._q_title(result.k)] = result.q
        elif isinstance(result, FiniteHorizon):
            tables[self._q_title(len(result.stages))] = result.q
        elif not self._ends_with_last_round():
            tables["Q"] = result.q
        sampled = excerpts.has_long_q_table(self.model) and not self.view.in_full
        blocks: list[Block] = [
            excerpts.q_table(self.model, title, q, self.numerals.for_table(q), sampled)
            for title, q in tables.items()
        ]
        return [*blocks, self._left_out("The other Q")] if sampled else blocks

    def _q_title(self, k: int) -> str:
        return f"Q_{k - 1}, from which {self.model.notation}_{k} came"

    def _digest(self) -> list[Block]:
        """In place of a model too large to print."""
        model, values = self.model, self.result.values
        text = self.numerals.for_table(values)
        remarks = [f"{model.state_count:,} states are too many to print."]
        finite = values[is_finite(values)]
        if len(finite):
            low, high = text(finite.min()), text(finite.max())
            what = "Gains" if isinstance(self.result, AverageReward) else "Finite values"
            extent = f"are all {low}" if low == high else f"run from {low} to {high}"
            remarks.append(f"{what} {extent}.")
        if not self.view.answer_key:
            remarks.append(
                "To keep them all, add -o with a file such as result.csv, result.json or "
                "result.npz."
            )
        final = panels.final_row(self.result, with_ties=False)
        table = self._table("A few of the states", final, excerpts.sampled_states(model).tolist())
        return [table, Paragraph(" ".join(remarks))]
