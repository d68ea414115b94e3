"""Lines, bars and heat maps over any axes. None of them knows what it draws."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from mdpsolve.arrays import Numbers
from mdpsolve.output.plots import colours, text
from mdpsolve.output.plots.slices import Axis

MOST_MARKERS, MOST_BARS, MANY_CELLS, MOST_TEXTS = 35, 24, 150, 600
FEW_KINDS = 4
ROUND_STEPS = [1, 2, 5, 10]
BESIDE: Any = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False, "fontsize": 13}
Series = Mapping[str, Numbers]  # one with no name gets no legend


def mark_axis(axes: Any, side: Any, axis: Axis) -> None:
    """Name an axis, and give it round numbers, or as many names as the panel has room for."""
    is_across, is_whole = side.axis_name == "x", bool((axis.positions % 1 == 0).all())
    length = axes.figure.room(axes)[0 if is_across else 1]
    side.set_label_text(text.label(axis.name, int(max(12, length / 9))))
    if not axis.names:
        digits = len(f"{np.abs(axis.positions).max():.0f}") + (0 if is_whole else 3)
        most = np.clip(length // (20 + 10 * digits if is_across else 30), 2, 12)
        locator = MaxNLocator(most, steps=ROUND_STEPS, integer=is_whole, min_n_ticks=1)
        side.set_major_locator(locator)
        return
    count, longest = len(axis.names), min(max(map(len, axis.names)), 18)
    all_fit = length / count > (max(14, 4 * longest) if is_across and count > 8 else 12.5)
    stride = 1 if all_fit else -(-count // int(length / (80 if is_across else 30) + 1))
    names = [text.label(name, 44) for name in axis.names[::stride]]
    room = (0.9 if is_whole else 0.72) * length / len(names)  # bars in groups stand closer
    box = (room, 50) if is_across else (190, room)
    texts, size = text.fit(text.wrapped(names, 44, 26, 20, 14, 10), box, text.COMFORTABLE)
    if upright := is_across and size < 11:
        texts, size = text.fit([[text.label(name, 18) for name in names]], (120, room), 15)
    side.set_ticks(axis.positions[::stride], texts, fontsize=size, rotation=90 * upright)


def draw_lines(axes: Any, across: Axis, lines: Series, key: str = "", **style: Any) -> None:
    """A line for each name, in a legend headed `key`."""
    style = {"linewidth": 2.5, "marker": "o" * (len(across.positions) <= MOST_MARKERS)} | style
    for name, heights in lines.items():
        axes.plot(across.positions, heights.astype(float), label=text.label(name), **style)
        if np.isinf(heights.astype(float)).any():
            axes.figure.captions.append("A line is left out where its value is infinite.")
    mark_axis(axes, axes.xaxis, across)
    axes.xaxis.set_inverted(across.positions[0] > across.positions[-1])
    axes.locator_params("y", steps=ROUND_STEPS)
    axes.grid(alpha=0.25)
    if any(lines):
        axes.legend(title=text.label(key), **BESIDE)


def draw_bars(axes: Any, rows: Axis, bars: Series, texts: Sequence[str], **style: Any) -> None:
    """A bar in each row for each name. `texts` go beside the bars, one name's after another's."""
    rows, thickness = Axis.named(rows.name, rows.labels), 0.75 / len(bars)
    places = rows.positions + thickness * (np.arange(len(bars))[:, None] - (len(bars) - 1) / 2)
    for row, (name, lengths) in zip(places, bars.items(), strict=True):
        finite = np.nan_to_num(lengths, posinf=0, neginf=0)
        axes.barh(row, finite, thickness, label=text.label(name), **style)
    spare = max(0.6, (5 - places.size) / 2)  # or one bar would fill the panel
    axes.set_ylim(len(rows.names) - 1 + spare, -spare)
    axes.locator_params("x", nbins=axes.figure.room(axes)[0] // 130 + 1, steps=ROUND_STEPS)
    mark_axis(axes, axes.yaxis, rows)
    if places.size <= MOST_BARS:
        mark_axis(axes, axes.secondary_yaxis("right").yaxis, Axis("", places.ravel(), texts))
    if any(bars) and not axes.figure.legends:
        axes.figure.legend(*axes.get_legend_handles_labels(), loc="outside right", frameon=False)


def edges(axis: Axis) -> Numbers:
    """Those of a map's cells, halfway between the positions."""
    if axis.edges:
        return np.array(axis.edges)
    longer = np.pad(axis.positions, 1, "reflect", reflect_type="odd")
    return (longer[1:] + longer[:-1]) / 2 if len(longer) > 3 else longer[0] + np.array([-0.5, 0.5])


