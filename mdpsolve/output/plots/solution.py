"""The figure of a result: its values, its policy, Q, and how the iterations converged."""

from dataclasses import replace
from typing import Any

import numpy as np

from mdpsolve import results
from mdpsolve.arrays import Ints, Numbers
from mdpsolve.display.document import Image
from mdpsolve.display.view import PlotOptions
from mdpsolve.errors import counted, listing
from mdpsolve.output.plots import charts, colours, grids, text
from mdpsolve.output.plots.slices import Axis, Slice, action_axis
from mdpsolve.output.plots.slide import Slide, quantity, render, title_of
from mdpsolve.solvers.bellman import best_pairs

MOST_CURVES, MOST_BOARDS, FEW_AMOUNTS, FEW_LINES, MOST_Q_LINES = 6, 6, 8, 4, 10
SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def plot(result: results.Result, path: str, options: PlotOptions, digits: int, q: bool) -> Image:
    title = title_of(result.model, average=result.bias is not None)
    if result.evaluated and not result.model.is_chain:
        title += f", policy {result.evaluated.name}"
    return render(_Picture(result, options, digits, q).draw, title, options, path)


def _pairs(actions: results.Actions) -> Ints:
    """All the best pairs, or all that a given policy uses."""
    if isinstance(actions, results.BestActions):
        return np.flatnonzero(actions.ties())
    return actions.pairs if actions else np.zeros(0, dtype=int)


