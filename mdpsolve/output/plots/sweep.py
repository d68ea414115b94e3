"""The plot of a sweep: a few states' values against the parameter, and where the policy changes."""

from collections.abc import Sequence
from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.gridspec import GridSpec
from matplotlib.patches import Patch

from mdpsolve.analysis.sensitivity.results import IntervalSweep, Point, Sweep
from mdpsolve.display import pictures
from mdpsolve.display.document import Image, printable
from mdpsolve.errors import listing
from mdpsolve.model.layout import Variables
from mdpsolve.model.model import Model
from mdpsolve.output.plots import boards, slide
from mdpsolve.results import watched_states

MOST_POLICIES = 12
MOST_STATES_ON_A_SMALL_BOARD = 150
MOST_COLOURS_NAMED = 8
MOST_THRESHOLDS = 200
MOST_MARKED_POINTS = 40
ACTIONS_IN_A_LINE = 4
# Values may run off to infinity at an end of the range, as they do at gamma = 1. The axis follows
# them within this share of an end only if that stretches it by less than this factor.
END_SHARE = 0.05
MOST_STRETCH = 3


def render(sweep: Sweep, curve: Sequence[Point], path: str) -> Image:
    """`curve` holds the solutions to draw the lines through."""
    with slide.new_slide(sweep.model) as figure:
        draw(figure, sweep, curve)
        return slide.image_of(figure, path)


def draw(figure: Figure, sweep: Sweep, curve: Sequence[Point]) -> None:
    model = sweep.model
    policies = sum(each.stages is not None for each in sweep.intervals)
    with_boards = (
        0 < policies <= MOST_POLICIES
        and pictures.has_board(model)
        and model.state_count <= MOST_STATES_ON_A_SMALL_BOARD
        and not model.horizon
    )
    if with_boards:
        places = figure.add_gridspec(2, policies, height_ratios=[4, 1])
    else:
        places = figure.add_gridspec(1, 1)
    axes = figure.add_subplot(places[0, :])
    _draw_values(axes, sweep, sorted(curve, key=lambda point: point.at))
    if isinstance(sweep, IntervalSweep):
        _draw_intervals(axes, sweep)
        if with_boards:
            _draw_boards(figure, places, sweep)
        elif len(sweep.intervals) <= MOST_POLICIES:
            _list_changes(axes, sweep)
    axes.set(xlabel=sweep.symbol, ylabel="gain" if sweep.average else slide.quantity(model))
    if axes.get_legend_handles_labels()[0]:
        axes.legend(fontsize=12, frameon=True, framealpha=1, edgecolor="white")


def _draw_values(axes: Axes, sweep: Sweep, curve: Sequence[Point]) -> None:
    if not curve:
        return
    names = [sweep.model.states[state] for state in watched_states(sweep.model)]
    positions = np.array([float(point.at) for point in curve])
    heights = np.array([[_value_of(name, point) for point in curve] for name in names])
    heights = slide.plottable(heights)
    marker = "o" if 0 < len(sweep.points) < MOST_MARKED_POINTS else ""
    letter = "gain" if sweep.average else sweep.model.notation
    for name, line in zip(names, heights, strict=True):
        label = f"{letter}({printable(name).strip('()')[:24]})"
        axes.plot(positions, line, marker=marker, linewidth=2, label=label)
    if not sweep.intervals:
        return
    margin = END_SHARE * float(sweep.intervals[-1].high - sweep.intervals[0].low)
    inside = np.linspace(positions[0] + margin, positions[-1] - margin, 200)
    inner = np.array([np.interp(inside, positions, line) for line in heights])
    if np.isfinite(inner).any():
        least, most = np.nanmin(inner), np.nanmax(inner)
        if np.nanmax(heights) - np.nanmin(heights) > MOST_STRETCH * (most - least) > 0:
            padding = (most - least) / 10
            axes.set_ylim(least - padding, most + padding)


def _value_of(name: str, point: Point) -> float:
    state = point.model.states.find(name)
    return np.nan if state is None else float(point.values[state])


def _draw_intervals(axes: Axes, sweep: IntervalSweep) -> None:
    if len(sweep.thresholds) <= MOST_THRESHOLDS:
        for threshold in sweep.thresholds:
            axes.axvline(float(threshold), color="0.55", linewidth=0.8, linestyle="--")
    else:  # so many lines would hide the values
        positions = np.array(sweep.thresholds, dtype=float)
        along_the_axis = axes.get_xaxis_transform()
        axes.vlines(positions, 0, 0.03, "0.4", linewidth=0.5, transform=along_the_axis)
    for each in sweep.intervals:
        if each.stages is None:
            axes.axvspan(float(each.low), float(each.high), color="0.9", label="unbounded")
    axes.set_xlim(float(sweep.intervals[0].low), float(sweep.intervals[-1].high))


def _draw_boards(figure: Figure, places: GridSpec, sweep: IntervalSweep) -> None:
    column = 0
    for each, changes in sweep.with_changes():
        if each.choice is None:
            continue
        axes = figure.add_subplot(places[1, column])
        changed = changes[0].states if changes else None
        boards.draw_small_policy(axes, sweep.model, each.choice, changed)
        axes.set_title(f"{float(each.low):.4g} to\n{float(each.high):.4g}", fontsize=11)
        column += 1
    if isinstance(sweep.model.layout, Variables):
        _add_key(figure, sweep.model, sweep.model.layout)


def _add_key(figure: Figure, model: Model, layout: Variables) -> None:
    """What the small boards' colours and sides stand for."""
    colours, count = boards.action_colours(model), len(model.actions)
    patches = [
        Patch(color=colours(action), label=printable(model.actions[action])[:16])
        for action in range(0, count, ceil(count / MOST_COLOURS_NAMED))
    ]
    up, across = layout.ranges
    figure.legend(
        handles=patches,
        title=printable(f"{layout.action}, by {up} (upward) and {across} (across)"),
        loc="outside lower center",
        ncols=len(patches),
        fontsize=11,
        title_fontsize=11,
    )


def _list_changes(axes: Axes, sweep: IntervalSweep) -> None:
    """Below the axes, since thresholds may lie too close together to label in place."""
    model, lines = sweep.model, []
    for each, changes in sweep.with_changes():
        text = "unbounded"
        if each.stages is not None:
            step, states = changes[0] if changes else (0, np.flatnonzero(~model.terminal))
            named = [
                f"{model.states[state]}: {model.action_name(each.stages[step, state])}"
                for state in states[:ACTIONS_IN_A_LINE]
            ]
            text = listing(named, ACTIONS_IN_A_LINE, len(states))
            if model.horizon:
                text = f"with {model.horizon - step} to go, {text}"
        lines.append(printable(f"from {float(each.low):.5g}:  {text}")[:90])
    axes.text(0, -0.16, "\n".join(lines), transform=axes.transAxes, va="top", fontsize=12)
