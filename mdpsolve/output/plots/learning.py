"""The figure of a simulated run: the error falling, and what the episodes earned meanwhile."""

import numpy as np

from mdpsolve.analysis.learning.result import Learnt
from mdpsolve.display.document import Image
from mdpsolve.display.view import PlotOptions
from mdpsolve.errors import NoAnswer
from mdpsolve.output.plots import charts
from mdpsolve.output.plots.slices import Axis, Slice
from mdpsolve.output.plots.slide import Slide, quantity, render, title_of

REWARD_POINTS = 50  # single episodes are too noisy to read, so this many means are drawn


def plot(learnt: Learnt, path: str, options: PlotOptions, digits: int) -> Image:
    run, settings, model = learnt.simulated, learnt.settings, learnt.watched
    if run is None or not run.curve:
        raise NoAnswer("there is no exact answer, so no error can be drawn", "leave out --plot")
    rates = {"alpha": settings.alpha, "epsilon": settings.epsilon}
    method = [f"{name} {float(rate):.3g}" for name, rate in rates.items() if rate is not None]
    if settings.alpha_falls:
        method[0] = "alpha 1/n"
    titles = [f"root mean square error in {'Q' if settings.method.learns_q else model.notation}"]
    size = -(-len(run.totals) // REWARD_POINTS)
    groups = np.split(run.totals, range(size, len(run.totals), size))
    cut = Slice(model, options).fixing_the_rest() if options.axes or options.where else None
    if cut:
        titles.append(f"learnt {quantity(model)} of the visited states")
    elif settings.method.learns_q:
        means = f" (means of {size:,})" if size > 1 else ""
        titles.append(f"total {'cost' if model.minimise else 'reward'} of an episode{means}")

    def draw(slide: Slide) -> None:
        first, *others = slide.panels(titles)
        episodes, errors = np.array(list(run.curve.items())).T
        charts.draw_lines(first, Axis("episodes", episodes), {"": errors})
        first.set_ylim(bottom=0)
        if cut:
            cells = cut.take(np.where(learnt.visited, learnt.values, np.nan))
            charts.draw_numbers(others[0], cut.across, cut.up, cells, digits, model.minimise)
            slide.captions.append(cut.caption)
        elif others:
            ends = Axis("episodes", np.cumsum([float(len(group)) for group in groups]))
            charts.draw_lines(others[0], ends, {"": np.array([each.mean() for each in groups])})

    return render(draw, ", ".join([title_of(model), settings.title, *method]), options, path)
