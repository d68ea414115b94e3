"""Colours that stay apart for colour-blind readers."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize

from mdpsolve.arrays import Numbers

# Okabe and Ito's palette, with its second blue and its faint yellow last.
DISTINCT = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#333333", "#d55e00", "#56b4e9", "#f0e442"]
WALL, NEUTRAL, PLAIN, CHANGED, SENDING = "#4a4a4a", "#7f96a8", "#d0d0d0", "#ffc966", "#5b3a82"


def value_scale(values: Numbers, minimise: bool = False) -> ScalarMappable:
    """Blue is good and red is bad, with white at or nearest to 0. The darkest are infinite."""
    finite = values[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0, 0)
    if high - low <= 1e-9 * abs(high):  # rounding errors must not look like a pattern
        low, high = low - (abs(low) or 1), high + (abs(high) or 1)
    ends, full = [low, high] - np.clip(0, low, high), colormaps["RdBu_r" if minimise else "RdBu"]
    first, last = 0.5 + 0.32 * ends / np.abs(ends).max()
    shades = ListedColormap(full(np.linspace(first, last, 256)))
    return ScalarMappable(Normalize(low, high), shades.with_extremes(under=full(0), over=full(1.0)))


def amount_scale(low: float, high: float) -> ScalarMappable:
    """For amounts that are neither good nor bad, such as the size of an order."""
    if low < 0 < high:
        return ScalarMappable(Normalize(min(low, -high), max(-low, high)), "PuOr")
    return ScalarMappable(Normalize(low, high), "viridis")


def listed_scale(colours: list[str]) -> ScalarMappable:
    """For the numbers 0, 1, 2 and so on."""
    return ScalarMappable(Normalize(-0.5, len(colours) - 0.5), ListedColormap(colours))


def inks(paint: Any) -> Any:
    """Black or white, whichever can be read on each of these colours."""
    return np.where(paint[:, :3] @ [0.3, 0.6, 0.1] < 0.45, "white", "black")


def painted(scale: ScalarMappable, values: Numbers) -> Any:
    """Red, green, blue and opacity for each value. NaN is clear."""
    return scale.cmap(np.clip(np.asarray(scale.norm(values)), -1, 2))
