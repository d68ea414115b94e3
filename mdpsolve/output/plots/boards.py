"""Heat maps and arrows for models whose states lie in rows and columns."""

import math
from typing import Any

import matplotlib
import numpy as np
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.ticker import FuncFormatter, MaxNLocator

from mdpsolve.arrays import Ints, Numbers, is_finite, pick
from mdpsolve.display import pictures
from mdpsolve.display.document import printable
from mdpsolve.display.numerals import fixed
from mdpsolve.model.layout import MOVES, Variables
from mdpsolve.model.model import Model
from mdpsolve.results import Result, action_numbers

WALL = "#4a4a4a"
# The widest boards on which numbers, and arrows, can still be read.
NUMBERS_UP_TO = 12
ARROWS_UP_TO = 60
CENTRED = {"ha": "center", "va": "center"}


def draw_cells(axes: Any, model: Model, by_state: Numbers, colours: Any, norm: Normalize) -> Any:
    states, rows, columns = pictures.state_grid(model)
    cells = pick(by_state.astype(float), states.ravel(), np.nan).reshape(states.shape)
    is_grid = model.grid is not None
    image = axes.imshow(
        cells,
        cmap=colours.with_extremes(bad=WALL if is_grid else "white"),
        norm=norm,
        origin="upper" if is_grid else "lower",
        aspect="equal" if is_grid or 0.4 < len(rows) / len(columns) < 2.5 else "auto",
    )
    for axis, names in ((axes.xaxis, columns), (axes.yaxis, rows)):
        labels = list(map(printable, names))
        axis.set_major_locator(MaxNLocator(12, integer=True, min_n_ticks=1))
        axis.set_major_formatter(
            FuncFormatter(
                lambda at, _, labels=labels: labels[int(at)] if 0 <= at < len(labels) else ""
            )
        )
    if isinstance(model.layout, Variables):
        axes.set(**dict(zip(("ylabel", "xlabel"), model.layout.ranges, strict=True)))
    elif max(states.shape) <= ARROWS_UP_TO:
        axes.hlines(
            np.arange(len(rows) + 1) - 0.5, -0.5, len(columns) - 0.5, color="0.6", linewidth=0.6
        )
        axes.vlines(
            np.arange(len(columns) + 1) - 0.5, -0.5, len(rows) - 0.5, color="0.6", linewidth=0.6
        )
    axes.spines[:].set_visible(True)
    axes.tick_params(length=0)
    return image


def position(model: Model, states: Ints) -> tuple[Ints, Ints]:
    assert model.grid
    return np.divmod(model.grid.cell_of_state[states], model.grid.frame.columns)


def _arrows(axes: Any, model: Model, pairs: Ints, length: float, lift: float) -> None:
    if not len(pairs):
        return
    moves = np.array(
        [MOVES[name][:2] if name in MOVES else (0, 0) for name in model.actions], dtype=float
    )
    down, right = (moves[model.action[pairs]] * length).T
    row, column = position(model, model.pair_state[pairs])
    # A lone arrow is centred. Tied ones start from the centre, so that they do not overlap.
    lone = (
        np.bincount(model.pair_state[pairs], minlength=model.state_count)[model.pair_state[pairs]]
        == 1
    )
    reach, back = np.where(lone, 1, 0.62), np.where(lone, 0.5, 0)
    axes.quiver(
        column - back * right,
        row - lift - back * down,
        right * reach,
        down * reach,
        color="black",
        angles="xy",
        scale_units="xy",
        scale=1,
        units="xy",
        width=length / 11,
        headwidth=4,
        headlength=4,
        headaxislength=3.6,
    )


def draw_values(axes: Any, result: Result, name: str, digits: int) -> None:
    """A heat map. On a grid, the arrows and numbers are added where they can be read."""
    model, grid = result.model, result.model.grid
    shown = shown_values(model, result.values)
    colours, norm = colour_scale(model, shown)
    image = draw_cells(axes, model, np.clip(shown, norm.vmin, norm.vmax), colours, norm)
    axes.set_title(name)
    side = max(grid.frame.rows, grid.frame.columns) if grid else np.inf
    if side > NUMBERS_UP_TO:
        axes.figure.colorbar(image, ax=axes, shrink=0.7)
    if not grid or side > ARROWS_UP_TO:
        return
    pairs = result.evaluated.pairs if result.evaluated else np.flatnonzero(result.ties())
    pairs = pairs[~grid.terminal[model.pair_state[pairs]]]
    if side > NUMBERS_UP_TO:
        _arrows(axes, model, pairs, length=0.7, lift=0)
    else:
        _arrows(axes, model, pairs, length=0.36, lift=0.15)
        _write_numbers(axes, model, result.values, digits, font_size=min(24, 95 / side))


