"""What analyse prints, for one policy or several side by side."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from mdpsolve.analysis.markov_chain.results import REWARD, SLOW_TO_SETTLE, Analysis, UntilSettled
from mdpsolve.arrays import Number, Numbers
from mdpsolve.errors import listing
from mdpsolve.output import pictures
from mdpsolve.output.document import Block, Boards, Image, Paragraph, Table
from mdpsolve.output.numerals import Numerals, bound, datum, fixed
from mdpsolve.output.reports.report import Report, View
from mdpsolve.output.summaries import trace
from mdpsolve.output.summaries.spread import shares_until_settled, spreads

# A grid with more states than this gets a table of its likeliest, rather than a board.
LARGEST_BOARD = 400
MOST_STEP_ROWS = 41
LONGEST_HEADING = 24


class AnalysisReport(Report):
    """`analyses` has each policy under the name that was typed for it."""

    def __init__(self, analyses: Mapping[str, Analysis], view: View, compared: bool) -> None:
        self.analyses, self.view, self.compared = analyses, view, compared
        self.first = next(iter(analyses.values()))
        self.model = self.first.model
        self.numerals = Numerals(view.digits, self.model.exact)
        self.endless = any(each.closed_classes for each in analyses.values())
        self.waits = [each.until_settled for each in analyses.values() if each.until_settled]

    def notes(self) -> list[str]:
        if not self.compared:
            return self.first.notes
        remarks = [
            f"Under {name}: {remark}"
            for name, analysis in self.analyses.items()
            for remark in analysis.remarks
        ]
        return [*self.model.notes, *remarks]

    def data(self) -> dict[str, Any]:
        from mdpsolve.output.reports.analysis.data import as_data

        each = [as_data(name, analysis) for name, analysis in self.analyses.items()]
        found = {"policies": each} if self.compared else each[0]
        return {"gamma": datum(self.model.gamma, self.model.exact), **found, "notes": self.notes()}

    def records(self) -> Iterable[Sequence[Any]]:
        from mdpsolve.output.reports.analysis.data import as_records

        return as_records(self.analyses)

    def plot(self, path: str) -> Image:
        from mdpsolve.output.plots.analysis import plot

        return plot(self.analyses, path, self.view.plot, self.view.digits)

    def document(self) -> list[Block]:
        model = self.model
        blocks: list[Block] = [self._figures()]
        if any(each.endings.any() for each in self.analyses.values()):
            title = "Chance of ending there" + (", by the horizon" if model.horizon else "")
            blocks += self._tables(title, "chance", lambda each: each.endings)
        if model.horizon:
            title = "Chance of being there at the horizon"
            blocks += self._pictured(title, "chance", lambda each: each.shares)
        elif self.endless:
            blocks += self._pictured("Long-run share of time", "share", lambda each: each.shares)
        if not self.endless and self.first.expected_steps:
            blocks += self._pictured(
                "Expected steps taken there", "steps", lambda each: each.visits
            )
        if any(each.steps is None or each.steps > SLOW_TO_SETTLE for each in self.waits):
            blocks = [Paragraph(self._slowness()), *self._until_settled(), *blocks]
        elif self.waits:
            blocks += self._until_settled()
        blocks[:0] = [pictures.summary(model), Paragraph(self._setting())]
        blocks += [table for name in self.analyses for table in self._classes_and_starts(name)]
        blocks += map(self._trace_table, self._traces)
        blocks += [Paragraph(sentence) for sentence in self._remarks()]
        blocks += [Paragraph(note, "note") for note in self.notes()]
        if any(isinstance(block, Boards) for block in blocks):
            blocks += pictures.legend(model)
        return blocks

    def _setting(self) -> str:
        model, start = self.model, self.first.start
        where = model.name_states(start > 0, 4)
        if len(set(start[start > 0].tolist())) == 1 and np.count_nonzero(start) > 1:
            where = f"an even start over {np.count_nonzero(start):,} states"
        if self.compared or model.is_chain:
            return f"From {where}."
        return f"Under the policy {next(iter(self.analyses))}, from {where}."

    def _headings(self, alone: str) -> list[str]:
        if not self.compared:
            return [alone]
        return [
            name if len(name) <= LONGEST_HEADING else f"…{name[1 - LONGEST_HEADING :]}"
            for name in self.analyses
        ]

    def _text(self, value: Number | None) -> str:
        if value is None or value != value:
            return "undefined"
        if self.model.exact:
            return str(datum(value, True))
        return self.numerals.for_table(np.array([value], dtype=float))(value)

    def _figures(self) -> Table:
        model, analyses = self.model, self.analyses.values()
        rows: dict[str, list[Number | None]] = {}
        total = "total" if model.gamma == 1 else "discounted total"
        for name in self.first.measures:
            if name == REWARD:
                what = "cost" if model.minimise else "reward"
                as_total, as_rate = f"Value ({total} {what})", f"Gain (long-run {what} per step)"
            else:
                as_total, as_rate = f"{total.capitalize()} {name}", f"Long-run {name} per step"
            rows[as_total] = [each.measures[name].total for each in analyses]
            if self.endless:
                rows[as_rate] = [each.measures[name].per_step for each in analyses]
        rows["Expected steps"] = [each.expected_steps for each in analyses]
        for name in self.first.means:
            if model.horizon:
                label = f"Mean {name} at the horizon"
            else:
                label = f"Long-run mean {name}" if self.endless else f"Mean {name} at the end"
            rows[label] = [each.means[name] for each in analyses]
        return self._quantities("", {label: map(self._text, row) for label, row in rows.items()})

    def _quantities(self, title: str, rows: Mapping[str, Iterable[str]]) -> Table:
        header = ["quantity", *self._headings("amount")]
        cells = [[label, *row] for label, row in rows.items()]
        return Table(title, header, cells, "l" + "r" * len(self.analyses))

    def _classes_and_starts(self, name: str) -> Iterator[Block]:
        analysis, states = self.analyses[name], self.model.states
        under, most = (
            f", under {name}" * self.compared,
            None if self.view.in_full else MOST_STEP_ROWS,
        )

        def table(title: str, header: list[str], rows: Iterable[list[str]], count: int) -> Table:
            cut = f" (the first {most} of {count:,})" if most and count > most else ""
            return Table(
                title + under + cut, header, list(islice(rows, most)), "l".ljust(len(header), "r")
            )

        if classes := analysis.classes:
            shown = len(states) if self.view.in_full else 6
            rows = (
                [listing([states[s] for s in members[:shown]], shown, len(members)), str(period)]
                for members, period in classes
            )
            yield table(
                "Closed classes, which it never leaves", ["states", "period"], rows, len(classes)
            )
        if each := analysis.by_state:
            header = ["start", "expected steps", *(f"ends in {states[at]}" for at in each.endings)]
            rows = (
                [
                    states[s],
                    self._text(each.expected_steps[s]),
                    *(self._chance(x[s]) for x in each.endings.values()),
                ]
                for s in np.flatnonzero(~self.model.terminal)
            )
            yield table("From each start", header, rows, int((~self.model.terminal).sum()))

    def _slowness(self) -> str:
        what = "Settling" if self.endless else "An episode"
        text = f"{what} takes over a million steps on average"
        text += " under at least one policy" if self.compared else ""
        return f"{text}, so what happens before that comes first."

    def _until_settled(self) -> list[Block]:
        """Where every episode ends, the table of the steps taken already shows their shares."""
        waits = [each.until_settled for each in self.analyses.values()]

        def figures(wait: UntilSettled) -> dict[str, Number | None]:
            found = {"Expected steps until then": wait.steps} if self.endless else {}
            for name, measure in wait.measures.items():
                what = "cost" if name == REWARD and self.model.minimise else name
                found[f"Mean {what} per step"] = measure.per_step
            return found | {f"Mean {name}": mean for name, mean in wait.means.items()}

        columns = [figures(each) if each else {} for each in waits]
        rows = {
            label: ["-" if each.get(label) is None else self._text(each[label]) for each in columns]
            for label in max(columns, key=len)
        }
        if not self.endless:
            return [self._quantities("Until the episode ends", rows)]
        title = "Until it settles, in states that it will never leave"
        shares = self._pictured("Share of time until it settles", "share", shares_until_settled)
        return [self._quantities(title, rows), *shares]

    def _tables(self, title: str, unit: str, of: Callable[[Analysis], Any]) -> list[Block]:
        by_policy = {name: of(analysis) for name, analysis in self.analyses.items()}
        found, tables = spreads(self.model, by_policy, self.view.in_full), []
        for heading, labels, amounts in found:
            rows = [
                [label, *map(self._chance, row)]
                for label, row in zip(labels, amounts.tolist(), strict=True)
            ]
            header = [heading, *self._headings(unit)]
            named = f"{title}, by {heading}" if len(found) > 1 else title
            tables.append(Table(named, header, rows, "l" + "r" * len(by_policy)))
        return list(tables)

    def _chance(self, value: Number) -> str:
        if value != value:  # the mean of no episodes
            return "-"
        return self._text(value) if self.model.exact else fixed(value, self.view.digits)

    def _pictured(self, title: str, unit: str, of: Callable[[Analysis], Any]) -> list[Block]:
        model = self.model
        if not model.grid or model.state_count > LARGEST_BOARD:
            return self._tables(title, unit, of)
        boards = []
        for heading, analysis in zip(self._headings(""), self.analyses.values(), strict=True):
            amounts: Numbers = of(analysis)
            named = f"{title}: {heading}" if heading else title
            has_none = not amounts[model.terminal].any()
            boards.append(pictures.value_board(model, named, amounts, self.numerals, has_none))
        return [Boards(boards)]

    @cached_property
    def _traces(self) -> dict[str, trace.Trace]:
        if self.first.distribution is None:
            return {}
        return {name: trace.summarised(analysis) for name, analysis in self.analyses.items()}

    def _trace_table(self, name: str) -> Table:
        columns = self._traces[name].chances | self._traces[name].means
        last = len(next(iter(columns.values()))) - 1
        stride = 1 if self.view.in_full else _round_stride(last)
        rows = [
            [str(step), *(self._chance(column[step]) for column in columns.values())]
            for step in sorted({*range(0, last, stride), last})
        ]
        title = "After each step" if stride == 1 else f"After every {stride:,} steps"
        if self.compared:
            title += f", under {name}"
        return Table(title, ["step", *columns], rows, "r" * (len(columns) + 1))

    def _remarks(self) -> list[str]:
        sentences = []
        for name, analysis in self.analyses.items():
            if analysis.closed_classes > 1:
                under = f"Under {name}, it" if self.compared else "It"
                sentences.append(
                    f"{under} may settle in any of {analysis.closed_classes:,} closed classes. "
                    "The long run is their mean, weighted by the chance of each."
                )
        has_endings = any(each.endings.any() for each in self.analyses.values())
        if has_endings and (self.endless or self.model.horizon):
            sentences.append("An episode that has ended counts where it ended, and earns no more.")
        if has_endings and any(each.means for each in self._traces.values()):
            sentences.append("The means after each step are of the episodes still going.")
        errors = [each.error_bound for each in self.analyses.values()]
        error = max(errors + [each.error_bound for each in self.waits])
        amount = f"at most {bound(error)}" if error else "none"
        return [*sentences, f"Nothing was sampled. Error in the chances: {amount}."]


def _round_stride(steps: int) -> int:
    """1, 2, 5, 10, 20 and so on: the first that leaves few enough rows."""
    strides = (first * int(10**power) for power in range(10) for first in (1, 2, 5))
    return next(stride for stride in strides if steps / stride < MOST_STEP_ROWS)
