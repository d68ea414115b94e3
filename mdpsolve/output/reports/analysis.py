"""The report of analyse, for one policy or several side by side."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mdpsolve.analysis.markov_chain.results import SLOW_TO_SETTLE, Analysis
from mdpsolve.arrays import Ints
from mdpsolve.display import pictures
from mdpsolve.display.columns import Amounts, Chances, Column, Figures, Words
from mdpsolve.display.document import Block, Image, Paragraph
from mdpsolve.display.numerals import bound
from mdpsolve.display.states import state_table, successor_column, with_variables
from mdpsolve.display.tables import Table
from mdpsolve.display.view import View
from mdpsolve.errors import listing
from mdpsolve.output.reports.report import Report
from mdpsolve.output.summaries import trace
from mdpsolve.output.summaries.spread import spreads

# A grid with more states than this gets a table of its likeliest, rather than a board.
LARGEST_BOARD = 400
MOST_STEP_ROWS = 41
NAMED_IN_A_CLASS = 6
LONGEST_HEADING = 24
RECORD_COLUMNS = ("policy", "quantity", "step", "name", "value")


def about_differences(baseline: str) -> str:
    return f"A difference is a policy's own figure minus the figure under {baseline}."


class AnalysisReport(Report):
    """`analyses` has each policy under the name that was typed for it."""

    def __init__(self, analyses: Mapping[str, Analysis], view: View, compared: bool) -> None:
        self.analyses, self.compared = analyses, compared
        self.first = next(iter(analyses.values()))
        super().__init__(self.first.model, view, self.first.model.notes)
        for name, analysis in analyses.items():
            self.notes += [f"Under {name}: {r}" if compared else r for r in analysis.remarks]

    def plot(self, path: str) -> Image:
        from mdpsolve.output.plots.analysis import plot

        return plot(self.analyses, path, self.view.plot, self.view.digits)

    def _listed(self, column: Column) -> Ints:
        """The states that programs get: for some columns, not those with 0."""
        listed = {
            "start": False,
            "class": False,
            "period": False,
            "ending": self.model.terminal,
        }.get(column.name, True)
        return np.flatnonzero(listed | (column.cells != 0))

    def _steps(self, analysis: Analysis) -> Iterator[Table]:
        """The chances after each step. The end gets a row if any episode leaves the states."""
        if (steps := analysis.distribution) is not None:
            rows = np.arange(self.model.state_count + bool(steps[:, -1].any()))
            names = successor_column(self.model, rows)
            yield from (Table([names, Chances("distribution", each, rows)]) for each in steps)

    def data(self) -> dict[str, Any]:
        each = [self._data(name, analysis) for name, analysis in self.analyses.items()]
        found = {"policies": each} if self.compared else each[0]
        return {"gamma": self.number(self.model.gamma), **found}

    def _data(self, name: str, analysis: Analysis) -> dict[str, Any]:
        by_state: dict[str, Any] = {}
        for column in analysis.table().columns[1:]:
            by_state |= state_table(self.model, column).take(self._listed(column)).entries()
        shares = "long_run" if "long_run" in by_state else "at_horizon"
        found = {
            "policy": name,
            "start": by_state.pop("start"),
            "value": self.number(analysis.value),
            "endings": by_state.pop("endings"),
            "expected_steps": self.number(analysis.expected_steps),
            shares: by_state.pop(shares),
            "means": {key: self.number(mean) for key, mean in analysis.means.items()},
            "measures": {
                key: {field: self.number(figure) for field, figure in each._asdict().items()}
                for key, each in analysis.measures.items()
            },
            "error_bound": analysis.error_bound,
        }
        states = self.model.states
        if analysis.long_run is not None:
            found["classes"] = [
                {"states": [states[state] for state in members], "period": period}
                for members, period in analysis.classes
            ]
        if analysis.by_state:
            endings = [states[state] for state in analysis.by_state.endings]
            rows = zip(states, *(each.data() for each in analysis.start_columns()), strict=True)
            found["by_state"] = {
                state: {
                    "expected_steps": steps,
                    "endings": dict(zip(endings, chances, strict=True)),
                }
                for state, steps, *chances in rows
            }
        if until := analysis.until_settled:
            found["until_settled"] = {
                "steps": self.number(until.steps),
                "shares": by_state.pop("until_settled"),
                "means": {key: self.number(mean) for key, mean in until.means.items()},
                "measures": {
                    key: {"per_step": self.number(each.per_step)}
                    for key, each in until.measures.items()
                },
                "error_bound": until.error_bound,
            }
        found |= by_state
        if analysis.distribution is not None:
            found["distribution"] = [
                each.entries()["distribution"] for each in self._steps(analysis)
            ]
        return found

    def records(self) -> Iterator[Table]:
        """A row for each number. One about a state also has the state's variables."""
        model = self.model
        variables = with_variables(model, Table([]), *RECORD_COLUMNS)

        def rows(policy: str, what: Column, step: int | None, table: Table, of: Ints) -> Table:
            names, values = table.columns
            return Table(
                [
                    Words.repeating("policy", policy),
                    what,
                    Column.repeating("step", step),
                    replace(names, name="name"),
                    replace(values, name="value"),
                    *variables.take(np.where(of < model.state_count, of, -1)).columns,
                ]
            )

        for name, analysis in self.analyses.items():
            columns = [Column("quantity"), Words("name"), Words("label"), Amounts("value")]
            figures = Table.of_rows(columns, analysis.figures(), model.exact)
            numbers = figures.without("quantity", "label")
            yield rows(name, figures["quantity"], None, numbers, np.full(len(figures), -1))
            order = ("ending", "long_run", "at_horizon", "until_settled")
            by_state = analysis.table().plus(*analysis.class_columns(), *analysis.start_columns())
            for column in by_state.without("state", "start").led_by(*order).columns:
                states, what = self._listed(column), Words.repeating("quantity", column.name)
                yield rows(name, what, None, state_table(model, column).take(states), states)
            what = Words.repeating("quantity", "distribution")
            for step, table in enumerate(self._steps(analysis)):
                yield rows(name, what, step, table, np.arange(len(table)))

    def body(self) -> Iterator[Block]:
        analyses = self.analyses.values()
        yield Paragraph(self.setting())
        tables = [each.table() for each in analyses]
        titled = {c.name: c for table in tables for c in table.columns if c.title}
        if "long_run" in titled:
            titled.pop("visits", None)  # a policy that never ends has none to compare
        before = self._figures(before_the_long_run=True)
        if "until_settled" in titled:
            before += self._by_state(titled.pop("until_settled"), tables)
        waits = [each.until_settled.steps for each in analyses if each.until_settled]
        if is_slow := any(steps is None or steps > SLOW_TO_SETTLE for steps in waits):
            what = "Reaching the long run" if "long_run" in titled else "An episode"
            under = " under at least one policy" if self.compared else ""
            yield Paragraph(
                f"{what} takes over a million steps on average{under}, so what happens until "
                "then is shown first."
            )
            yield from before
        yield from self._figures(before_the_long_run=False)
        for column in titled.values():
            yield from self._by_state(column, tables)
        if not is_slow:
            yield from before
        yield from self.details()
        yield from map(Paragraph, self._remarks())

    def details(self) -> Iterator[Block]:
        for name in self.analyses:
            yield from self._classes_and_starts(name)
        if self.first.distribution is not None:
            yield from (block for name in self.analyses for block in self._trace(name))

    def setting(self) -> str:
        model, start = self.model, self.first.start
        where = model.name_states(start > 0, 4)
        if len(set(start[start > 0].tolist())) == 1 and np.count_nonzero(start) > 1:
            where = f"any of {np.count_nonzero(start):,} states, all equally likely"
        if self.compared or model.is_chain:
            return f"Starting in {where}."
        return f"Following {pictures.policy_name(next(iter(self.analyses)))}, starting in {where}."

    def headings(self, alone: str) -> list[str]:
        if not self.compared:
            return [alone]
        most = LONGEST_HEADING
        return [name if len(name) <= most else f"…{name[1 - most :]}" for name in self.analyses]

    def _figures(self, before_the_long_run: bool) -> list[Block]:
        """Each policy's figure of a kind stands in one row, under the longest of their labels."""
        found = [{each[:2]: each for each in one.figures()} for one in self.analyses.values()]
        labels: dict[tuple[Any, ...], str] = {}
        for key, figure in (item for figures in found for item in figures.items()):
            labels[key] = max(labels.get(key, ""), figure.label, key=len)
        keys = [
            key for key in labels if labels[key] and ("settled" in key[0]) == before_the_long_run
        ]
        title = "Along the way" if before_the_long_run else ""
        table = Table([Words("quantity", [labels[key] for key in keys])], title)
        for heading, figures in zip(self.headings("amount"), found, strict=True):
            values = [figures[key].value if key in figures else None for key in keys]
            rows = np.array([row if key in figures else -1 for row, key in enumerate(keys)])
            cells = np.array(values, dtype=object if self.model.exact else float)
            table = table.plus(Figures(heading, cells, rows))
        return [table] if keys else []

    def _by_state(self, kind: Column, tables: list[Table]) -> Iterator[Block]:
        """One column, with the policies side by side. A policy that lacks it has zeros."""
        model = self.model
        amounts = {
            name: next((c.cells for c in table.columns if c.name == kind.name), model.zeros())
            for name, table in zip(self.analyses, tables, strict=True)
        }
        if model.grid and model.state_count <= LARGEST_BOARD:
            columns = [
                replace(kind, cells=cells, title=f"{kind.title}: {name}" if name else kind.title)
                for name, cells in zip(self.headings(""), amounts.values(), strict=True)
            ]
            yield self.boards(state_table(model, *columns))
            return
        found = spreads(model, amounts, self.view.in_full)
        for heading, labels, by_policy in found:
            title = f"{kind.title}, by {heading}" if len(found) > 1 else kind.title
            named = zip(self.headings(kind.label), by_policy.T, strict=True)
            columns = [replace(kind, cells=cells, heading=name) for name, cells in named]
            yield Table([Words(heading, labels), *columns], title)

    def _classes_and_starts(self, name: str) -> Iterator[Block]:
        analysis, model = self.analyses[name], self.model
        under = f", under {name}" if self.compared else ""
        if analysis.classes:
            most = model.state_count if self.view.in_full else NAMED_IN_A_CLASS
            rows = [
                (str(period), listing([model.states[s] for s in states[:most]], most, len(states)))
                for states, period in analysis.classes
            ]
            title = f"Closed classes (groups of states that are never left){under}"
            table = Table.of_text(title, ["period", "states"], rows, "rl")
            yield from self.view.shortened(table, MOST_STEP_ROWS, "row")
        if columns := analysis.start_columns():
            table = state_table(model, *columns).take(np.flatnonzero(~model.terminal))
            table = table.titled(f"From each start{under}")
            yield from self.view.shortened(table, MOST_STEP_ROWS, "state")

    def _trace(self, name: str) -> Iterator[Block]:
        chances, means = trace.summarised(self.analyses[name])
        columns: list[Column] = [Chances(heading, cells) for heading, cells in chances.items()]
        for heading, cells in means.items():  # there is no mean once every episode has ended
            columns.append(
                Amounts(heading, cells, np.where(cells == cells, np.arange(len(cells)), -1))
            )
        last = len(columns[0]) - 1
        strides = (first * int(10**power) for power in range(10) for first in (1, 2, 5))
        stride = next(each for each in strides if self.view.fits(last // each + 1, MOST_STEP_ROWS))
        title = "The chances after " + ("each step" if stride == 1 else f"every {stride:,} steps")
        table = Table([Column("step", range(last + 1)), *columns])
        table = table.take(np.array([*range(0, last, stride), last]))
        yield table.titled(f"{title}, under {name}" if self.compared else title)
        if means and self.analyses[name].endings.any():
            yield Paragraph("The means count only the episodes that are still going.", "aside")

    def _remarks(self) -> Iterator[str]:
        analyses = self.analyses.values()
        if len(analyses) > 1:
            yield about_differences(next(iter(self.analyses)))
        for name, analysis in self.analyses.items():
            if analysis.closed_classes > 1:
                yield (
                    f"{f'Under {name}, there' if self.compared else 'There'} are "
                    f"{analysis.closed_classes:,} groups of states that can be entered and never "
                    "left (closed classes). The long run weighs each by the chance of entering it."
                )
        if any(each.closed_classes for each in analyses):
            yield "The expected steps are infinite because the episode may never end."
            yield "A return to a state always takes a multiple of its class's period, in steps."
        goes_on = self.model.horizon or any(each.closed_classes for each in analyses)
        if goes_on and any(each.endings.any() for each in analyses):
            yield "An episode that has ended is counted as staying where it ended."
        waits = [each.until_settled.error_bound for each in analyses if each.until_settled]
        error = max(waits + [each.error_bound for each in analyses])
        if self.numerals.shows(error, np.ones(1)):
            yield f"The chances may be off by up to {bound(error)}."
