"""Installed fonts for the characters that matplotlib's own font lacks."""

from collections.abc import Iterable
from contextlib import suppress

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font


def lacking_in_default(texts: Iterable[str]) -> set[str]:
    default = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    characters = {character for text in texts for character in text if character != "\n"}
    return characters - _covered(default, characters)


def families_for(characters: set[str]) -> tuple[list[str], set[str]]:
    """Families that between them have these characters, and the characters that none has."""
    families, lacking = [], set(characters)
    # The files are searched, since matplotlib's own list misses the fonts installed after it.
    for path in sorted(font_manager.findSystemFonts()):
        if not lacking:
            break
        with suppress(OSError, RuntimeError):  # a font of bitmaps, or a broken one
            font = FT2Font(path)
            if covered := _covered(font, lacking):
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                lacking -= covered
    return families, lacking


def _covered(font: FT2Font, characters: set[str]) -> set[str]:
    return {character for character in characters if font.get_char_index(ord(character))}
