"""Names and numbers as a plot writes them: their wording, their size and their font."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import numpy as np
from matplotlib import font_manager
from matplotlib.textpath import text_to_path

from mdpsolve.arrays import Numbers, is_finite
from mdpsolve.display.document import printable
from mdpsolve.display.numerals import Numerals, fixed

COMFORTABLE, LEGIBLE = 15, 9  # sizes in points
Wordings = Iterable[Sequence[str]]  # ways to write some texts, from the best to the briefest


def label(name: str, most: int = 30) -> str:
    """A long name loses its middle, since names often differ only at their ends."""
    text = printable(name)
    text = text if len(text) <= most else f"{text[: most - most // 3 - 1]}…{text[-(most // 3) :]}"
    return f" {text}" if text.startswith("_") else text  # or a legend would leave it out


def signed(number: str) -> str:
    return number.replace("-", "−").replace("inf", "∞")


def numerals(values: Numbers, digits: int) -> Iterator[list[str]]:
    """A table's decimals less any last zeros, and then fewer while the values can be told apart."""
    finite = values[is_finite(values)].astype(float)
    largest, most = np.abs(finite).max(initial=0), Numerals(digits, False).decimals(finite)
    if most is None or largest >= 1e9:  # which is too long for a cell
        return ([signed(f"{float(each):z.{n}g}") for each in values] for n in (4, 3, 2))
    while most and (finite.round(most) == finite.round(most - 1)).all():
        most -= 1
    fewest = np.clip(1 - np.log10(largest and np.ptp(finite) / 3 or 1) // 1, 0, most)
    return ([signed(fixed(each, n)) for each in values] for n in range(most, int(fewest) - 1, -1))


def wrapped(texts: Sequence[str], *widths: int) -> Wordings:
    return ([textwrap.fill(text, width) for text in texts] for width in widths)


def fit(wordings: Wordings, room: Sequence[float], most: float) -> tuple[Sequence[str], float]:
    """The first wording that is comfortable in a box of so many points, or else the largest."""
    font = font_manager.FontProperties(size=100)

    def sized(texts: Sequence[str]) -> tuple[Sequence[str], float]:
        longest = sorted(dict.fromkeys("\n".join(texts).split("\n")), key=len)[-12:]
        boxes = [text_to_path.get_text_width_height_descent(line, font, False) for line in longest]
        width = max(boxes)[0] / 100 or 1
        height = 1.2 * max(text.count("\n") + 1 for text in texts)
        return texts, min(most, room[0] / width, room[1] / height)

    return max(map(sized, wordings), key=lambda each: min(each[1], COMFORTABLE))


def fonts_for(characters: set[str]) -> tuple[list[str], set[str]]:
    """Font families that between them have these characters, and the characters that none has."""
    default = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    families = [default.family_name]
    lacking = {each for each in characters - {"\n"} if not default.get_char_index(ord(each))}
    # The files are searched, since matplotlib's own list misses the fonts installed after it.
    for path in sorted(font_manager.findSystemFonts()) if lacking else ():
        with suppress(OSError, RuntimeError):  # a font of bitmaps, or a broken one
            font = font_manager.get_font(path)
            if covered := {each for each in lacking if font.get_char_index(ord(each))}:
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                lacking -= covered
    return families, lacking
