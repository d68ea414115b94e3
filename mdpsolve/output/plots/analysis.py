"""The figure of analyse: where the time goes, where episodes end, and the cohort's trace."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import Normalize
from matplotlib.figure import FigureBase
from matplotlib.ticker import MaxNLocator

from mdpsolve.analysis.markov_chain.results import Analysis
from mdpsolve.arrays import Numbers
from mdpsolve.display.document import Image, printable
from mdpsolve.model.columns import is_numeric, state_columns, value_name
from mdpsolve.model.model import Model
from mdpsolve.output.plots.boards import draw_cells
from mdpsolve.output.plots.slide import image_of, new_slide
from mdpsolve.output.summaries import trace
from mdpsolve.output.summaries.spread import bulk, marginal, shares_until_settled, spreads

MOST_VARIABLES = 4
# A numeric variable with more values than this is drawn as a line, and else as bars.
MOST_BARS = 12
LONGEST_LABEL = 24


def render(analyses: Mapping[str, Analysis], path: str) -> Image:
    first = next(iter(analyses.values()))
    with new_slide(first.model) as figure:
        if first.distribution is None:
            _draw_spreads(figure, analyses)
        else:
            _draw_traces(figure, analyses)
        return image_of(figure, path)


def _label(name: str) -> str:
    """A leading underscore would hide it from a legend."""
    text = printable(name)[:LONGEST_LABEL]
    return f" {text}" if text.startswith("_") else text


def _draw_spreads(figure: FigureBase, analyses: Mapping[str, Analysis]) -> None:
    model = next(iter(analyses.values())).model
    shares = {name: each.shares for name, each in analyses.items()}
    visits = {name: each.visits for name, each in analyses.items() if each.visits is not None}
    if len(visits) < len(analyses):
        if any(each.until_settled for each in analyses.values()):
            before, figure = figure.subfigures(1, 2, squeeze=False)[0]
            early = {name: shares_until_settled(each) for name, each in analyses.items()}
            _draw_amounts(before, model, "share of time until it settles", early, as_map=True)
        _draw_amounts(figure, model, "long-run share of time", shares, as_map=True)
        return
    left, right = figure.subfigures(1, 2, squeeze=False, width_ratios=[3, 2])[0]
    _draw_amounts(left, model, "expected steps taken there", visits, as_map=True)
    title = "chance at the horizon" if model.horizon else "chance of ending there"
    _draw_amounts(right, model, title, shares, as_map=bool(model.horizon))


def _draw_amounts(
    figure: FigureBase, model: Model, title: str, by_policy: Mapping[str, Numbers], as_map: bool
) -> None:
    if model.grid and as_map:
        _draw_maps(figure, model, title, by_policy)
        return
    amounts = np.column_stack(list(by_policy.values())).astype(float)
    variables = list(state_columns(model).items())[:MOST_VARIABLES] if amounts.any() else []
    panels = figure.subplots(max(len(variables), 1), squeeze=False)[:, 0]
    for axes, (name, column) in zip(panels, variables, strict=False):
        values, sums = marginal(column, amounts)
        used = sums.any(axis=1)
        if is_numeric(column) and used.sum() > MOST_BARS:
            shown = slice(*bulk(sums))
            axes.plot(values[shown], sums[shown], label=_one_or_all(by_policy), linewidth=2)
            axes.set_ylim(bottom=0)
        else:
            _draw_bars(axes, list(map(value_name, values[used].tolist())), sums[used], by_policy)
        axes.set_xlabel(printable(name))
    if not variables:
        _, labels, sums = spreads(model, by_policy, in_full=False)[0]
        _draw_bars(panels[0], labels, sums.astype(float), by_policy)
    panels[0].set_title(title)
    if len(by_policy) > 1:
        panels[0].legend(fontsize=12)


def _one_or_all(names: Mapping[str, Numbers]) -> str | list[str]:
    labels = [_label(name) for name in names]
    return labels if len(labels) > 1 else labels[0]


def _draw_bars(axes: Any, labels: list[str], heights: Numbers, names: Mapping[str, Any]) -> None:
    positions, width = np.arange(len(labels)), 0.8 / len(names)
    for index, name in enumerate(names):
        offset = (index - (len(names) - 1) / 2) * width
        axes.bar(positions + offset, heights[:, index], width, label=_label(name))
    crowded = sum(map(len, labels)) > 40
    axes.set_xticks(positions, list(map(_label, labels)), rotation=90 if crowded else 0)


def _draw_maps(
    figure: FigureBase, model: Model, title: str, by_policy: Mapping[str, Numbers]
) -> None:
    columns = int(np.sqrt(len(by_policy)))
    panels = figure.subplots(-(-len(by_policy) // columns), columns, squeeze=False).ravel()
    for axes, (name, amounts) in zip(panels, by_policy.items(), strict=False):
        scale = Normalize(0, float(amounts.max()) or 1)
        image = draw_cells(axes, model, amounts, colormaps["Blues"], scale)
        figure.colorbar(image, ax=axes, shrink=0.7)
        axes.set_title(f"{title}: {_label(name)}" if len(by_policy) > 1 else title)
    for axes in panels[len(by_policy) :]:
        axes.set_axis_off()


def _draw_traces(figure: FigureBase, analyses: Mapping[str, Analysis]) -> None:
    """The chances under each policy, and then each variable's mean under all of them."""
    traces = {name: trace.summarised(analysis) for name, analysis in analyses.items()}
    with_chances = {name: each.chances for name, each in traces.items() if each.chances}
    means = list(dict.fromkeys(name for each in traces.values() for name in each.means))
    count = len(with_chances) + len(means[:MOST_VARIABLES])
    rows = int(np.sqrt(count))
    panels = list(figure.subplots(rows, -(-count // rows), squeeze=False).ravel())
    colours: dict[str, Any] = {}
    for (name, chances), axes in zip(with_chances.items(), panels, strict=False):
        for state, column in chances.items():
            colour = colours.setdefault(state, _colour(len(colours)))
            _draw_line(axes, column, state, colour)
        axes.set_title(f"chance: {_label(name)}" if len(traces) > 1 else "chance")
        axes.legend(fontsize=11, loc="center left", bbox_to_anchor=(1, 0.5))
    for mean, axes in zip(means[:MOST_VARIABLES], panels[len(with_chances) :], strict=False):
        for name, each in traces.items():
            if mean in each.means:
                _draw_line(axes, each.means[mean], name)
        axes.set_title(printable(mean))
        if len(traces) > 1:
            axes.legend(fontsize=11)
    for axes in panels[count:]:
        axes.set_axis_off()


def _colour(index: int) -> Any:
    """The ten strong colours first, and then their pale twins."""
    return colormaps["tab20"](2 * index % 20 + index // 10 % 2)


def _draw_line(axes: Any, column: Numbers, name: str, colour: Any = None) -> None:
    marker = "o" if len(column) <= 25 else ""
    axes.plot(column.astype(float), label=_label(name), marker=marker, linewidth=2, color=colour)
    axes.set_xlabel("step")
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