class _Picture:
    def __init__(self, result: results.Result, options: PlotOptions, digits: int, q: bool) -> None:
        self.name, self.q_name = quantity(result.model), "Q"
        if isinstance(result, results.AverageReward):
            low, high = next(text.numerals(np.sort(result.values)[[0, -1]], digits))
            self.name = "gain"
            if low == high and result.bias.any():  # then only the bias tells states apart
                self.name, result = f"bias (the gain is {low})", replace(result, values=result.bias)
        elif isinstance(result, results.Approximation):
            self.name = f"{result.model.notation}{result.k}".translate(SUBSCRIPTS)
            self.q_name = f"Q{result.k - 1 if result.k else ''}".translate(SUBSCRIPTS)
        self.result, self.model, self.digits = result, result.model, digits
        self.cut = Slice(self.model, options, len(result.stages) > 1).fixing_the_rest(not q)
        self.stages: Any = result.stages or [result]
        self.stage, self.is_fixed = self.stages[self.cut.steps[0]], bool(options.where)
        self.actions, self.place_of_pair = action_axis(self.model)
        self.obstacle = self._obstacle_to_q() if q else ""
        self.with_q = q and not self.obstacle

    def _obstacle_to_q(self) -> str:
        if self.model.is_chain:
            return "a chain has no actions"
        if self.model.grid and not set(self.actions.names) <= {"up", "down", "left", "right"}:
            return "a cell has triangles only for up, down, left and right"
        if self.model.grid and max(self.model.grid.state_at.shape) > grids.ARROWS_UP_TO:
            return f"the grid is over {grids.ARROWS_UP_TO} cells across"
        if self.cut.up.name or len(self.cut.steps) > 1:
            return "Q is drawn along one state variable, which --axes can choose"
        return "there are too many actions" if len(self.actions.positions) > MOST_Q_LINES else ""

    def _policy_at(self, step: int) -> Numbers:
        """The place of each state's action, or NaN where a given policy mixes several."""
        if (choice := self.stages[step].choice) is None:
            pairs = _pairs(self.stages[step].actions)
            first = np.searchsorted(pairs, self.model.first_pair)
            choice = np.where(np.diff(first) == 1, np.append(pairs, -1)[first[:-1]], -1)
        return self.place_of_pair.take(np.asarray(choice))

    def _placed(self, pairs: Ints) -> tuple[Ints, Ints, Ints]:
        """The pairs of the states along the one axis, with their places there and as actions."""
        states = self.model.pair_state[pairs]
        kept = np.isin(states, self.cut.states) & ~self.model.finished[states]
        across = self.cut.x[np.searchsorted(self.cut.states, states[kept])]
        return pairs[kept], across, self.place_of_pair[pairs[kept]].astype(int)

    def _q_by_action(self) -> dict[str, Numbers]:
        pairs, across, actions = self._placed(np.arange(self.model.pair_count))
        q = np.full((len(self.actions.positions), len(self.cut.states)), np.nan)
        q[actions, across] = self.stage.q[pairs]
        return dict(zip(self.actions.labels, q, strict=True))

    def draw(self, slide: Slide) -> None:
        self.slide, cut = slide, self.cut
        slide.notes += [f"The plot leaves Q out, since {self.obstacle}."] if self.obstacle else []
        if self.model.grid:
            self._draw_grids(self.model.grid)
            return
        slide.captions.append(cut.caption)
        values, policy = cut.take(lambda step: self.stages[step].values), cut.take(self._policy_at)
        is_mixed = self.result.evaluated and self.result.evaluated.shares is not None
        with_policy = not (self.model.has_no_choices or is_mixed or np.isnan(policy).all())
        is_named = cut.across.names or cut.across.name == "state"
        is_short = len(cut.across.positions) <= (charts.MOST_BARS if is_named else FEW_AMOUNTS)
        if cut.up.name and (is_short or len(values) > FEW_LINES):
            *others, last = slide.panels(["policy"] * with_policy + [self.name], shape=1)
            if with_policy:
                charts.draw_kinds(others, cut.across, cut.up, self.actions, [policy])
            charts.draw_numbers(last, cut.across, cut.up, values, self.digits, self.model.minimise)
            last.label_outer()
        elif is_short and self.with_q:
            self._draw_q_bars()
        elif is_short and len(cut.steps) == 1:
            self._draw_bars(values[0], policy[0])
        else:
            self._draw_curves(values, policy if with_policy else None)

    def _beside_changes(self) -> Any:
        """Draw each iteration's largest change, unless that is flat. Returns the room left."""
        history, asked = self.result.history, self.result.stop is results.Stop.COUNT or self.with_q
        changes = np.array(history.deltas if history and not asked else (), float)
        (shown,) = np.nonzero((changes > 0) & np.isfinite(changes))
        if not history or len(shown) < 3 or (fall := max(changes[shown]) / min(changes[shown])) < 2:
            return self.slide.add_gridspec()[0]
        places = self.slide.add_gridspec(1, 2, width_ratios=[5, 2])
        axes = self.slide.add_subplot(places[1], box_aspect=1.3, title="largest change")
        iterations = Axis("round" if history.by_rounds else "sweep", shown.astype(float) + 1)
        charts.draw_lines(axes, iterations, {"": changes[shown]})
        if fall >= 100:  # a log scale is labelled only at powers of ten
            axes.set_yscale("log", subs=[])
            axes.yaxis.set_major_formatter("{x:g}")
        return places[0]

    def _draw_grids(self, grid: Any) -> None:
        model, stages, name = self.model, [self.stage], self.q_name if self.with_q else self.name
        if not (self.is_fixed or self.with_q):  # a policy changes most near the end of a horizon
            left = np.geomspace(1, len(self.stages), MOST_BOARDS).round().astype(int)
            left = np.maximum(left, range(1, MOST_BOARDS + 1))[::-1]
            stages = [self.stages[-each] for each in left if each <= len(self.stages)]
        titles = [
            f"{name}, {counted(each.k, 'step')} left" if self.cut.horizon else name
            for each in stages
        ]
        rewards = grid.by_state(lambda kind: float(kind.reward or "nan"))
        shades = [np.where(model.terminal, rewards, each.values.astype(float)) for each in stages]
        q = np.array(self.stage.q if self.with_q else [], float)
        scale = colours.value_scale(np.append(shades, q), model.minimise)
        shape = grid.frame.columns / grid.frame.rows
        panels = self.slide.panels(titles, shape, self._beside_changes())
        for axes, stage, shade in zip(panels, stages, shades, strict=True):
            board = grids.Board(axes, model, scale, shade)
            if self.with_q:
                board.draw_q(q, self.digits, best_pairs(model, stage.q, stage.values))
            else:
                board.draw_values(stage.values, self.digits, _pairs(stage.actions))

    def _draw_bars(self, values: Numbers, policy: Numbers) -> None:
        """A bar for each state, with its action's colour and name."""
        texts, names = next(text.numerals(values, self.digits)), self.actions.labels
        _, across, actions = self._placed(_pairs(self.stage.actions))
        for state, row in zip(self.cut.states, self.cut.x, strict=True):
            named = [text.label(names[each], 26) for each in actions[across == row]]
            if self.model.finished[state] or 2 < len(named) == len(self.model.pairs(state)):
                texts[row] += "  all actions" if named else "  terminal"
            elif named and not self.model.is_chain:
                noun = "" if self.actions.names else f"{self.actions.name} "
                texts[row] += f"  {noun}{listing(named, 2)}"
        colour_of = dict(enumerate(colours.DISTINCT)) if len(names) <= len(colours.DISTINCT) else {}
        paint = [colour_of.get(each, colours.NEUTRAL) for each in policy]
        axes = self.slide.add_subplot(self._beside_changes(), title=self.name)
        charts.draw_bars(axes, self.cut.across, {"": values}, texts, color=paint)

    def _draw_q_bars(self) -> None:
        q, axes = self._q_by_action(), self.slide.add_subplot(title=self.q_name)
        numbers = next(text.numerals(np.concatenate([*q.values()]), self.digits))
        best = np.zeros((len(q), len(self.cut.states)), dtype=bool)
        pairs = np.flatnonzero(best_pairs(self.model, self.stage.q, self.stage.values))
        _, across, actions = self._placed(pairs)
        best[actions, across] = True
        named = zip(numbers, np.repeat([*q], len(self.cut.states)), best.ravel(), strict=True)
        texts = [
            "" if number == "undefined" else f"{number}  {name}{'  ← best' * bool(is_best)}"
            for number, name, is_best in named
        ]
        charts.draw_bars(axes, self.cut.across, q, texts)

    def _draw_curves(self, values: Numbers, policy: Numbers | None) -> None:
        """Panels one above another, which share their horizontal axis."""
        cut, result, is_amount = self.cut, self.result, charts.is_amount(self.actions)
        titles = [self.name] + [self.q_name] * self.with_q + ["policy"] * (policy is not None)
        heights = [3 if title != "policy" else 2 if is_amount else 1 for title in titles]
        places = self._beside_changes().subgridspec(len(titles), 1, height_ratios=heights)
        panels = places.subplots(sharex=True, squeeze=False)[:, 0]
        gaps = cut.take(np.where(self.model.terminal, np.nan, 0))  # a 0 would be a cliff
        lines, style = dict(zip(cut.up.labels, values + gaps, strict=True)), {}
        if result.earlier_iterates and not (cut.up.name or result.stages) and result.bias is None:
            word = "round" if result.history and result.history.by_rounds else "sweep"
            for each in result.earlier_iterates[:MOST_CURVES]:
                line = {f"{word} {each.k}": (cut.take(each.values) + gaps)[0]}
                charts.draw_lines(panels[0], cut.across, line, linewidth=1.5, marker="")
            lines, style = {"final": lines[""]}, {"color": "black"}
        charts.draw_lines(panels[0], cut.across, lines, cut.up.name, **style)
        if self.with_q:
            charts.draw_lines(panels[1], cut.across, self._q_by_action(), self.actions.name)
        if policy is not None and is_amount:
            self._draw_amounts(panels[-1], policy)
        elif policy is not None:
            charts.draw_kinds(panels[-1:], cut.across, cut.up, self.actions, [policy])
        for axes, title in zip(panels, titles, strict=True):
            axes.set_title(title)
            axes.label_outer()

    def _draw_amounts(self, axes: Any, policy: Numbers) -> None:
        """An action that is an amount, such as a stake, is a height. Any that tie are grey."""
        cut, names, amounts = self.cut, self.cut.up.labels, self.actions.positions
        style = {} if cut.up.name else {"marker": "o", "linestyle": "", "markersize": 5}
        if not cut.up.name and len(cut.steps) == 1 and self.stage.choice is not None:
            _, across, tied = self._placed(_pairs(self.stage.actions))
            if len(across) > len(np.unique(across)):
                x, names = cut.across.positions[across], ["chosen"]
                axes.plot(x, amounts[tied], color="0.7", label="as good", **style)
        lines = dict(zip(names, np.interp(policy, range(len(amounts)), amounts), strict=True))
        charts.draw_lines(axes, cut.across, lines, cut.up.name, **style)
        charts.mark_axis(axes, axes.yaxis, self.actions)