def shown_values(model: Model, values: Numbers) -> Numbers:
    """A grid's terminal is coloured by its reward."""
    shown: Numbers = values.astype(float)
    if model.grid:
        rewards = model.grid.by_state(lambda kind: float(kind.reward or 0))
        shown[model.terminal] = rewards[model.terminal]
    return shown


def colour_scale(model: Model, values: Numbers) -> tuple[ListedColormap, Normalize]:
    """Blue is good and red is bad, with white at 0 where there are both."""
    finite = values[is_finite(values)]
    low, high = (finite.min(), finite.max()) if len(finite) else (-1, 1)
    if low < 0 < high:
        low, high = -max(-low, high), max(-low, high)
        shades = np.linspace(0.2, 0.8, 256)
    elif high > 0:
        shades = np.linspace(0.5, 0.85, 256)
    else:
        shades = np.linspace(0.15, 0.5, 256)
    colours = ListedColormap(matplotlib.colormaps["RdBu_r" if model.minimise else "RdBu"](shades))
    return colours, Normalize(low, high)


def _write_numbers(axes: Any, model: Model, values: Numbers, digits: int, font_size: float) -> None:
    assert model.grid
    write_terminals(axes, model, 1.3 * font_size)
    states = np.flatnonzero(~model.grid.terminal)
    for state, row, column in zip(states, *position(model, states), strict=True):
        text = fixed(float(values[state]), digits)
        fitted = font_size * min(1, 6 / len(text))
        axes.text(column, row + 0.27, text, fontsize=fitted, **CENTRED)


def write_terminals(axes: Any, model: Model, font_size: float) -> None:
    assert model.grid
    states = np.flatnonzero(model.grid.terminal)
    for state, row, column in zip(states, *position(model, states), strict=True):
        text = pictures.terminal_label(model.grid.kind(int(state))).strip("[]")
        axes.text(column, row, text, fontsize=font_size, weight="bold", **CENTRED)


def action_colours(model: Model) -> ListedColormap:
    """Amounts get a scale, and names a colour each."""
    count = len(model.actions)
    if pictures.action_scale(model) is not None:
        return ListedColormap(matplotlib.colormaps["PuOr"](np.linspace(0.15, 0.85, count)))
    return ListedColormap(matplotlib.colormaps["tab20"](np.arange(count) % 20))


def _draw_actions(axes: Any, model: Model, choice: Ints) -> Any:
    actions = action_numbers(model, choice)
    by_state = np.where(actions < 0, np.nan, actions)
    scale = Normalize(-0.5, len(model.actions) - 0.5)
    return draw_cells(axes, model, by_state, action_colours(model), scale)


def draw_action_map(axes: Any, model: Model, choice: Ints) -> None:
    assert isinstance(model.layout, Variables)
    actions, count = action_numbers(model, choice), len(model.actions)
    image = _draw_actions(axes, model, choice)
    ticks = range(0, count, math.ceil(count / 15))
    bar = axes.figure.colorbar(image, ax=axes, shrink=0.7, ticks=ticks)
    bar.set_ticklabels([printable(model.actions[each])[:16] for each in ticks])
    axes.set_title(f"policy: {model.layout.action}")
    states = pictures.state_grid(model)[0]
    if max(states.shape) <= 25 and max(map(len, model.actions)) <= 2:
        for (row, column), state in np.ndenumerate(states):
            if actions[state] >= 0:
                name = printable(model.actions[actions[state]])
                axes.text(column, row, name, fontsize=8, **CENTRED)


def draw_small_policy(axes: Any, model: Model, choice: Ints, changed: Ints | None) -> None:
    if not model.grid:
        _draw_actions(axes, model, choice)
    else:
        shade = model.grid.terminal.astype(float)
        _arrows(axes, model, choice[(choice >= 0) & (shade == 0)], 0.7, 0)
        if changed is not None:
            shade[changed] = 2
        draw_cells(axes, model, shade, ListedColormap(["white", "0.8", "#ffc966"]), Normalize(0, 2))
    axes.set(xticks=[], yticks=[], xlabel="", ylabel="")
