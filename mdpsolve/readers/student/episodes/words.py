"""The words of an episode: states, actions and rewards, whatever stands between them."""

import re
from fractions import Fraction
from numbers import Rational
from typing import Any, Self

from mdpsolve import limits
from mdpsolve.arrays import simplest_fraction
from mdpsolve.readers.expressions.parser import out_of_range

WORD = re.compile(r'"[^"]*"|\([^()]*\)|[^\s;]+')
# With nothing else between the words, commas are. Otherwise they may be decimal commas.
WORD_AMONG_COMMAS = re.compile(r'"[^"]*"|\([^()]*\)|[^,]+')
QUOTED_OR_BRACKETED = re.compile(r'"[^"]*"|\([^()]*\)')
ARROWS = ("->", "-->", "=>", "→", "⟶", "⇒", "|")
STARTS_A_NUMBER = re.compile(r"[-+−–]?[.,]?[0-9]")


class Numeral(str):
    """A program's own number. As a word it can name a state, and as a reward it is not parsed."""

    value: Any

    def __new__(cls, value: Any) -> Self:
        word = super().__new__(cls, value)
        word.value = value
        return word

    def as_fraction(self) -> Fraction:
        is_exact = isinstance(self.value, Rational)
        if abs(self.value if is_exact else float(self.value)) > 10**limits.DECIMAL_EXPONENT:
            raise out_of_range()
        if is_exact:
            return Fraction(int(self.value.numerator), int(self.value.denominator))
        return simplest_fraction(float(self.value))


def split_words(text: str) -> list[str]:
    """An arrow between spaces separates words, so an action that is one needs quotes."""
    text = text.strip()
    has_only_commas = not re.search(r"[\s;]", QUOTED_OR_BRACKETED.sub("", text))
    words = (WORD_AMONG_COMMAS if has_only_commas else WORD).findall(text)
    bare = (word.rstrip(",").strip('"') for word in words if word not in ARROWS)
    return [word for word in bare if word]
