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
from matplotlib.text import Text

from mdpsolve.arrays import Numbers, is_finite
from mdpsolve.display import pictures
from mdpsolve.display.document import Image, printable
from mdpsolve.errors import listing
from mdpsolve.model.model import Model
from mdpsolve.output.plots import fonts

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
# In one row above its panel, where its marks cannot be taken for data.
LEGEND_ABOVE: Any = {
    "loc": "lower left",
    "bbox_to_anchor": (0, 1),
    "ncols": 5,
    "fontsize": 12,
    "borderaxespad": 0,
    "columnspacing": 1,
    "handletextpad": 0.3,
}


@contextmanager
def new_slide(model: Model) -> Iterator[Figure]:
    """An empty figure under the model's title. Draw and save it inside the block, for its style."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # image_of finds other fonts, or tells
        figure = Figure(figsize=INCHES, layout="constrained")
        figure.suptitle(printable(pictures.summary(model).text)[:LONGEST_TITLE])
        yield figure


def image_of(figure: Figure, path: str) -> Image:
    """The figure in the format of the path's extension."""
    image = _saved(figure, path)
    texts = figure.findobj(Text)  # only drawing puts the labels on the axes
    characters = fonts.lacking_in_default(text.get_text() for text in texts)
    if not characters:
        return image
    families, lacking = fonts.families_for(characters)
    if families:
        for text in texts:
            text.set_fontfamily([*matplotlib.rcParams["font.family"], *families])
        image = _saved(figure, path)
    if lacking:
        image.notes = [
            f"No installed font has {listing(sorted(lacking))}, so the plot shows boxes there. "
            "Install a font that does, such as one of the Noto family."
        ]
    return image


def _saved(figure: Figure, path: str) -> Image:
    content = io.BytesIO()
    figure.savefig(content, format=Path(path).suffix[1:].lower(), dpi=125)
    return Image(content.getvalue())


def quantity(model: Model) -> str:
    if model.minimise:
        return "cost"
    return "utility" if model.notation == "U" else "value"


def plottable(values: Numbers) -> Numbers:
    """Floats, with a gap where a value is infinite."""
    return np.where(is_finite(values), values, np.nan).astype(float)
