"""The figure of analyse: where the time goes, where episodes end, and the cohort's trace."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from mdpsolve.analysis.markov_chain.results import FROM_EACH_START, Analysis
from mdpsolve.arrays import Numbers
from mdpsolve.display.document import Image
from mdpsolve.display.view import PlotOptions
from mdpsolve.output.plots import charts, colours, grids, text
from mdpsolve.output.plots.slices import Axis, Slice
from mdpsolve.output.plots.slide import Slide, render, title_of
from mdpsolve.output.summaries import spread, trace

MOST_PANELS, FEW_LINES, FEW_AMOUNTS = 6, 4, 12
Panels = Iterator[tuple[str, Callable[[Any], None]]]  # the title of each, and what draws it


def plot(analyses: Mapping[str, Analysis], path: str, options: PlotOptions, digits: int) -> Image:
    (name, first), *others = analyses.items()
    policy = "" if others or first.model.is_chain else f", policy {name}"
    title = title_of(first.model) + policy
    return render(_Picture(analyses, options, digits).draw, title, options, path)


class _Picture:
    """Chances add up, so a variable that is neither drawn nor fixed is summed over."""

    def __init__(self, analyses: Mapping[str, Analysis], options: PlotOptions, digits: int) -> None:
        self.analyses, self.digits, self.first = analyses, digits, next(iter(analyses.values()))
        self.model, self.cut = self.first.model, Slice(self.first.model, options)
        self.names, self.is_trace = self.cut.names, self.first.distribution is not None
        if not self.names and len(self.cut.free) == 2 and len(analyses) == 1 and not self.is_trace:
            self.names = self.cut.default_axes()

    def draw(self, slide: Slide) -> None:
        titles, fills = zip(*self._traces(slide) if self.is_trace else self._totals(), strict=True)
        rows, columns = self.model.grid.state_at.shape if self.model.grid else (3, 4)
        slide.captions.append(self.cut.caption)
        for axes, fill in zip(slide.panels(titles, columns / rows), fills, strict=True):
            fill(axes)

    def _under(self, title: str, policy: str) -> str:
        return f"{title}: {policy}" if len(self.analyses) > 1 else title

    def _summed(self, axes: Any, names: list[str], rows: Any) -> Numbers:
        if others := [name for name in self.cut.free if name not in names]:
            named = ", ".join(others) if self.names else "the other variables"
            axes.figure.captions.append(f"Summed over {named}.")
        self.cut.along(names)
        return np.vstack([self.cut.take(row, summed=True) for row in rows])

    def _totals(self) -> Panels:
        found = spread.side_by_side(self.analyses)
        if starts := [each for each in found if each[0].title.startswith(FROM_EACH_START)]:
            self.cut.fixing_the_rest()  # figures from different starts do not add up
            for column, by_policy in starts[: 1 if len(starts) == 2 else MOST_PANELS]:
                for policy, amounts in by_policy.items():
                    yield self._under(column.title, policy), partial(self._draw_each, amounts)
            return
        ends = np.count_nonzero(sum(each.endings for each in self.analyses.values()))
        dull = ("ending",) if ends == 1 or self.model.horizon else ()  # the others tell as much
        found = [each for each in found if each[0].name not in dull] or found
        for column, by_policy in reversed(found):  # in the order of time
            if len(self.names) == 2 or (self.model.grid and column.name != "ending"):
                for policy in [name for name, one in by_policy.items() if one.any()] or by_policy:
                    draw = self._draw_each if self.model.grid else self._draw_map
                    yield self._under(column.title, policy), partial(draw, by_policy[policy])
            else:
                for name in self.names or self.cut.free[: MOST_PANELS // len(found)] or ["state"]:
                    yield column.title, partial(self._draw_along, name, by_policy)

    def _draw_each(self, amounts: Numbers, axes: Any) -> None:
        """Each state's own amount, with no sums."""
        amounts, cut = amounts.astype(float), self.cut
        if self.model.grid:
            scale = colours.value_scale(np.append(amounts, 0))
            shades = np.where(self.model.grid.terminal & (amounts == 0), np.nan, amounts)
            board = grids.Board(axes, self.model, scale, shades)
            board.free |= amounts > 0  # a terminal gets its number too
            board.draw_values(amounts, self.digits, np.zeros(0, dtype=int))
        elif len(cells := cut.take(amounts)) > 1:
            charts.draw_numbers(axes, cut.across, cut.up, cells, self.digits)
        elif cells.size > charts.MOST_BARS:
            charts.draw_lines(axes, cut.across, {"": cells[0]})
        else:
            texts = next(text.numerals(cells[0], self.digits))
            charts.draw_bars(axes, cut.across, {"": cells[0]}, texts)

    def _draw_map(self, amounts: Numbers, axes: Any) -> None:
        cells, across, up = self._summed(axes, self.names, [amounts]), self.cut.across, self.cut.up
        if len(cells) <= FEW_LINES and len(across.positions) > FEW_AMOUNTS and not across.names:
            charts.draw_lines(axes, across, dict(zip(up.labels, cells, strict=True)), up.name)
        else:
            charts.draw_numbers(axes, across, up, cells, self.digits)

    def _draw_along(self, name: str, by_policy: charts.Series, axes: Any) -> None:
        keys = list(by_policy) if len(by_policy) > 1 else [""]
        if self.model.grid or self.cut.columns[name].dtype == object:
            _, labels, table = spread.spreads(self.model, by_policy, in_full=False)[0]
            axis, sums = Axis.named(name, labels), table.T.astype(float)
        else:
            sums, axis = self._summed(axes, [name], by_policy.values()), self.cut.across
        used = np.flatnonzero(sums.any(axis=0) | ~sums.any())
        is_line = not axis.names and len(used) > FEW_AMOUNTS
        shown = slice(*spread.bulk(sums.T)) if is_line else used
        series = dict(zip(keys, sums[:, shown], strict=True))
        if is_line:
            charts.draw_lines(axes, Axis(name, axis.positions[shown]), series)
            axes.set_ylim(bottom=0)
        else:
            texts = next(text.numerals(sums[:, used].ravel(), self.digits))
            charts.draw_bars(axes, Axis.named(name, [*np.take(axis.labels, used)]), series, texts)

    def _traces(self, slide: Slide) -> Panels:
        """The chances under each policy, and then each variable's mean under all the policies."""
        tables: Any = {name: each.distribution for name, each in self.analyses.items()}
        steps = Axis("step", np.arange(len(next(iter(tables.values()))), dtype=float))

        def draw_spread(name: str, table: Numbers, axes: Any) -> None:
            cells = self._summed(axes, [name], table).T
            charts.draw_numbers(axes, steps, self.cut.across, cells, self.digits)

        if self.names or self.cut.fixed:
            for policy, name in product(tables, self.names or self.cut.free[:1]):
                yield (
                    self._under("chance of being there", policy),
                    partial(draw_spread, name, tables[policy]),
                )
            return
        traces = {name: trace.summarised(each) for name, each in self.analyses.items()}
        # Each panel lists the same states, so that a state keeps its colour.
        zeros = {state: 0 * steps.positions for each in traces.values() for state in each.chances}
        draw = partial(charts.draw_lines, across=steps)
        for name, each in traces.items() if zeros else ():
            yield (
                self._under("chance of being there", name),
                partial(draw, lines=zeros | each.chances),
            )
        means = {name: each.means for name, each in traces.items() if each.means}
        if means and any(each.endings.any() for each in self.analyses.values()):
            slide.captions.append("The means count only the episodes that are still going.")
        for mean in list(next(iter(means.values()), ()))[:MOST_PANELS]:
            lines = {name if len(traces) > 1 else "": each[mean] for name, each in means.items()}
            yield mean, partial(draw, lines=lines)
