"""The report of analyse --vary: each figure of an analysis, along some parameters."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from mdpsolve.analysis.markov_chain.results import REWARD
from mdpsolve.analysis.sensitivity.study.results import Curve, Study, StudyPoint
from mdpsolve.analysis.sensitivity.variants import in_words
from mdpsolve.display import pictures
from mdpsolve.display.columns import Column
from mdpsolve.display.document import Block, Image, Paragraph
from mdpsolve.display.tables import Table
from mdpsolve.display.view import View
from mdpsolve.errors import counted
from mdpsolve.output.reports.analysis import (
    RECORD_COLUMNS,
    AnalysisReport,
    is_slow_to_settle,
    remarks_on_figures,
)
from mdpsolve.output.reports.report import Report

# What a screen shows. A file has room for everything.
MOST_POINTS = 200
MOST_DETAILED = 6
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
        self.is_endless = any(each.classes for each in self.analyses)
        self.is_slow = self.is_endless and any(map(is_slow_to_settle, self.analyses))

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
        names = [replace(c, heading=view.letter(c.label)) for c in study.parameter_columns(rows)]
        for title, group in groupby(self._curves(), self._title):
            curves = list(group)
            figures = [column.take(rows) for each in curves for column in self._columns(each)]
            has_any = np.hstack([each.known[rows] for each in curves]).any(axis=1)
            yield Table([*names, *figures], title, len(names)).take(np.flatnonzero(has_any))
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

    def _curves(self) -> list[Curve]:
        """Those that tell people something, from the most important."""

        def tells(curve: Curve) -> bool:
            if curve.quantity.startswith("until_settled"):
                return self.is_slow
            return curve.quantity != "ending" or not (abs(curve.cells - 1) < 1e-12).all()

        told = [each for each in self.study.curves if each.label and tells(each)]
        return [each for kind in KINDS for each in told if each.quantity == kind]

    def _title(self, curve: Curve) -> str:
        """Several policies get a table for each figure, and one policy for each kind of figure."""
        title = curve.label if self.study.policies[1:] else KINDS[curve.quantity][0]
        if title == "From the start" and any(each.model.gamma < 1 for each in self.analyses):
            return f"{title} (the totals are discounted)"
        return "At the end" if title == "In the long run" and not self.is_endless else title

    def _columns(self, curve: Curve) -> Iterator[Column]:
        """One for each policy, and each later policy's difference."""
        paid = "cost" if curve.name == REWARD and self.model.minimise else curve.name
        names = self._at(self.study.points[0]).headings(KINDS[curve.quantity][1].format(paid))
        differences = curve.differences()
        for place, name in enumerate(names):
            yield curve.column(curve.cells[:, place], name)
            if place and differences:
                heading = "difference" if len(names) == 2 else f"difference: {name}"
                yield replace(curve.column(differences.cells[:, place], heading), follows=True)

    def _remarks(self) -> Iterator[str]:
        yield from remarks_on_figures(self.study.policies, self.analyses, self.numerals)
        if self.is_slow:
            yield (
                "At one point or more, reaching the long run takes over a million steps on "
                "average. There the figures before the long run tell what one would really see."
            )
        if not all(each.known.all() for each in self._curves()):
            yield (
                "A dash or a missing row means that a point has no such figure. For example, there "
                "is no time before the long run if the start is already in a closed class."
            )
        if any(each.closed_classes > 1 for each in self.analyses):
            yield (
                "At one point or more, several groups of states can be entered and never left "
                "(closed classes). Chance decides which is entered, and the long-run "
                "figures are averages over those outcomes."
            )
