"""The reports of sweep-r: the intervals of one policy, or the solutions at given points."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from mdpsolve.analysis.sensitivity.results import Change, Interval, IntervalSweep, PointSweep
from mdpsolve.display import pictures
from mdpsolve.display.columns import Words
from mdpsolve.display.document import Block, Boards, Image, Paragraph
from mdpsolve.display.states import as_boards, column_board
from mdpsolve.display.tables import Table
from mdpsolve.display.view import MOST_PRINTED, MOST_ROWS, View
from mdpsolve.errors import counted
from mdpsolve.output.reports.report import Report
from mdpsolve.output.reports.solution.report import fits_the_screen, room_for

# What a screen shows. A file has room for everything.
MOST_INTERVALS = 200
MOST_BOARDS = 24
# Up to this many points, each is shown with all its values.
FEW_POINTS = 6


class IntervalsReport(Report):
    def __init__(self, sweep: IntervalSweep, view: View) -> None:
        super().__init__(sweep.model, view, sweep.notes)
        self.is_average = sweep.average
        self.sweep = sweep

    def plot(self, path: str) -> Image:
        from mdpsolve.analysis.sensitivity.parameter_sweep import curve_of
        from mdpsolve.output.plots.sweep import plot

        return plot(self.sweep, curve_of(self.sweep), path, self.view.plot)

    def data(self) -> dict[str, Any]:
        sweep = self.sweep
        return {
            "parameter": sweep.parameter,
            "average": sweep.average,
            "intervals": [self._entry(*each) for each in sweep.with_changes()],
            "numerical": sweep.sampled,
        }

    def _entry(self, interval: Interval, changes: list[Change]) -> dict[str, Any]:
        model, table = self.model, self.sweep.table
        entry = table(interval).without("steps_left").entries()
        if interval.stages is None:
            return entry | {"unbounded": True}
        changed = {step: [model.states[s] for s in states] for step, states in changes}
        entry["changed"] = changed.get(0, [])
        if model.horizon:
            # The first interval has every stage, and each later one those that differ.
            entry["stages"] = [
                table(interval, step).without("from", "to").entries()
                | {"changed": changed.get(step, [])}
                for step in changed or range(model.horizon)
            ]
        if interval.doomed is not None and interval.doomed.any():
            entry["infinite_loss"] = [model.states[s] for s in np.flatnonzero(interval.doomed)]
        return entry

    def records(self) -> Iterator[Table]:
        acting = np.flatnonzero(~self.model.terminal)
        for each, changes in self.sweep.with_changes():
            steps = {0, *(change.step for change in changes)}
            for step in sorted(steps) if changes else range(self.model.horizon or 1):
                table = (
                    self.sweep.table(each, step)
                    .led_by("from", "to", "state", "action")
                    .take(acting)
                )
                if each.stages is None:
                    unbounded = Words("state", [""]), Words("action", ["unbounded"])
                    table = Table([table["from"], table["to"], *unbounded])
                yield table

    def body(self) -> Iterator[Block]:
        sweep, view = self.sweep, self.view
        best = "policy with the best gain" if sweep.average else "optimal policy"
        symbol = view.letter(sweep.symbol)
        named = symbol if sweep.symbol == sweep.parameter else f"the step reward {symbol}"
        table = sweep.summary(view).titled(f"The {best} as {named} rises")
        yield from view.shortened(table, MOST_INTERVALS, "interval")
        yield from self._policies(table)
        count = len(sweep.thresholds)
        times = {0: "stays the same", 1: "changes once"}.get(count, f"changes {count:,} times")
        where = f"over all values of {symbol}" if sweep.complete else "in this range"
        yield Paragraph(f"The policy {times} {where}.")
        if sweep.open_below != sweep.open_above:
            side = "lower" if sweep.open_below else "higher"
            yield Paragraph(f"The policy does not change for any {side} {symbol}.")

    def _policies(self, summary: Table) -> Iterator[Block]:
        """A board for each run of intervals in which the first step stays the same."""
        sweep, model, digits = self.sweep, self.model, self.view.digits
        runs = [
            (index, each, changes[0].states.tolist() if changes else [])
            for index, (each, changes) in enumerate(sweep.with_changes())
            if not changes or changes[0].step == 0
        ]
        when = " at the first step" if model.horizon else ""
        if not self.draws_boards():
            if self.view.in_full and runs[0][1].stages is not None:
                yield sweep.table(runs[0][1]).titled(f"The first policy{when}, state by state")
            return
        lows, highs = summary["from"].texts(digits), summary["to"].texts(digits)
        stops = [index for index, _, _ in runs[1:]] + [len(highs)]
        drawn = [
            (f"{lows[start]} to {highs[stop - 1]}", each, changed)
            for (start, each, changed), stop in zip(runs, stops, strict=True)
            if each.stages is not None
        ]
        most = MOST_BOARDS if model.grid else room_for(model)
        shown = drawn if self.view.fits(len(drawn), most) else drawn[:1]
        if shown:
            yield Paragraph(f"The policy{when} in each interval", "title")
            yield Boards(
                [
                    column_board(
                        model, replace(sweep.table(each)["action"], title=title), digits, changed
                    )
                    for title, each, changed in shown
                ]
            )
        yield from self.view.and_more(len(drawn) - len(shown), "board")


class PointsReport(Report):
    def __init__(self, sweep: PointSweep, view: View) -> None:
        super().__init__(sweep.model, view)
        self.is_average = sweep.average
        self.sweep = sweep

    def plot(self, path: str) -> Image:
        from mdpsolve.output.plots.sweep import plot

        return plot(self.sweep, self.sweep.points, path, self.view.plot)

    def data(self) -> dict[str, Any]:
        sweep = self.sweep
        points = [sweep.table(p).entries() | {"error_bound": p.error_bound} for p in sweep.points]
        return {"parameter": sweep.parameter, "average": sweep.average, "points": points}

    def records(self) -> Iterator[Table]:
        return (self.sweep.table(point).led_by("r", "iterations") for point in self.sweep.points)

    def body(self) -> Iterator[Block]:
        sweep, view, points = self.sweep, self.view, self.sweep.points
        largest = max((point.model for point in points), key=lambda model: model.state_count)
        summary = sweep.summary(view)
        fits = fits_the_screen(largest) and len(points) <= room_for(largest)
        if len(points) > FEW_POINTS or not (
            largest.state_count <= MOST_PRINTED if view.in_full else fits
        ):
            if not view.fits(len(points), MOST_ROWS):
                news = list(filter(sweep.has_new_policy, range(len(points) - 1)))[:MOST_ROWS]
                title = f"Of {len(points):,} points, the ends and where the policy changes"
                summary = summary.take(np.array([*news, len(points) - 1])).titled(title)
            yield summary
            yield view.left_out("the other states' values", "Add --format csv to get everything.")
            return
        setting = summary.columns[0]
        for point, at in zip(points, setting.texts(view.digits), strict=True):
            title = f"{setting.name} = {at}: {counted(point.iterations, 'iteration')}"
            if pictures.has_board(point.model):
                yield Paragraph(title, "title")
                yield as_boards(point.model, sweep.table(point), view.digits)
            else:
                yield sweep.table(point).titled(title)
