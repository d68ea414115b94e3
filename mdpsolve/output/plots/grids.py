"""A grid world: its walls and special cells, with arrows and numbers or the four triangles of Q."""

from typing import Any

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba

from mdpsolve.arrays import Bools, Ints, Numbers
from mdpsolve.model.layout import MOVES
from mdpsolve.model.model import Model
from mdpsolve.output.plots import charts, colours, text
from mdpsolve.output.plots.slices import Axis

ARROWS_UP_TO = 60  # cells across
MOST_STARS, MOST_EXPLAINED = 50, 3


class Board:
    """A grid's cells in one panel, coloured by `shades` on a scale, or grey where those are NaN."""

    def __init__(self, axes: Any, model: Model, scale: Any, shades: Numbers) -> None:
        assert model.grid
        self.axes, self.model, self.scale, self.grid = axes, model, scale, model.grid
        grid, frame = model.grid, model.grid.frame
        x = np.array([frame.column_label(each) for each in range(frame.columns)])
        y = np.array([frame.row_label(each) for each in range(frame.rows)])
        across, up = Axis("", x), Axis("", y[::-1])
        if frame.coordinates == "index":  # a cell's number is its row's plus its column's
            across = Axis.named("", [f"+{each}" for each in x])
            up = Axis.named("", [str(each) for each in y[::-1]])
        centres = np.stack(np.meshgrid(across.positions, up.positions[::-1]), axis=-1)
        self.centres = centres.reshape(-1, 2)[grid.cell_of_state]
        self.upward = np.array([0, np.diff(charts.edges(up))[0]])
        # Nobody stays in a cell that sends on, such as a cliff, so it has no number or arrow.
        sends = grid.by_state(lambda kind: kind.send is not None).astype(bool)
        self.free, self.paint = ~grid.terminal & ~sends, colours.painted(scale, shades)
        self.paint[np.isnan(shades)] = to_rgba(colours.PLAIN)
        self.paint[sends] = to_rgba(colours.SENDING)
        with_walls = np.vstack((self.paint, to_rgba(colours.WALL)))[grid.state_at[::-1]]
        axes.set_aspect("equal" if 1 / 20 < frame.rows / frame.columns < 20 else "auto")
        charts.draw_map(axes, across, up, with_walls)
        self.is_small = max(frame.rows, frame.columns) <= ARROWS_UP_TO
        if self.is_small:
            axes.hlines(charts.edges(up), *axes.get_xlim(), color="0.35", linewidth=0.8)
            axes.vlines(charts.edges(across), *axes.get_ylim(), color="0.35", linewidth=0.8)

    def _write(self, states: Any, shift: Any, wordings: Any, box: Any, bold: Any = True) -> bool:
        places, paint = self.centres[states] + shift, self.paint[states]
        return charts.write(self.axes, places, wordings, box, paint, bold)

    def _mark_special_cells(self, letter_place: Any, letter_size: float) -> None:
        """A terminal or a cliff shows its reward, and any other special cell has its letter."""
        grid, captions = self.grid, self.axes.figure.captions
        paid = {each: f"{float(each.reward):+.6g}" for each in grid.kinds if each.reward}
        symbols = grid.by_state(lambda kind: text.label(kind.symbol))
        marks = grid.by_state(
            lambda kind: text.signed(paid.get(kind, "")) or text.label(kind.symbol)
        )
        is_marked = self._write(~self.free, 0, [marks[~self.free]], (0.72, 0.5))
        if not is_marked and 0 < grid.terminal.sum() <= MOST_STARS:
            self.axes.plot(*self.centres[grid.terminal].T, "k*", ms=13, mfc="white", clip_on=False)
            captions.append("A star is a terminal.")
        lettered = self.free & (symbols != ".")
        self._write(lettered, letter_place, [symbols[lettered]], (letter_size, letter_size))
        for kind in [each for each in grid.kinds if each.jump != each.send][:MOST_EXPLAINED]:
            way = f"Any action in {kind.symbol}" if kind.send is None else "Entering a purple cell"
            target = grid.frame.name(kind.jump or kind.send or 0)
            captions.append(
                f"{way} gives {text.signed(paid.get(kind, '0'))} and leads to {target}."
            )

    def _moves(self, pairs: Ints) -> tuple[Ints, Ints, Numbers]:
        """The pairs that are in free cells, their states, and where each action heads."""
        pairs = pairs[self.free[self.model.pair_state[pairs]]]
        moves = [MOVES.get(name, MOVES["stay"]) for name in self.model.actions]
        ways = np.array([[move.right, 0] - move.down * self.upward for move in moves])
        return pairs, self.model.pair_state[pairs], ways[self.model.action[pairs]]

    def draw_arrows(self, pairs: Ints, length: float = 0.7, lift: float = 0) -> None:
        _, states, ways = self._moves(pairs)
        if self.is_small and len(states):
            # A lone arrow is centred. Tied ones start from the centre, so that they do not overlap.
            lone = (np.bincount(states)[states] == 1)[:, None]
            tails = self.centres[states] + lift * self.upward - lone * length * ways / 2
            spans, inks = np.where(lone, 1, 0.62) * length * ways, colours.inks(self.paint[states])
            shape = {"width": length / 12, "headwidth": 4, "headlength": 3.4, "headaxislength": 3.1}
            units = {"angles": "xy", "scale_units": "xy", "units": "xy", "scale": 1, "minlength": 3}
            self.axes.quiver(*tails.T, *spans.T, color=inks, **shape, **units)

    def draw_values(self, values: Numbers, digits: int, pairs: Ints) -> None:
        """The arrows of `pairs` over the numbers, or beside a colour bar if those are too small."""
        self._mark_special_cells(0.34 * (self.upward - [1, 0]), 0.26)
        values, drop = values[self.free].astype(float), -0.3 * self.upward * bool(len(pairs))
        if self._write(self.free, drop, text.numerals(values, digits), (0.84, 0.34), bold=False):
            self.draw_arrows(pairs, length=0.4, lift=0.15)
        else:
            charts.add_colour_bar(self.axes, self.scale, values)
            self.draw_arrows(pairs)

    def draw_q(self, q: Numbers, digits: int, best: Bools) -> None:
        """Each action's triangle points to the middle from the side that the action moves to."""
        self._mark_special_cells(0, 0.13)
        pairs, states, ways = self._moves(np.arange(len(q)))
        centres, ahead, aside = self.centres[states], ways / 2, ways[:, ::-1] / 2
        corners = np.stack((centres, centres + ahead + aside, centres + ahead - aside), axis=1)
        paint, wordings = colours.painted(self.scale, q[pairs]), text.numerals(q[pairs], digits)
        self.axes.add_collection(PolyCollection(list(corners), fc=paint, ec="w", lw=0.6, zorder=1))
        places = centres + ways * [0.28, 0.37]
        if not charts.write(self.axes, places, wordings, (0.37, 0.22), paint, best[pairs]):
            charts.add_colour_bar(self.axes, self.scale, q)
            self.draw_arrows(np.flatnonzero(best))
