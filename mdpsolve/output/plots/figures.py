"""The figure of a result: its values, its policy, and how the iterations converged."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mdpsolve.arrays import Numbers, pick
from mdpsolve.display import pictures
from mdpsolve.display.document import Image, printable
from mdpsolve.display.numerals import fixed
from mdpsolve.model.layout import Variables
from mdpsolve.model.model import Model
from mdpsolve.output.plots import boards as plot_boards
from mdpsolve.output.plots import q_values
from mdpsolve.output.plots.slide import LEGEND_ABOVE, image_of, new_slide, plottable, quantity
from mdpsolve.results import (
    Approximation,
    AverageReward,
    FiniteHorizon,
    Result,
    Stop,
    action_numbers,
)

MOST_LABELS = 30
MOST_CURVES = 6


def render(result: Result, path: str, digits: int, with_q: bool = False) -> Image:
    obstacle = q_values.obstacle(result.model) if with_q else ""
    with new_slide(result.model) as figure:
        draw_result(figure, result, digits, with_q and not obstacle)
        image = image_of(figure, path)
    if obstacle:
        image.notes = [*image.notes, f"The plot leaves Q out, since {obstacle}."]
    return image


def draw_result(figure: Figure, result: Result, digits: int, with_q: bool = False) -> None:
    model, changes = result.model, _changes(result)
    q_name = f"Q_{result.k - 1}" if isinstance(result, Approximation) and result.k else "Q"
    if with_q and model.grid:  # it needs the whole slide for its numbers
        q_values.draw_triangles(figure.add_subplot(label="q"), result, q_name, digits)
        return
    axes = _panels(figure, result, with_q, with_changes=len(changes) > 1)
    if isinstance(result, AverageReward):
        name = "gain"
        low, high = float(result.values.min()), float(result.values.max())
        if fixed(low, digits) == fixed(high, digits):  # then only the bias tells states apart
            name = f"bias (the gain is {fixed(high, digits)})"
            result = replace(result, values=result.bias)
    elif isinstance(result, Approximation):
        name = f"{model.notation}_{result.k}"
    else:
        name = quantity(model)
    if pictures.has_board(model):
        plot_boards.draw_values(axes["values"], result, name, digits)
        if "policy" in axes and result.choice is not None:
            plot_boards.draw_action_map(axes["policy"], model, result.choice)
    else:
        _draw_curves(axes["values"], result, name)
        if "policy" in axes:
            _draw_actions(axes["policy"], result)
        if with_q:
            q_values.draw_marks(axes["q"], result, _state_axis(axes["q"], model), q_name)
        _line_up([axes[each] for each in ("values", "q", "policy") if each in axes])
    if "change" in axes:
        _draw_convergence(axes["change"], changes)


def _changes(result: Result) -> Sequence[float]:
    """The largest change in each iteration, unless one table was asked for by its number."""
    if isinstance(result, FiniteHorizon):
        return [float(stage.delta or 0) for stage in reversed(result.stages)]
    if result.history is None or result.stop is Stop.COUNT:
        return ()
    return result.history.deltas


def _panels(figure: Figure, result: Result, with_q: bool, with_changes: bool) -> dict[str, Any]:
    """Axes named values, q, policy and change. A grid's policy is drawn over its values."""
    model = result.model
    with_policy = result.choice is not None and not model.grid and not model.is_chain
    rows: Any = [["values"], ["policy"]] if with_policy else [["values"]]
    if pictures.has_board(model) and not model.grid:
        return figure.subplot_mosaic([["policy", "values"]] if with_policy else rows)
    if with_q:
        rows.insert(1, ["q"])
    if with_changes:
        return figure.subplot_mosaic([[*row, "change"] for row in rows], width_ratios=[5, 3])
    return figure.subplot_mosaic(rows)


