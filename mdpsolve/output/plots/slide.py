"""A figure fit for a lecture slide: its title, captions, panels and file. Names are never math."""

import io
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context, rcsetup
from matplotlib.figure import Figure
from matplotlib.text import Text

from mdpsolve.display.document import Image
from mdpsolve.display.view import PlotOptions
from mdpsolve.errors import listing
from mdpsolve.model.model import Model
from mdpsolve.output.plots import colours, text

STYLE: Any = {
    "font.size": text.COMFORTABLE,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.prop_cycle": rcsetup.cycler(color=colours.DISTINCT * 2, ls=["-"] * 8 + ["--"] * 8),
    "axes.formatter.limits": (-5, 9),
    "figure.constrained_layout.h_pad": 0.08,
    "figure.constrained_layout.w_pad": 0.08,
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "path",
}


class Slide(Figure):
    """A slide is drawn twice: a draft tells how much room each panel has for its text."""

    def __init__(self, draft: "Slide | None" = None) -> None:
        super().__init__(figsize=(12.8, 7.2), dpi=72, layout="constrained")  # a pixel is a point
        self.draft, self.captions, self.notes = draft, list[str](), list[str]()

    def room(self, axes: Any) -> Any:
        """A panel's width and height in points. The draft guesses, before its margins shrink."""
        place = (self.draft or self).axes[self.axes.index(axes)].get_position()
        return np.multiply(place.size, self.bbox.size) * (1 if self.draft else 1.2)

    def panels(self, titles: Sequence[str], shape: float = 1.3, within: Any = None) -> list[Any]:
        """In the rows and columns that give most room to panels of this width over height."""
        within, rows = within or self.add_gridspec()[0], np.arange(len(titles)) + 1
        width, height = within.get_position(self).size * self.bbox.size
        columns = -(-len(titles) // rows)
        best = np.minimum(width / columns / shape, height / rows - 30).argmax()
        places = within.subgridspec(rows[best], columns[best])
        return [self.add_subplot(places[n], title=title) for n, title in enumerate(titles)]

    def fill(self, draw: Callable[["Slide"], None], title: str) -> "Slide":
        draw(self)
        if titled := [axes for axes in self.axes if axes.get_title()]:
            titles = [text.label(axes.get_title(), 70) for axes in titled]
            room = min(self.room(axes)[0] for axes in titled), 40
            fitted, size = text.fit(text.wrapped(titles, 70, 45, 32, 24, 16, 11), room, 18)
            for axes, words in zip(titled, fitted, strict=True):
                axes.set_title(words, fontsize=max(size, text.LEGIBLE))
        caption = " ".join(filter(None, dict.fromkeys(self.captions)))
        for write, words, most in ((self.suptitle, title, 20), (self.supxlabel, caption, 14)):
            if words:
                wordings = text.wrapped([text.label(words, 400)], 400, 140, 110, 80, 50)
                (words,), size = text.fit(wordings, (0.95 * self.bbox.width, 60), most)
                write(words, fontsize=size)
        return self


def render(draw: Callable[[Slide], None], title: str, options: PlotOptions, path: str) -> Image:
    """Draw a slide, and save it in the format of the path's extension."""
    title, content = title if options.title is None else options.title, io.BytesIO()
    with rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # other fonts are found, or a note tells
        draft: Any = Slide().fill(draw, title)
        draft.get_layout_engine().execute(draft)
        families, lacking = text.fonts_for({*"".join(map(Text.get_text, draft.findobj(Text)))})
        with rc_context({"font.family": families}):
            slide, about = Slide(draft).fill(draw, title), {"Title": text.label(title, 400)}
            slide.savefig(content, format=Path(path).suffix[1:].lower(), dpi=125, metadata=about)
    if lacking:
        slide.notes.append(
            f"No installed font has {listing(sorted(lacking))}, so the plot shows boxes there. "
            "Install a font that does, such as one of the Noto family."
        )
    image = Image(content.getvalue())
    image.notes = slide.notes
    return image


def title_of(*models: Model, average: bool = False) -> str:
    """The name and the main settings that all these models share. An average has no gamma."""

    model, parts = models[0], []
    is_idle = average or (model.is_chain and not model.pays)
    if not (model.missing_gamma or is_idle) and len({each.gamma for each in models}) == 1:
        gamma = float(model.gamma)
        if gamma != round(gamma, 5):  # it was not typed, so give just enough to tell it from 1
            gamma = round(gamma, max(2, -int(np.log10(1 - gamma) // 1)))
        parts.append(f"gamma {gamma:.15g}")
    step_reward, *others = {each.grid.step_reward if each.grid else 0 for each in models}
    if step_reward and not others:
        parts.append(text.signed(f"{float(step_reward):.4g} per step"))
    if model.horizon and len({each.horizon for each in models}) == 1:
        parts.append(f"horizon {model.horizon:,}")
    return ", ".join([text.label(model.name or "model", 40), *parts])


def quantity(model: Model) -> str:
    return "cost" if model.minimise else "utility" if model.notation == "U" else "value"
