"""The report of analyse --vary: each figure of an analysis, along some parameters."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from mdpsolve.analysis.markov_chain.results import REWARD, SLOW_TO_SETTLE
from mdpsolve.analysis.sensitivity.study.results import Curve, Study, StudyPoint
from mdpsolve.analysis.sensitivity.variants import in_words
from mdpsolve.display import pictures
from mdpsolve.display.columns import Column
from mdpsolve.display.document import Block, Image, Paragraph
from mdpsolve.display.numerals import bound
from mdpsolve.display.tables import Table
from mdpsolve.display.view import View
from mdpsolve.errors import counted
from mdpsolve.output.reports.analysis import RECORD_COLUMNS, AnalysisReport, about_differences
from mdpsolve.output.reports.report import Report

# What a screen shows. A file has room for everything.
MOST_POINTS = 200
MOST_DETAILED = 6
# Figures side by side take no more characters than this, so that a screen or a page holds them.
WIDTH = 80
# The kinds of figure that people get, in order. With one policy, each stands in the table of this
# title, under this heading.
KINDS = {
    "value": ("From the start", "value"),
    "total": ("From the start", "total {}"),
    "expected_steps": ("From the start", "expected steps"),
    "per_step": ("In the long run", "{} per step"),
    "mean": ("In the long run", "mean {}"),
    "ending": ("Chance that the episode ends in each state", "{}"),
    "until_settled_steps": ("Before the long run", "expected steps"),
    "until_settled_per_step": ("Before the long run", "{} per step"),
    "until_settled_mean": ("Before the long run", "mean {}"),
}


class StudyReport(Report):
    def __init__(self, study: Study, view: View) -> None:
        super().__init__(study.model, view, study.notes)
        self.study = study
        self.analyses = [each for point in study.points for each in point.analyses.values()]
        first = self.analyses[0]
        self.is_by_state = first.distribution is not None or first.by_state is not None

    def with_notes(self, notes: Iterable[str]) -> Report:
        """Notes on the file's own values are left out, since each point has brought its own."""
        return super().with_notes(each for each in notes if each not in self.model.notes)

    def plot(self, path: str) -> Image:
        from mdpsolve.output.plots.study import plot

        return plot(self.study, self._curves(), path, self.view.plot, self.view.digits)

    def _at(self, point: StudyPoint) -> AnalysisReport:
        return AnalysisReport(point.analyses, self.view, compared=len(point.analyses) > 1)

    def data(self) -> dict[str, Any]:
        columns = self.study.parameter_columns(np.arange(len(self.study.points)))
        settings = zip(Table(columns).objects(), self.study.points, strict=True)
        return {"points": [{"parameters": at, **self._at(each).data()} for at, each in settings]}

    def records(self) -> Iterator[Table]:
        """A row for each point and policy or, with figures for each state, for each number."""
        if not self.is_by_state:
            yield self.study.table()
            return
        for index, point in enumerate(self.study.points):
            columns = self.study.parameter_columns(np.array([index]), RECORD_COLUMNS)
            for table in self._at(point).records():
                # The state's variables are left out, since they may differ from point to point.
                own = table.columns[: len(RECORD_COLUMNS)]
                yield Table([*(replace(each, constant=True) for each in columns), *own])

    def title(self) -> Paragraph:
        """Without what differs from point to point."""
        models = [point.analysis.model for point in self.study.points]
        texts = dict.fromkeys(pictures.summary(each, view=self.view).text for each in models)
        name, *rests = [self.model.name, *(t.removeprefix(f"{self.model.name}: ") for t in texts)]
        first, *others = (rest.split(", ") for rest in rests)
        shared = ", ".join(part for part in first if all(part in each for each in others))
        text = next(iter(texts)) if not others else ": ".join(filter(None, (name, shared)))
        return Paragraph(text, "title")

    def body(self) -> Iterator[Block]:
        study, view = self.study, self.view
        settings = {self._at(point).setting() for point in study.points}
        if len(settings) == 1:
            yield Paragraph(settings.pop())
        elif len(study.policies) == 1 and not self.model.is_chain:
            yield Paragraph(f"Following {pictures.policy_name(study.policies[0])}.")
        count = len(study.points)
        shown = count if view.fits(count, MOST_POINTS) else MOST_POINTS
        rows = np.linspace(0, count - 1, shown).round().astype(int)
        curves = self._curves()
        groups = self._by_figure(curves) if study.policies[1:] else self._side_by_side(curves)
        parameters = [
            replace(each, heading=view.letter(each.label)) for each in study.parameter_columns(rows)
        ]
        for title, columns in groups:
            yield from self._tables(title, parameters, [each.take(rows) for each in columns])
        yield from view.and_more(count - shown, "point")
        if self.is_by_state:
            detailed = study.points if view.in_full else study.points[:MOST_DETAILED]
            for point in detailed:
                yield Paragraph(f"With {in_words(point.parameters)}", "title")
                yield from self._at(point).details()
            if count > len(detailed):
                others = counted(count - len(detailed), "more point")
                yield view.left_out(f"the figures for each state at {others}")
        yield from map(Paragraph, self._remarks())

    def _is_slow(self) -> bool:
        waits = [each.until_settled.steps for each in self.analyses if each.until_settled]
        is_slow = any(steps is None or steps > SLOW_TO_SETTLE for steps in waits)
        return is_slow and any(each.classes for each in self.analyses)

    def _curves(self) -> list[Curve]:
        """Those that tell people something. A long wait for the long run comes first."""
        curves = [each for each in self.study.curves if each.label and each.quantity in KINDS]
        curves.sort(key=lambda each: list(KINDS).index(each.quantity))
        early = [each for each in curves if each.quantity.startswith("until_settled")]
        dull = {each.heading for each in early}
        for each in curves:
            is_sure = each.quantity == "ending" and (abs(each.cells - 1) < 1e-12).all()
            if is_sure or (each.quantity == "expected_steps" and (each.cells == np.inf).all()):
                dull.add(each.heading)
        return early * self._is_slow() + [each for each in curves if each.heading not in dull]

    def _side_by_side(self, curves: Sequence[Curve]) -> Iterator[tuple[str, list[Column]]]:
        """For one policy, a table for each kind of figure."""
        is_endless = any(each.classes for each in self.analyses)
        for title, group in groupby(curves, key=lambda each: KINDS[each.quantity][0]):
            columns = []
            for each in group:
                name = "cost" if each.name == REWARD and self.model.minimise else each.name
                heading = KINDS[each.quantity][1].format(name)
                columns.append(each.column(each.cells[:, 0], heading))
            if title == "From the start" and any(each.model.gamma < 1 for each in self.analyses):
                title += " (the totals are discounted)"
            yield "At the end" if title == "In the long run" and not is_endless else title, columns

    def _by_figure(self, curves: Sequence[Curve]) -> Iterator[tuple[str, list[Column]]]:
        """For several policies, a table for each figure. A difference follows its policy."""
        names = self._at(self.study.points[0]).headings("")
        for curve in curves:
            differences, columns = self.study.differences(curve), []
            for place, name in enumerate(names):
                columns.append(curve.column(curve.cells[:, place], name))
                if place and differences:
                    heading = "difference" if len(names) == 2 else f"difference: {name}"
                    columns.append(differences.column(differences.cells[:, place], heading))
            yield curve.label, columns

    def _tables(
        self, title: str, parameters: list[Column], figures: list[Column]
    ) -> Iterator[Table]:
        """One table, or several if it would be too wide. Each begins with the parameters."""

        def width(column: Column) -> int:
            return 2 + max(map(len, [column.label, *column.texts(self.view.digits)]))

        room = WIDTH - sum(map(width, parameters))
        parts: list[list[Column]] = [[]]
        for column in figures:
            if parts[-1] and sum(map(width, [*parts[-1], column])) > room:
                parts.append([])
            parts[-1].append(column)
        for index, part in enumerate(parts):
            yield Table([*parameters, *part], f"{title}, continued" if index else title)

    def _remarks(self) -> Iterator[str]:
        if self.study.policies[1:]:
            yield about_differences(self.study.policies[0])
        if self._is_slow():
            yield (
                "At one point or more, reaching the long run takes over a million steps on "
                "average, so what happens until then is shown first."
            )
        if any(each.closed_classes > 1 for each in self.analyses):
            yield (
                "At one point or more, several groups of states can be entered and never left "
                "(closed classes). The long run weighs each by the chance of entering it."
            )
        error = max(each.error_bound for each in self.analyses)
        if self.numerals.shows(error, np.ones(1)):
            yield f"The chances may be off by up to {bound(error)}."
