"""The report of sweep-r's solutions at given points."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from mdpsolve.analysis.sensitivity.results import Point, Sweep
from mdpsolve.errors import counted
from mdpsolve.model.model import Model
from mdpsolve.output import pictures
from mdpsolve.output.document import Block, Boards, Image, Paragraph, Table
from mdpsolve.output.numerals import Numerals, data, datum
from mdpsolve.output.reports.naming import Namer
from mdpsolve.output.reports.report import MOST_PRINTED, MOST_ROWS, Report, View
from mdpsolve.output.reports.solution.excerpts import fits_the_screen
from mdpsolve.output.reports.solution.panels import room_for
from mdpsolve.output.reports.sweeps.intervals import changed_actions, policy_board
from mdpsolve.output.writers import records
from mdpsolve.results import action_numbers, watched_states

# Up to this many points, each is shown with all its values.
FEW_POINTS = 6


class PointsReport(Report):
    def __init__(self, sweep: Sweep, view: View) -> None:
        self.sweep, self.model, self.view = sweep, sweep.model, view
        self.numerals = Numerals(view.digits, self.model.exact)
        self.quantity = "gain" if sweep.average else sweep.model.notation

    def plot(self, path: str) -> Image:
        from mdpsolve.output.plots.sweep import plot

        return plot(self.sweep, self.sweep.points, path, self.view.plot)

    def data(self) -> dict[str, Any]:
        namer = cache(Namer)
        points = [
            {
                "r": datum(point.at, self.model.exact),
                "iterations": point.iterations,
                "gain" if self.sweep.average else "values": namer(point.model).values(point.values),
                "policy": namer(point.model).policy(point.choice),
                "error_bound": point.error_bound,
            }
            for point in self.sweep.points
        ]
        return {"parameter": self.sweep.parameter, "average": self.sweep.average, "points": points}

    def records(self) -> Iterator[Sequence[Any]]:
        @cache
        def cells(model: Model) -> tuple[list[str], list[str]]:
            """The names of the states and the actions. A terminal's action, -1, is the blank."""
            return list(map(records.cell, model.states)), [*map(records.cell, model.actions), ""]

        exact = self.model.exact
        yield ["r", "iterations", "state", "gain" if self.sweep.average else "value", "action"]
        for point in self.sweep.points:
            states, actions = cells(point.model)
            at = str(datum(point.at, exact))
            chosen = action_numbers(point.model, point.choice).tolist()
            for state, value, action in zip(states, data(point.values, exact), chosen, strict=True):
                yield at, point.iterations, state, value, actions[action]

    def document(self) -> list[Block]:
        points = self.sweep.points
        largest = max((point.model for point in points), key=lambda model: model.state_count)
        if self.view.in_full:
            fits = largest.state_count <= MOST_PRINTED
        else:
            fits = fits_the_screen(largest) and len(points) <= room_for(largest)
        if fits and len(points) <= FEW_POINTS:
            body = [self._in_full(point) for point in points]
        else:
            body = self._overview()
        return [pictures.summary(self.model), *body, *pictures.legend(self.model)]

    def _label(self, point: Point) -> str:
        return str(point.at) if self.model.exact else f"{point.at:.12g}"

    def _overview(self) -> list[Block]:
        watched = self.model.states[watched_states(self.model)[0]]
        rows = []
        before = None
        for point in self.sweep.points:
            value, changes = "-", ""
            if (state := point.model.states.find(watched)) is not None:
                value = self.numerals.for_table(point.values[[state]])(point.values[state])
            if before and np.array_equal(before.model.first_pair, point.model.first_pair):
                changes = changed_actions(point.model, before.choice, point.choice, self.view)
            rows.append([self._label(point), str(point.iterations), value, changes])
            before = point
        shown = f"{self.quantity}({watched.strip('()')})"
        header = [self.sweep.symbol, "iterations", shown, "changes of policy"]
        title = ""
        if len(rows) > MOST_ROWS and not self.view.in_full:
            changed = [row for row in rows[1:-1] if row[-1]]
            which = "every change" if len(changed) <= MOST_ROWS else "the first changes"
            title = f"Of {len(rows):,} points: the ends, and {which} of policy"
            rows = [rows[0], *changed[:MOST_ROWS], rows[-1]]
        blocks: list[Block] = [Table(title, header, rows, "rrrl")]
        if not self.view.answer_key:
            blocks.append(
                Paragraph("For every state's value and action, add --format csv or json.")
            )
        return blocks

    def _in_full(self, point: Point) -> Block:
        model, count = point.model, counted(point.iterations, "iteration")
        title = f"{self.sweep.symbol} = {self._label(point)}: {count}"
        if pictures.has_board(model):
            if self.sweep.average:
                title = f"Gain at {title}"
            values = pictures.value_board(model, title, point.values, self.numerals)
            return Boards([values, policy_board(model, "Policy", point.choice)])
        text = self.numerals.for_table(point.values)
        rows = [
            [
                name,
                text(point.values[state]),
                pictures.best_actions(model, state, point.choice) or "-",
            ]
            for state, name in enumerate(model.states)
        ]
        return Table(title, ["state", self.quantity, "action"], rows, "lrl")
