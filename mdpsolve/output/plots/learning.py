"""The figure of a simulated run: the error falling, and what the episodes earned meanwhile."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from mdpsolve.analysis.learning.result import Learnt, Simulated
from mdpsolve.display.document import Image
from mdpsolve.errors import NoAnswer
from mdpsolve.output.plots.slide import image_of, new_slide, plottable

# Single episodes are too noisy to read, so their rewards are drawn as this many means.
REWARD_POINTS = 50


def render(learnt: Learnt, path: str) -> Image:
    with new_slide(learnt.watched) as figure:
        draw_learning(figure, learnt)
        return image_of(figure, path)


def draw_learning(figure: Figure, learnt: Learnt) -> None:
    run = learnt.simulated
    if run is None or not run.curve:
        raise NoAnswer("there is no exact answer, so no error can be drawn", "leave out --plot")
    if learnt.settings.method.learns_q:
        error_axes, reward_axes = figure.subplots(1, 2)
        _draw_rewards(reward_axes, run, "cost" if learnt.model.minimise else "reward")
    else:
        error_axes = figure.subplots()
    errors = plottable(np.array(list(run.curve.values())))
    error_axes.plot(list(run.curve), errors, linewidth=2.2)
    settings, title = learnt.settings, learnt.settings.title
    if settings.alpha is not None:
        title += f", alpha {float(settings.alpha):g}"
    if run.epsilon is not None:
        title += f", epsilon {run.epsilon:g}"
    learnt_name = "Q" if settings.method.learns_q else learnt.model.notation
    error_axes.set(title=title, ylabel=f"root mean square error in {learnt_name}", ylim=(0, None))
    for axes in figure.axes:
        axes.set(xlabel="episodes", xlim=(0, learnt.episodes))
        axes.locator_params(axis="x", integer=True, nbins=5)
        axes.grid(alpha=0.3)


def _draw_rewards(axes: Any, run: Simulated, what: str) -> None:
    groups = np.array_split(run.totals, min(REWARD_POINTS, len(run.totals)))
    last_episodes = np.cumsum([len(group) for group in groups])
    axes.plot(last_episodes, [group.mean() for group in groups], "o-", markersize=4, color="C1")
    axes.set(title="While learning", ylabel=f"total {what} of an episode")
    if len(groups[0]) > 1:
        axes.set_title(f"While learning (means of {len(groups[0]):,} episodes)")
