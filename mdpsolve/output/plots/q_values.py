"""Q in a picture: four triangles in each cell of a grid, and elsewhere a mark for each action."""

from typing import Any

import numpy as np
from matplotlib.collections import PolyCollection

from mdpsolve.arrays import Numbers
from mdpsolve.display import pictures
from mdpsolve.display.document import printable
from mdpsolve.display.numerals import fixed
from mdpsolve.model.layout import MOVES
from mdpsolve.model.model import Model
from mdpsolve.model.terminals import EXIT
from mdpsolve.output.plots import boards
from mdpsolve.output.plots.slide import LEGEND_ABOVE, plottable
from mdpsolve.results import Result
from mdpsolve.solvers.bellman import best_pairs

TRIANGLES = ("up", "down", "left", "right")
NUMBERS_UP_TO = 8  # rows, or as many columns as then fit a slide
ROWS_PER_COLUMN = 0.55
MOST_ACTIONS = 10
MARKERS = "os^vDPX<>*"


def obstacle(model: Model) -> str:
    """Why Q cannot be drawn, or nothing if it can."""
    if model.is_chain:
        return "a chain has no actions"
    if model.grid:
        if not set(model.actions) <= {*TRIANGLES, EXIT}:
            return "a cell has triangles only for up, down, left and right"
        if max(model.grid.state_at.shape) > boards.ARROWS_UP_TO:
            return f"the grid is over {boards.ARROWS_UP_TO} cells across"
    elif pictures.has_board(model):
        return "the states have two variables"
    elif len(model.actions) > MOST_ACTIONS:
        return f"there are over {MOST_ACTIONS} actions"
    return ""


def draw_triangles(axes: Any, result: Result, name: str, digits: int) -> None:
    """Each action's triangle points to the middle from the side that the action moves to."""
    model, grid = result.model, result.model.grid
    assert grid
    pairs = np.flatnonzero(~grid.terminal[model.pair_state])
    q, backdrop = result.q[pairs].astype(float), boards.shown_values(model, result.values)
    colours, norm = boards.colour_scale(model, np.append(q, backdrop))
    image = boards.draw_cells(axes, model, np.clip(backdrop, norm.vmin, norm.vmax), colours, norm)
    row, column = boards.position(model, model.pair_state[pairs])
    centre = np.column_stack((column, row))
    moves = [MOVES[model.action_name(pair)] for pair in pairs]
    ahead = np.array([(move.right, move.down) for move in moves]).reshape(-1, 2) / 2
    aside = ahead[:, ::-1]
    corners = np.stack((centre, centre + ahead + aside, centre + ahead - aside), axis=1)
    shades = colours(norm(np.clip(q, norm.vmin, norm.vmax)))
    axes.add_collection(PolyCollection(list(corners), fc=shades, ec="0.55", lw=0.5))
    side = max(grid.frame.rows, ROWS_PER_COLUMN * grid.frame.columns)
    for lines in axes.collections[:-1]:  # the cells' borders must stand out from the diagonals
        lines.set(color="black", linewidth=min(2, 12 / side))
    axes.set_title(name)
    if side > NUMBERS_UP_TO:
        axes.figure.colorbar(image, ax=axes, shrink=0.7)
        return
    font_size = min(20, 62 / side)
    boards.write_terminals(axes, model, 1.4 * font_size)
    best = best_pairs(model, result.q, result.values)[pairs]
    texts = [fixed(value, digits) for value in q]
    longest = max(map(len, texts), default=1)
    for (x, y), move, text, is_best in zip(centre + 0.68 * ahead, moves, texts, best, strict=True):
        axes.text(
            x,
            y,
            text,
            fontsize=font_size * min(1, 6 / longest),
            weight="bold" if is_best else "normal",
            rotation=90 if move.right and longest > 4 else 0,
            **boards.CENTRED,
        )


def draw_marks(axes: Any, result: Result, positions: Numbers, name: str) -> None:
    model, heights = result.model, plottable(result.q)
    marks = []
    for action, marker in zip(range(len(model.actions)), MARKERS, strict=False):
        pairs = model.action == action
        marks += axes.plot(
            positions[model.pair_state[pairs]], heights[pairs], marker, fillstyle="none"
        )
    axes.set_ylabel(name)
    axes.legend(marks, [printable(each)[:16] for each in model.actions], **LEGEND_ABOVE)
