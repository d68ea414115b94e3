"""The report of analyse, for one policy or several side by side."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mdpsolve.analysis.markov_chain.results import FROM_EACH_START, SLOW_TO_SETTLE, Analysis
from mdpsolve.arrays import Ints, Numbers
from mdpsolve.display import pictures
from mdpsolve.display.columns import Amounts, Chances, Column, Words
from mdpsolve.display.document import Block, Image, Paragraph
from mdpsolve.display.numerals import bound
from mdpsolve.display.states import state_table, successor_column, with_variables
from mdpsolve.display.tables import Table
from mdpsolve.display.view import View
from mdpsolve.errors import listing
from mdpsolve.output.reports.report import Report
from mdpsolve.output.summaries import trace
from mdpsolve.output.summaries.spread import side_by_side, spreads

# A grid with more states than this gets a table of its likeliest, rather than a board.
LARGEST_BOARD = 400
MOST_STEP_ROWS = 41
NAMED_IN_A_CLASS = 6
LONGEST_HEADING = 24
SPARSE = ("start", "class", "period")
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
        listed = self.model.terminal if column.name == "ending" else column.name not in SPARSE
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
        """The two tables, in the nested shape and the order that programs rely on."""
        states, until = self.model.states, analysis.until_settled
        shares = "at_horizon" if analysis.long_run is None else "long_run"
        found: dict[str, Any] = dict.fromkeys(
            ("start", "value", "endings", "expected_steps", shares)
        )
        measures = {key: dict.fromkeys(each._fields) for key, each in analysis.measures.items()}
        found |= {"means": {}, "measures": measures, "error_bound": analysis.error_bound}
        if analysis.long_run is not None:
            found["classes"] = [
                {"states": [states[state] for state in members], "period": period}
                for members, period in analysis.classes
            ]
        columns = analysis.table().without("state", "class", "period").columns
        if analysis.by_state:
            endings = [states[state] for state in analysis.by_state.endings]
            starts = [each for each in columns if each.name.startswith(("steps_from", "ends_in_"))]
            columns = [each for each in columns if each not in starts]
            found["by_state"] = {
                state: {"expected_steps": steps, "endings": dict(zip(endings, rest, strict=True))}
                for state, steps, *rest in zip(states, *(c.data() for c in starts), strict=True)
            }
        for column in sorted(columns, key=lambda each: each.name != "until_settled"):
            found |= state_table(self.model, column).take(self._listed(column)).entries()
        if until:
            found["until_settled"] = {"steps": None, "shares": found["until_settled"]}
            found["until_settled"] |= {
                "means": {},
                "measures": {},
                "error_bound": until.error_bound,
            }
        for figure in analysis.figure_table().objects():
            quantity = figure["quantity"].removeprefix("until_settled_")
            within = found if quantity == figure["quantity"] else found["until_settled"]
            if quantity == "mean":
                within, quantity = within["means"], figure["name"]
            elif figure["name"]:
                within = within["measures"].setdefault(figure["name"], {})
            within[quantity] = figure["value"]
        if steps := [each.entries()["distribution"] for each in self._steps(analysis)]:
            found["distribution"] = steps
        return {"policy": name, **found}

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
            figures = analysis.figure_table()
            numbers = figures.without("quantity", "label")
            yield rows(name, figures["quantity"], None, numbers, np.full(len(figures), -1))
            order = ("ending", "long_run", "at_horizon", "until_settled")
            for column in analysis.table().without("state", "start").led_by(*order).columns:
                states, what = self._listed(column), Words.repeating("quantity", column.name)
                yield rows(name, what, None, state_table(model, column).take(states), states)
            what = Words.repeating("quantity", "distribution")
            for step, table in enumerate(self._steps(analysis)):
                yield rows(name, what, step, table, np.arange(len(table)))

    def body(self) -> Iterator[Block]:
        analyses = self.analyses.values()
        for name in self.analyses:
            yield from self._starts(name)
        yield Paragraph(self.setting())
        titled = {
            column.name: list(self._by_state(column, amounts))
            for column, amounts in side_by_side(self.analyses)
            if not column.title.startswith(FROM_EACH_START)
        }
        before = self._figures(before_the_long_run=True) + titled.pop("until_settled", [])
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
        yield from (block for blocks in titled.values() for block in blocks)
        if not is_slow:
            yield from before
        yield from self.details(with_starts=False)
        yield from map(Paragraph, self._remarks())

    def details(self, with_starts: bool = True) -> Iterator[Block]:
        for name in self.analyses:
            yield from self._starts(name) if with_starts else ()
            yield from self._classes(name)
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
        found, labels = [], dict[tuple[str, str], str]()
        for table in (each.figure_table() for each in self.analyses.values()):
            own = list(zip(table["quantity"].cells, table["name"].cells, strict=True))
            for key, label in zip(own, table["label"].cells, strict=True):
                labels[key] = max(labels.get(key, ""), label, key=len)
            found.append((own, table["value"]))
        keys = [
            key for key in labels if labels[key] and ("settled" in key[0]) == before_the_long_run
        ]
        title = "Along the way" if before_the_long_run else ""
        table = Table([Words("quantity", [labels[key] for key in keys])], title)
        for heading, (own, values) in zip(self.headings("amount"), found, strict=True):
            rows = np.array([own.index(key) if key in own else -1 for key in keys])
            table = table.plus(replace(values, heading=heading, rows=rows))
        return [table] if keys else []

    def _by_state(self, kind: Column, amounts: dict[str, Numbers]) -> Iterator[Block]:
        """One column, with the policies side by side."""
        model = self.model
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

    def _under(self, name: str) -> str:
        return f", under {name}" if self.compared else ""

    def _starts(self, name: str) -> Iterator[Block]:
        analysis, model = self.analyses[name], self.model
        if not analysis.by_state:
            return
        if columns := [c for c in analysis.table().columns if c.title.startswith(FROM_EACH_START)]:
            table = state_table(model, *columns).take(np.flatnonzero(~model.terminal))
            table = table.titled(FROM_EACH_START + self._under(name))
            yield from self.view.shortened(table, MOST_STEP_ROWS, "state")
            return
        kept = [model.states[each.states[0]] for each in analysis.classes if len(each.states) == 1]
        advice = "For the expected steps to a state from each start, add --terminal "
        if kept:
            advice = f"These states are never left: {listing(kept, NAMED_IN_A_CLASS)}. {advice}"
        yield Paragraph(
            f"{advice}{' --terminal '.join(map(shlex.quote, kept[:3])) or 'STATE'}.", "note"
        )

    def _classes(self, name: str) -> Iterator[Block]:
        model, classes = self.model, self.analyses[name].classes
        most = model.state_count if self.view.in_full else NAMED_IN_A_CLASS
        rows = [
            (str(period), listing([model.states[s] for s in states[:most]], most, len(states)))
            for states, period in classes
        ]
        title = f"Closed classes (groups of states that are never left){self._under(name)}"
        table = Table.of_text(title, ["period", "states"], rows, "rl")
        yield from self.view.shortened(table, MOST_STEP_ROWS, "row") if rows else ()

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
        yield table.titled(title + self._under(name))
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
                    "left (closed classes). Chance decides which is entered, and the long-run "
                    "figures are averages over those outcomes."
                )
        if any(each.classes and each.can_end for each in analyses):
            yield "The expected steps are infinite because the episode may never end."
        if any(period > 1 for each in analyses for _, period in each.classes):
            yield "A return to a state always takes a multiple of its class's period, in steps."
        goes_on = self.model.horizon or any(each.closed_classes for each in analyses)
        if goes_on and any(each.endings.any() for each in analyses):
            yield "An episode that has ended is counted as staying where it ended."
        waits = [each.until_settled.error_bound for each in analyses if each.until_settled]
        error = max(waits + [each.error_bound for each in analyses])
        if self.numerals.shows(error, np.ones(1)):
            yield f"The chances may be off by up to {bound(error)}."
