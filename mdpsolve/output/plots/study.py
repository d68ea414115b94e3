"""The figure of analyse --vary: lines along one parameter, or maps over two."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import partial
from itertools import islice, product
from typing import Any

import numpy as np

from mdpsolve.analysis.markov_chain.results import REWARD
from mdpsolve.analysis.sensitivity.study.results import Curve, Study
from mdpsolve.analysis.sensitivity.values import read_values
from mdpsolve.analysis.sensitivity.variants import in_words
from mdpsolve.arrays import Ints, Numbers
from mdpsolve.display.document import Image
from mdpsolve.display.view import PlotOptions
from mdpsolve.errors import InputError, NoAnswer, Place, blame, quote, suggest
from mdpsolve.output.plots import charts
from mdpsolve.output.plots.slices import Axis
from mdpsolve.output.plots.slide import Slide, render, title_of

MOST_PANELS, MOST_LINES = 6, 12
# On a map, values whose gaps differ by more than this factor, as 1, 10, 100, get equal cells.
UNEVEN = 1.01
# Positive figures that differ by more than this factor get a logarithmic scale.
WIDE_SPAN = 1e6
Panels = Iterator[tuple[str, Callable[[Any], None]]]  # the title of each, and what draws it


def places_to_draw(
    varied: Mapping[str, Sequence[Any]], options: PlotOptions
) -> dict[str, Sequence[int]]:
    """For each name, the places of the values to draw."""
    for name in (*options.axes, *dict(options.where)):
        if name not in varied:
            raise InputError(
                f"with --vary, --axes and --where name what is varied, and {quote(name)} is not",
                suggest(name, list(varied)),
            )
    chosen: dict[str, Sequence[int]] = {name: range(len(each)) for name, each in varied.items()}
    for name, text in options.where:
        with blame(Place("--where")):
            wanted = {text, *map(_plain, read_values(name, [text]))}
            chosen[name] = [at for at, each in enumerate(varied[name]) if _plain(each) in wanted]
            if not chosen[name]:
                raise InputError(f"{quote(text)} is not among the values that {name} takes")
    return chosen


def _plain(value: float | Fraction | str) -> float | str:
    return value if isinstance(value, str) else float(value)


def plot(
    study: Study, curves: Sequence[Curve], path: str, options: PlotOptions, digits: int
) -> Image:
    """`curves` are the figures to draw, with the most important first."""
    models = [point.analysis.model for point in study.points]
    alone = len(study.policies) == 1 and not study.model.is_chain
    title = title_of(*models) + (f", policy {study.policies[0]}" if alone else "")
    return render(_Picture(study, curves, options, digits).draw, title, options, path)


class _Picture:
    """A name that is neither an axis nor fixed gets a line, or a map, for each of its values."""

    def __init__(
        self, study: Study, curves: Sequence[Curve], options: PlotOptions, digits: int
    ) -> None:
        self.study, self.digits, self.chosen = study, digits, places_to_draw(study.varied, options)
        free = [name for name, places in self.chosen.items() if len(places) > 1]
        self.axes = list(options.axes) or free[:2] or list(study.varied)[:1]
        self.others = [name for name in free if name not in self.axes]
        self.fixed = {
            name: study.varied[name][places[0]]
            for name, places in self.chosen.items()
            if name not in (*self.axes, *self.others)
        }
        self.curves = [each for each in curves if _has_finite(each.cells)]
        if not self.curves:
            raise NoAnswer("no figure is finite, so nothing can be drawn", "leave out --plot")

    def draw(self, slide: Slide) -> None:
        panels = list(self._maps() if self.axes[1:] else self._lines())
        slide.captions += [f"With {in_words(self.fixed)}."] if self.fixed else []
        if len(panels) > MOST_PANELS:
            slide.captions.append(f"The first {MOST_PANELS} of {len(panels):,} panels are shown.")
        titles, fills = zip(*panels[:MOST_PANELS], strict=True)
        for axes, fill in zip(slide.panels(titles), fills, strict=True):
            fill(axes)

    def _axis(self, name: str) -> tuple[Axis, Ints]:
        """Also the places of its values, from the least."""
        values: Any = self.study.varied[name]
        if isinstance(values[0], str):
            return Axis.named(name, values), np.arange(len(values))
        order = np.argsort(positions := np.array(values, dtype=float))
        axis, gaps = Axis(name, positions[order]), np.diff(positions[order])
        if self.axes[1:] and (len(gaps) < 12 or gaps.max() > UNEVEN * gaps.min()):
            axis = Axis.named(name, [f"{each:.6g}" for each in axis.positions])
        return axis, order

    def _layers(self, curve: Curve, policies: Iterable[int]) -> Iterator[tuple[str, Numbers]]:
        """The cells along the axes, for each policy and each setting of the other names."""
        study, names = self.study, list(self.study.varied)
        cells = curve.cells.astype(float).reshape(*map(len, study.varied.values()), -1)
        along = np.ix_(*(self._axis(name)[1] for name in self.axes))
        for *places, policy in product(*(self.chosen[name] for name in self.others), policies):
            at = dict(zip(self.others, places, strict=True))
            setting = in_words({name: study.varied[name][place] for name, place in at.items()})
            index: Any = {name: each[0] for name, each in self.chosen.items()} | at
            index |= zip(self.axes, along, strict=True)
            name = study.policies[policy] if study.policies[1:] else ""
            yield ", ".join(filter(None, (name, setting))), cells[*map(index.get, names), policy]

    def _lines(self) -> Panels:
        for curve in self.curves:
            yield curve.label, partial(self._draw_lines, curve)

    def _draw_lines(self, curve: Curve, axes: Any) -> None:
        layers = self._layers(curve, range(len(self.study.policies)))
        lines, slide = dict(islice(layers, MOST_LINES)), axes.figure
        if next(layers, None):
            slide.captions.append(f"The first {MOST_LINES} lines are shown: --where picks others.")
        charts.draw_lines(axes, across := self._axis(self.axes[0])[0], lines)
        axes.update_datalim([(x, 0) for x in across.positions], updatey=False)  # gaps too
        if not across.names:
            axes.locator_params("x", min_n_ticks=2)
        heights = np.array([*lines.values()])
        if len(heights := heights[np.isfinite(heights)]):
            middle = heights.mean()
            if np.ptp(heights) < 1e-9 * abs(middle):  # rounding must not look like a pattern
                axes.set_ylim(middle - abs(middle) / 2, middle + abs(middle) / 2)
            elif heights.max() > WIDE_SPAN * max(heights.min(), 1) and heights.min() > 0:
                axes.set_yscale("log")
                axes.yaxis.set_major_formatter("{x:.0e}")
                axes.minorticks_off()
        if legend := axes.get_legend():  # one for all the panels
            legend.remove()
            if not slide.legends:
                slide.legend(*axes.get_legend_handles_labels(), loc="outside right", frameon=False)

    def _maps(self) -> Panels:
        policies = range(len(self.study.policies))
        for curve in self.curves:
            drawn = [(curve, policies)]
            if (differences := curve.differences()) and _has_finite(differences.cells):
                drawn.append((differences, policies[1:]))
            for each, whose in drawn:
                for name, cells in self._layers(each, whose):
                    title = ": ".join(filter(None, (each.label, name)))
                    yield title, partial(self._draw_map, each, cells.T)

    def _draw_map(self, curve: Curve, cells: Numbers, axes: Any) -> None:
        across, up = (self._axis(name)[0] for name in self.axes)
        is_cost = self.study.model.minimise and curve.name in ("", REWARD)
        charts.draw_numbers(axes, across, up, cells, self.digits, is_cost)


def _has_finite(cells: Numbers) -> bool:
    return bool(np.isfinite(cells.astype(float)).any())
