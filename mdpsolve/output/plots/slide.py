"""A figure fit for a lecture slide. Needs matplotlib. Users' names are never read as math."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from mdpsolve.arrays import Numbers, is_finite
from mdpsolve.model.model import Model
from mdpsolve.output import pictures
from mdpsolve.output.document import printable

STYLE: Any = {
    "font.size": 14,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "path",
    "legend.frameon": False,
}
INCHES = (12.8, 7.2)
LONGEST_TITLE = 110


@contextmanager
def new_slide(model: Model) -> Iterator[Figure]:
    """An empty figure under the model's title. Draw and save it inside the block, for its style."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a name in a script that the font lacks
        figure = Figure(figsize=INCHES, layout="constrained")
        figure.suptitle(printable(pictures.summary(model).text)[:LONGEST_TITLE])
        yield figure


def image_of(figure: Figure, path: str) -> bytes:
    """The figure in the format of the path's extension."""
    image = io.BytesIO()
    figure.savefig(image, format=Path(path).suffix[1:].lower(), dpi=125)
    return image.getvalue()


def quantity(model: Model) -> str:
    return "cost" if model.minimise else "utility"


def plottable(values: Numbers) -> Numbers:
    """Floats, with a gap where a value is infinite."""
    return np.where(is_finite(values), values, np.nan).astype(float)
