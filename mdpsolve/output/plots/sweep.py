"""The figure of a sweep: a few states' values against the parameter, and the policies below."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from mdpsolve.analysis.sensitivity.parameter import Parameter
from mdpsolve.analysis.sensitivity.results import Interval, Point, Sweep
from mdpsolve.display.document import Image
from mdpsolve.display.view import PlotOptions
from mdpsolve.errors import NoAnswer
from mdpsolve.output.plots import charts, colours, grids, text
from mdpsolve.output.plots.slices import Axis, Slice, action_axis
from mdpsolve.output.plots.slide import Slide, quantity, render, title_of
from mdpsolve.results import watched_states

MOST_BOARDS, MOST_LARGE_BOARDS, SMALL_BOARD, LONGEST_SIDE, MOST_THRESHOLDS = 12, 5, 30, 12, 40
# Values may run off to infinity at an end of the range, as they do at gamma = 1. The axis follows
# them within this share of an end only if that stretches it by less than this factor.
END_SHARE, MOST_STRETCH = 0.05, 3


def plot(sweep: Sweep, curve: Sequence[Point], path: str, options: PlotOptions) -> Image:
    """`curve` holds the solutions to draw the lines through."""
    model, curve = sweep.model, sorted(curve, key=lambda point: point.at)
    cut = Slice(model, options, staged=bool(sweep.intervals)).fixing_the_rest()
    # Each policy is a row of pairs for each step, with the values of the parameter that have it.
    policies = [(_range(each), each.stages) for each in sweep.intervals if each.stages is not None]
    unbounded = [each for each in sweep.intervals if each.stages is None]
    curve = [each for each in curve if not any(one.low <= each.at <= one.high for one in unbounded)]
    if not curve:
        raise NoAnswer("the values are unbounded, so nothing can be drawn", "leave out --plot")
    models = [model, *(point.model for point in curve)]
    shapes = {(each.pair_count, each.states[-1], *each.actions) for each in models}
    # Points share a model where they can, so the settings that vary are found from the two ends.
    swept = Parameter(model, sweep.parameter, sweep.average)
    ends = [swept.model_at(Fraction(each.at), exact=False) for each in (curve[0], curve[-1])]
    bounds = [
        (float(each.low), float(each.high)) for each in sweep.intervals if each.stages is not None
    ]
    edges = [low for low, _ in bounds] + [high for _, high in bounds[-1:]]
    along = Axis(sweep.symbol, np.array(edges[:-1]), edges=edges)
    if sweep.points and len(shapes) == 1:  # the parameter changes no state or action
        policies = [(text.signed(f"{float(each.at):.4g}"), each.choice[None]) for each in curve]
        along = Axis(sweep.symbol, np.array([each.at for each in curve], float))
    is_large = model.grid and max(model.grid.state_at.shape) > LONGEST_SIDE

    def draw(slide: Slide) -> None:
        slide.captions.append(cut.caption)
        slide.captions += [f"Values are unbounded from {_range(each)}." for each in unbounded]
        with_policies = bool(policies) and not model.has_no_choices and not is_large
        places = slide.add_gridspec(1 + with_policies, height_ratios=[3, 2][: 1 + with_policies])
        above = slide.add_subplot(places[0])
        _draw_values(above, sweep, curve, cut)
        if with_policies:
            _draw_policies(slide, places[1], above, along, cut, policies)

    return render(draw, title_of(*ends, average=sweep.average), options, path)


def _range(interval: Interval) -> str:
    low, high = float(interval.low), float(interval.high)
    digits = next((n for n in range(4, 12) if f"{low:.{n}g}" != f"{high:.{n}g}"), 4)
    return text.signed(f"{low:z.{digits}g} to {high:z.{digits}g}")


def _draw_values(axes: Any, sweep: Sweep, curve: Sequence[Point], cut: Slice) -> None:
    model, states = sweep.model, watched_states(sweep.model)
    if not np.isin(states, cut.states).all():
        states = cut.states[np.linspace(0, len(cut.states) - 1, 4).astype(int)]
    along, lines = Axis(sweep.symbol, np.array([point.at for point in curve], float)), {}
    for name in (model.states[state] for state in states):
        found = [(point.values, point.model.states.find(name)) for point in curve]
        lines[name] = np.array([np.nan if at is None else each[at] for each, at in found], float)
    style = {"marker": ""} if sweep.intervals else {}
    charts.draw_lines(axes, along, lines, ", ".join(cut.columns) or "state", **style)
    axes.set_ylabel("gain" if sweep.average else quantity(model))
    if bounded := [each for each in sweep.intervals if each.stages is not None]:
        low, high = axes.set_xlim(float(bounded[0].low), float(bounded[-1].high))
        thresholds = [float(each.low) for each in bounded[1:]]
        height = 1 if len(thresholds) <= MOST_THRESHOLDS else 0.04  # or they would hide the values
        axes.vlines(thresholds, 0, height, "0.3", "--", lw=1, transform=axes.get_xaxis_transform())
        axes.figure.captions += ["Dashes mark where the policy changes."] if thresholds else []
        inside = low + (high - low) * np.linspace(END_SHARE, 1 - END_SHARE)
        inner = np.array([np.interp(inside, along.positions, line) for line in lines.values()])
        spread = np.ptp(inner) if np.isfinite(inner).all() else 0
        if np.ptp(axes.get_ylim()) > MOST_STRETCH * spread > 0:
            axes.set_ylim(inner.min() - spread / 10, inner.max() + spread / 10)


def _draw_policies(
    slide: Slide, within: Any, above: Any, along: Axis, cut: Slice, policies: Any
) -> None:
    """A board for each, or where the states lie along one axis, one map to the scale `above`."""
    model, (actions, place_of_pair) = cut.model, action_axis(cut.model)
    most = MOST_BOARDS if model.grid and model.state_count <= SMALL_BOARD else MOST_LARGE_BOARDS
    if (model.grid or cut.up.name) and len(policies) > most:
        slide.captions.append(f"{most} of the {len(policies):,} policies are shown.")
        policies = [policies[each] for each in np.linspace(0, len(policies) - 1, most).astype(int)]
    names, choices = zip(*policies, strict=True)
    boards = [cut.take(place_of_pair[each].__getitem__) for each in choices]
    if model.grid:
        panels = slide.panels(names, model.grid.frame.columns / model.grid.frame.rows, within)
        now = [each[cut.steps[0]] for each in choices]
        for axes, before, choice in zip(panels, [now[0], *now], now, strict=False):
            shades = np.where(model.grid.terminal, np.nan, choice != before)
            board = grids.Board(axes, model, colours.listed_scale(["w", colours.CHANGED]), shades)
            board.draw_arrows(choice[choice >= 0])
            axes.set(xticks=[], yticks=[])
            slide.captions += ["Yellow cells have changed."] if np.nansum(shades) else []
    elif cut.up.name:
        charts.draw_kinds(slide.panels(names, 0.5, within), cut.across, cut.up, actions, boards)
    else:
        axes, ticks = slide.add_subplot(within, sharex=above), above.xaxis.get_major_locator()
        charts.draw_kinds([axes], along, cut.across, actions, [np.vstack(boards).T])
        axes.xaxis.set_major_locator(ticks)
        above.set_xlabel("")
        for edge in along.edges[1:-1] if len(names) <= MOST_THRESHOLDS else ():
            axes.axvline(edge, color="white")
