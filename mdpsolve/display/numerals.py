"""Numbers as text for people, and as values for JSON and CSV."""

import math
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from mdpsolve.arrays import Number, Numbers, is_finite

ROUNDING = Context(prec=200, rounding=ROUND_HALF_UP)
HUGE = 1e15  # from here on, numbers get exponents
ROUNDING_NOISE = 1e-9


def datum(value: Any, exact: bool) -> Any:
    """Full precision, in a form that strict JSON can hold."""
    if value is None or value != value:
        return None
    if abs(value) == math.inf:
        return "inf" if value > 0 else "-inf"
    return str(Fraction(value)) if exact else float(value) + 0.0


def fixed(value: Number, digits: int) -> str:
    """Rounded as on paper: -1.75 becomes -1.8, even when the float is a hair short of it."""
    if value != value:
        return "undefined"
    number = float(value)
    if abs(number) >= HUGE:
        return f"{number:.{digits}e}"
    in_last_places = abs(number) * 10.0**digits
    if abs(in_last_places % 1 - 0.5) > 1e-12 * in_last_places:  # far from a half: no doubt
        return f"{number:z.{digits}f}"
    # Where 14 significant digits hold all that is printed, the rest is rounding noise.
    significant = 14 if digits < 10 and abs(number) < 1e4 else 17
    decimal = Decimal(f"{number:.{significant}g}")
    return f"{decimal.quantize(Decimal(1).scaleb(-digits), context=ROUNDING):zf}"


class Numerals:
    def __init__(self, digits: int, exact: bool) -> None:
        self.digits, self.exact = digits, exact

    def for_table(self, values: Numbers) -> Callable[[Number], str]:
        """One format for a whole table: exponents if it would be all zeros, and no decimals if
        it holds only whole numbers."""
        if self.exact:
            return self.short
        if (decimals := self.decimals(values)) is None:
            return lambda value: f"{value:z.{self.digits}e}"
        return lambda value: fixed(value, decimals)

    def decimals(self, values: Numbers) -> int | None:
        """How many a table or a plot gives these floats, or None if they need exponents."""
        sizes = np.abs(values[is_finite(values)])
        if self._are_tiny(sizes):
            return None
        noise = min(ROUNDING_NOISE, 0.4 * 10.0**-self.digits)
        are_whole = (np.abs(sizes - sizes.round()) < noise).all() and (sizes < HUGE).all()
        return 0 if are_whole else self.digits

    def _are_tiny(self, sizes: Numbers) -> bool:
        return bool(0 < sizes.max(initial=0) < 10.0 ** -max(self.digits, 4))

    def shows(self, error: float, values: Numbers) -> bool:
        """Whether an error of this size reaches the digits that a table of these values has."""
        sizes = np.abs(values[is_finite(values)]).astype(float)
        unit = sizes[sizes > 0].min() if self._are_tiny(sizes) else 1
        return bool(error > (0 if self.exact else 0.5 * unit * 10.0**-self.digits))

    def short(self, value: Number) -> str:
        """Without the zeros at the end."""
        if self.exact:
            return str(datum(value, True) or "undefined")
        text = fixed(value, self.digits)
        if value and not text.strip("-0."):
            return f"{float(value):.{max(self.digits, 1)}g}"
        return text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text

    def given(self, value: Number) -> str:
        """A number from the problem, such as a probability, as it was probably typed."""
        if self.exact or not abs(value) < math.inf:
            return self.short(value)
        plain = f"{float(value):z.13g}"
        nearly_one = 0.9999 < value < 1  # it must not be rounded to certainty
        if len(plain) <= (14 if nearly_one else 8):
            return plain
        simple = Fraction(value).limit_denominator(100)
        return str(simple) if abs(simple - value) < 1e-14 * abs(value) else self.short(value)


def bound(error: float) -> str:
    """Rounded up, so that it stays a bound."""
    if error in (0, math.inf):
        return f"{error:g}"
    unit = 10.0 ** (math.floor(math.log10(error)) - 1)
    return f"{math.ceil(error / unit) * unit:g}"
