"""Plots, drawn with matplotlib. This file and `slices` can be imported without matplotlib."""

from typing import NamedTuple


class PlotOptions(NamedTuple):
    title: str | None = None
    axes: tuple[str, ...] = ()  # the state variables to draw, across and then upward
    where: tuple[tuple[str, str], ...] = ()  # those to fix, each with its value as it was typed