def _line_up(panels: Sequence[Any]) -> None:
    """Panels one above another share the states, which are named under the last."""
    ends = [end for panel in panels for end in panel.get_xlim()]
    for panel in panels:
        panel.set_xlim(min(ends), max(ends))
    for panel in panels[:-1]:
        panel.set_xlabel("")
        panel.tick_params(labelbottom=False)


def _state_axis(axes: Any, model: Model) -> Numbers:
    """Label the horizontal axis with the states, and return their positions."""
    if scale := pictures.state_scale(model):
        axes.set_xlabel(scale.name)
        axes.xaxis.set_major_locator(MaxNLocator(integer=scale.is_whole))
        return scale.amounts
    axes.set_xlabel("state")
    if model.state_count <= MOST_LABELS:
        names = [printable(name)[:16] for name in model.states]
        axes.set_xticks(range(model.state_count), names, rotation=90 * (sum(map(len, names)) > 50))
    return np.arange(model.state_count, dtype=float)


def _draw_curves(axes: Any, result: Result, name: str) -> None:
    model = result.model
    positions = _state_axis(axes, model)
    # Lines suit states that lie on a scale. A terminal's 0 would only put a cliff in them.
    as_lines = pictures.state_scale(model) is not None or model.state_count > MOST_LABELS
    style = {} if as_lines else {"marker": "o", "linestyle": "", "markersize": 9}

    def curve(values: Numbers, label: str, linewidth: float, color: str | None = None) -> None:
        heights = plottable(values)
        if as_lines:
            heights[model.terminal] = np.nan
        axes.plot(positions, heights, label=label, linewidth=linewidth, color=color, **style)

    iteration = "round" if result.history and result.history.by_rounds else "sweep"
    earlier = () if isinstance(result, AverageReward) else result.earlier_iterates
    for each in earlier[:MOST_CURVES]:
        curve(each.values, label=f"{iteration} {each.k}", linewidth=1.3)
    curve(
        result.values,
        label=name if isinstance(result, Approximation) else "final",
        linewidth=2.2,
        color="black",
    )
    axes.set_ylabel(name)
    if len(axes.lines) > 1:
        axes.legend(**LEGEND_ABOVE)


def _draw_actions(axes: Any, result: Result) -> None:
    model = result.model
    assert result.choice is not None
    positions = _state_axis(axes, model)
    scale = pictures.action_scale(model)
    heights = scale.amounts if scale else np.arange(len(model.actions), dtype=float)
    if scale:
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=scale.is_whole))
    elif len(model.actions) <= MOST_LABELS:
        axes.set_yticks(heights, [printable(name)[:16] for name in model.actions])
        axes.set_ylim(-0.5, len(model.actions) - 0.5)
    tied = np.flatnonzero(result.ties())
    marker_size = 9 if model.state_count <= MOST_LABELS else 4
    if len(tied) > np.count_nonzero(~model.terminal):
        axes.plot(
            positions[model.pair_state[tied]],
            heights[model.action[tied]],
            "o",
            color="0.75",
            markersize=marker_size,
            label="as good",
        )
    axes.plot(
        positions,
        pick(heights, action_numbers(model, result.choice), np.nan),
        "o",
        markersize=marker_size,
        label="policy",
    )
    axes.set_ylabel(model.layout.action if isinstance(model.layout, Variables) else "action")
    if len(axes.lines) > 1:
        axes.legend(**LEGEND_ABOVE)


def _draw_convergence(axes: Any, changes: Sequence[float]) -> None:
    deltas = np.array(changes)
    shown = (deltas > 0) & np.isfinite(deltas)
    axes.plot(
        np.arange(1, len(deltas) + 1)[shown],
        deltas[shown],
        marker="o" if len(deltas) < 60 else "",
        markersize=4,
    )
    # A log scale is labelled only at powers of ten, so a narrow range would have no labels.
    wide = shown.any() and deltas[shown].max() >= 10 * deltas[shown].min()
    axes.set(yscale="log" if wide else "linear", xlabel="iteration k", title="largest change")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter("")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.set_box_aspect(1.1)
    axes.grid(alpha=0.3)
