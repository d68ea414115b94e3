"""Run a command with --plot, and look at the figure that it saved."""

from itertools import combinations
from unittest.mock import patch

from matplotlib.figure import Figure
from matplotlib.transforms import Bbox


def drawn(run, line, problem=None):
    with patch.object(Figure, "savefig", autospec=True, side_effect=Figure.savefig) as saving:
        run(f"{line} --plot p.png", problem)
    return saving.call_args.args[0]


def panels(figure):
    return {axes.get_title().replace("\n", " "): axes for axes in figure.axes}


def curves(axes):
    return {line.get_label(): dict(line.get_xydata().tolist()) for line in axes.lines}


def cells(axes):
    """The text in each cell, by its place on the axes, without the letters in the corners."""
    centred = [each for each in axes.texts if abs(each.get_position()[0] % 1) < 1e-9]
    return {tuple(map(round, each.get_position())): each.get_text() for each in centred}


def shown_ticks(axis):
    low, high = sorted(axis.get_view_interval())
    labels = [tick.label1 for tick in axis.get_major_ticks(len(axis.get_majorticklocs()))]
    labels = axis.get_ticklabels() if any(each.get_visible() for each in labels) else labels
    places = zip(axis.get_majorticklocs(), labels, strict=False)
    return [each for at, each in places if low <= at <= high]


def ticks(axis):
    return [each.get_text() for each in shown_ticks(axis)]


def beside_bars(axes):
    return [each.get_text() for each in axes.child_axes[0].get_yticklabels()]


def legend(axes):
    return [each.get_text().strip() for each in axes.get_legend().get_texts()]


def faults_of_layout(figure):
    """Texts that are cut off, too small, or on top of one another."""
    figure.draw_without_rendering()
    texts, legends = list(figure.texts), list(figure.legends)
    for panel in figure.axes:
        texts += [panel.title, *panel.texts]
        legends += filter(None, [panel.get_legend()])
        for axes in (panel, *panel.child_axes):
            for axis in (axes.xaxis, axes.yaxis):
                texts += [axis.label, *shown_ticks(axis)]
    texts += [text for each in legends for text in (each.get_title(), *each.get_texts())]
    texts = [each for each in texts if each.get_visible() and each.get_text().strip()]
    # A box has room above and below its letters.
    boxes = [(each.get_text(), each.get_window_extent().expanded(1, 0.75)) for each in texts]
    faults = [("small", each.get_text()) for each in texts if each.get_fontsize() < 9]
    faults += [
        ("cut off", text)
        for text, box in boxes
        if Bbox.union([box, figure.bbox]).bounds != figure.bbox.bounds
    ]
    pairs = combinations(boxes, 2)
    return faults + [("overlap", a, b) for (a, one), (b, other) in pairs if one.overlaps(other)]