def write(
    axes: Any, places: Any, wordings: text.Wordings, box: Any, paint: Any, bold: Any = False
) -> bool:
    """Texts of one size, each in a box in the axes' units. False if they would be too small."""
    if not 0 < len(places) <= MOST_TEXTS:
        return not len(places)
    texts, size = text.fit(wordings, np.abs(box / axes.viewLim.size) * axes.figure.room(axes), 26)
    style = {"ha": "center", "va": "center_baseline", "fontsize": size, "in_layout": False}
    inks, weights = colours.inks(paint), np.where(bold, "bold", ["normal"] * len(texts))
    for each, words in enumerate(texts if size >= text.LEGIBLE else ()):
        axes.text(*places[each], words, color=inks[each], weight=weights[each], **style)
    return size >= text.LEGIBLE


def draw_map(axes: Any, across: Axis, up: Axis, paint: Any, wordings: text.Wordings = ()) -> bool:
    """`paint` is a colour for each cell, from the bottom left. Those not clear get the texts."""
    x, y = edges(across), edges(up)
    axes.pcolorfast(x, y, (255 * paint).astype(np.uint8))
    axes.set(xlim=x[[0, -1]], ylim=y[[0, -1]])
    axes.spines[:].set_visible(True)
    axes.tick_params(left=up.names != [""])
    mark_axis(axes, axes.xaxis, across)
    mark_axis(axes, axes.yaxis, up)
    rows, columns = np.nonzero(paint[..., 3])
    places = np.column_stack((x[columns] + x[columns + 1], y[rows] + y[rows + 1])) / 2
    box = [0.8 * np.abs(np.diff(each)).min() for each in (x, y)]
    return bool(wordings) and write(axes, places, wordings, box, paint[rows, columns])


def add_colour_bar(axes: Any, scale: Any, values: Numbers) -> Any:
    if np.isinf(values).any():
        axes.figure.captions.append("The darkest cells are infinite.")
    ticks = MaxNLocator("auto", steps=ROUND_STEPS)
    return axes.figure.colorbar(scale, cax=axes.inset_axes((1.03, 0, 0.04, 1)), ticks=ticks).ax


def draw_numbers(
    axes: Any, across: Axis, up: Axis, cells: Numbers, digits: int, minimise: bool = False
) -> None:
    """A heat map. The numbers are written in their cells, or else a colour bar gives the scale."""
    scale = colours.value_scale(cells, minimise)
    wordings = text.numerals(cells[~np.isnan(cells)], digits)
    if cells.size > MANY_CELLS:  # a sea of zeros would hide the other numbers
        wordings = ([each if each.strip("0.") else "" for each in texts] for texts in wordings)
    if not draw_map(axes, across, up, colours.painted(scale, cells), wordings):
        add_colour_bar(axes, scale, cells)


def is_amount(kinds: Axis) -> bool:
    return not kinds.names and len(kinds.positions) > FEW_KINDS


def draw_kinds(panels: Sequence[Any], across: Axis, up: Axis, kinds: Axis, maps: Any) -> None:
    """Maps of places on `kinds`, such as actions: a colour for each of a few, or else a scale."""
    shades: Any = kinds.positions
    labels, last = [text.label(each) for each in kinds.labels], panels[-1]
    used = np.unique(np.array(maps)[~np.isnan(maps)]).astype(int)
    if len(used) > len(colours.DISTINCT) or (is_amount(kinds) and len(used) > FEW_KINDS):
        scale = colours.amount_scale(*shades[used[[0, -1]]])
        shown = Axis("", shades[used], kinds.names and [labels[each] for each in used])
        bar = add_colour_bar(last, scale, shades)
        mark_axis(last, bar.yaxis, shown)
        # Beside the bar, its name would seem to be that of the next panel's axis.
        bar.set_title(text.label(kinds.name, 16), loc="left", fontsize=13)
    else:
        scale, shades = colours.listed_scale(colours.DISTINCT), np.arange(len(labels))
        if len(labels) > len(colours.DISTINCT):  # otherwise a kind keeps its colour in every plot
            shades = np.searchsorted(used, shades)
        patches = [Patch(color=colours.DISTINCT[shades[n]], label=labels[n]) for n in used]
        last.legend(handles=patches, title=text.label(kinds.name), **BESIDE)
    for axes, cells in zip(panels, maps, strict=True):
        texts = [labels[int(each)] for each in cells[~np.isnan(cells)][: MOST_TEXTS + 1]]
        paint = colours.painted(scale, np.interp(cells, range(len(shades)), shades) + 0 * cells)
        draw_map(axes, across, up, paint, text.wrapped(texts, 30, 16))
        axes.label_outer()
