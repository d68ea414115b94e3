"""Figures fit for a lecture slide. Needs matplotlib. Users' names are never read as math."""

import io
import warnings
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mdpsolve.arrays import Numbers, is_finite, pick
from mdpsolve.errors import listing
from mdpsolve.model.layout import Variables
from mdpsolve.model.model import Model
from mdpsolve.output.document import printable
from mdpsolve.output.plots import boards as plot_boards
from mdpsolve.output.reports import pictures
from mdpsolve.output.reports.sweep import changed_states, symbol
from mdpsolve.results import Result, Sweep, action_numbers, watched_states

STYLE: Any = {
    "font.size": 14,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "path",
    "legend.frameon": False,
}
SLIDE = (12.8, 7.2)
MOST_LABELS = 30
MOST_POLICIES = 12


def render(subject: Result | Sweep, path: str, digits: int) -> bytes:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a name in a script that the font lacks
        figure = Figure(figsize=SLIDE, layout="constrained")
        figure.suptitle(printable(pictures.summary(subject.model).text)[:110])
        if isinstance(subject, Sweep):
            _draw_sweep(figure, subject)
        else:
            _draw_result(figure, subject, digits)
        image = io.BytesIO()
        figure.savefig(image, format=Path(path).suffix[1:].lower(), dpi=125)
    return image.getvalue()


def _quantity(model: Model) -> str:
    return "cost" if model.minimise else "utility"


def _draw_result(figure: Figure, result: Result, digits: int) -> None:
    model, converges = result.model, len(result.deltas) > 1
    if model.grid:
        layout, ratios = (
            [["values", "change"] if converges else ["values"]],
            [5, 3][: 1 + converges],
        )
    elif pictures.has_board(model):
        layout, ratios = [["policy", "values"] if result.choice is not None else ["values"]], None
    else:
        rows = ["values", "policy"] if result.choice is not None else ["values"]
        layout, ratios = [[row, "change"][: 1 + converges] for row in rows], [5, 3][: 1 + converges]
    axes = figure.subplot_mosaic(layout, width_ratios=ratios)  # type: ignore[arg-type]
    name = (
        "gain"
        if result.bias is not None
        else _quantity(model)
        if result.k is None
        else f"U_{result.k}"
    )
    if pictures.has_board(model):
        plot_boards.draw_values(axes["values"], result, name, digits)
        if "policy" in axes and result.choice is not None:
            plot_boards.draw_action_map(axes["policy"], model, result.choice)
    else:
        _draw_curves(axes["values"], result, name)
        if "policy" in axes:
            _draw_actions(axes["policy"], result)
    if "change" in axes:
        _draw_convergence(axes["change"], result)


def _state_axis(axes: Any, model: Model) -> Numbers:
    """Label the horizontal axis with the states, and return their positions."""
    if isinstance(model.layout, Variables) and len(model.layout.ranges) == 1:
        ((name, positions),) = model.layout.ranges.items()
        axes.set_xlabel(name)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        return np.array(positions)
    axes.set_xlabel("state")
    if model.state_count <= MOST_LABELS:
        names = [printable(name)[:16] for name in model.states]
        axes.set_xticks(range(model.state_count), names, rotation=90 * (sum(map(len, names)) > 50))
    return np.arange(model.state_count)


def _plottable(values: Numbers) -> Numbers:
    return np.where(is_finite(values), values, np.nan).astype(float)


def _draw_curves(axes: Any, result: Result, name: str) -> None:
    model = result.model
    positions, ordered = (
        _state_axis(axes, model),
        isinstance(model.layout, Variables) or model.state_count > MOST_LABELS,
    )
    hidden = np.where(model.terminal & ordered, np.nan, 0)
    style = {} if ordered else {"marker": "o", "linestyle": "", "markersize": 9}
    for each in [each for each in result.trace if each.k != result.k][:6]:
        label = f"round {each.k}" if each.evaluated and not result.evaluated else f"sweep {each.k}"
        axes.plot(positions, _plottable(each.values) + hidden, label=label, linewidth=1.3, **style)
    axes.plot(
        positions, _plottable(result.values) + hidden, "k", label="final", linewidth=2.2, **style
    )
    axes.set_ylabel(name)
    if len(axes.lines) > 1:
        axes.legend(fontsize=12)


def _draw_actions(axes: Any, result: Result) -> None:
    model = result.model
    assert result.choice is not None and result.ties is not None
    positions = _state_axis(axes, model)
    numeric = pictures.has_numeric_actions(model)
    heights = (
        np.array([float(a) for a in model.actions])
        if numeric
        else np.arange(len(model.actions), dtype=float)
    )
    if not numeric and len(model.actions) <= MOST_LABELS:
        axes.set_yticks(heights, [printable(name)[:16] for name in model.actions])
    elif numeric:
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    tied, size = np.flatnonzero(result.ties()), 9 if model.state_count <= MOST_LABELS else 4
    if len(tied) > np.count_nonzero(~model.terminal):
        axes.plot(
            positions[model.pair_state[tied]],
            heights[model.action[tied]],
            "o",
            color="0.75",
            markersize=size,
            label="as good",
        )
    axes.plot(
        positions,
        pick(heights, action_numbers(model, result.choice), np.nan),
        "o",
        markersize=size,
        label="policy",
    )
    axes.set_ylabel(model.layout.action if isinstance(model.layout, Variables) else "action")
    if len(axes.lines) > 1:
        axes.legend(fontsize=12)


def _draw_convergence(axes: Any, result: Result) -> None:
    deltas = np.array(result.deltas)
    shown = (deltas > 0) & np.isfinite(deltas)
    axes.plot(
        np.arange(1, len(deltas) + 1)[shown],
        deltas[shown],
        marker="o" if len(deltas) < 60 else "",
        markersize=4,
    )
    axes.set(
        yscale="log" if shown.any() else "linear", xlabel="iteration k", title="largest change"
    )
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter("")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.set_box_aspect(1.1)
    axes.grid(alpha=0.3)


def _draw_sweep(figure: Figure, sweep: Sweep) -> None:
    model, watched = sweep.model, watched_states(sweep.model)
    bounded = [each for each in sweep.intervals if each.choice is not None]
    drawn = (
        bounded
        if pictures.has_board(model) and len(bounded) <= MOST_POLICIES and model.state_count <= 150
        else []
    )
    rows = figure.add_gridspec(
        1 + bool(drawn), max(len(drawn), 1), height_ratios=[4, 1][: 1 + bool(drawn)]
    )
    axes = figure.add_subplot(rows[0, :])
    names = [model.states[state] for state in watched]
    curve = sweep.curve or [
        (
            float(point.at),
            np.array(
                [
                    np.nan if (s := point.model.states.find(n)) is None else point.values[s]
                    for n in names
                ]
            ),
        )
        for point in sorted(sweep.points, key=lambda point: point.at)
    ]
    for column, name in enumerate(names if curve else ()):
        values = _plottable(np.array([each[column] for _, each in curve]))
        marker = "o" if 0 < len(sweep.points) < 40 else ""
        axes.plot(
            [at for at, _ in curve],
            values,
            marker=marker,
            linewidth=2,
            label=f"U({printable(name).strip('()')[:24]})",
        )
    for threshold in sweep.thresholds[:200]:
        axes.axvline(float(threshold), color="0.55", linewidth=0.8, linestyle="--")
    for each in sweep.intervals:
        if each.choice is None:
            axes.axvspan(float(each.low), float(each.high), color="0.9", label="unbounded")
    if sweep.intervals:
        axes.set_xlim(float(sweep.intervals[0].low), float(sweep.intervals[-1].high))
    axes.set(xlabel=symbol(sweep), ylabel=_quantity(model))
    if axes.get_legend_handles_labels()[0]:
        axes.legend(fontsize=12, frameon=True, framealpha=1, edgecolor="white")
    for index, each in enumerate(drawn):
        small = figure.add_subplot(rows[1, index])
        assert each.choice is not None
        plot_boards.draw_small_policy(
            small,
            model,
            each.choice,
            changed_states(drawn[index - 1].choice, each.choice) if index else None,
        )
        small.set_title(f"{float(each.low):.4g} to\n{float(each.high):.4g}", fontsize=11)
    if not drawn and 0 < len(sweep.intervals) <= MOST_POLICIES:
        _list_changes(axes, sweep)


def _list_changes(axes: Any, sweep: Sweep) -> None:
    """Below the axes, since thresholds may lie too close together to label in place."""
    model, lines = sweep.model, []
    for before, each in zip([None, *sweep.intervals], sweep.intervals, strict=False):
        told = "unbounded"
        if each.choice is not None:
            states = np.flatnonzero(each.choice >= 0)
            if before and before.choice is not None:
                states = changed_states(before.choice, each.choice)
            named = [f"{model.states[s]}: {model.action_name(each.choice[s])}" for s in states[:4]]
            told = listing(named, 4, len(states))
        lines.append(printable(f"from {float(each.low):.5g}:  {told}")[:90])
    axes.text(0, -0.16, "\n".join(lines), transform=axes.transAxes, va="top", fontsize=12)
