"""A cell as a name, a number or a flag. Only text is ever parsed: a number stays that number."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from numbers import Rational, Real
from typing import Any, TypeAlias, TypeVar

from mdpsolve.arrays import simplest_fraction
from mdpsolve.errors import InputError, Place, blame, quote
from mdpsolve.model.python.objects import name_of
from mdpsolve.readers.expressions.context import LARGEST, is_number, number
from mdpsolve.readers.expressions.parser import out_of_range
from mdpsolve.readers.syntax import numbers

# Text, a number, a boolean, something `Spoilt`, or a program's own name. An empty cell is "".
Cell: TypeAlias = Any
Read = TypeVar("Read")

BRACKETED = re.compile(r"\([0-9.,\s]+\)")
DECIMAL = re.compile(r"-?[0-9]{1,20}[.,][0-9]{1,20}(?:e[-+][0-9]{2})?")
# With the words that spreadsheets in other languages write for their booleans.
YES = ("1", "true", "t", "yes", "y", "x", "wahr", "vrai", "vero", "verdadero")
NO = ("0", "false", "f", "no", "n", "", "falsch", "faux", "falso")


@dataclass(frozen=True)
class Spoilt:
    """A date, an error or a formula with no value. It is a fault only if it is read."""

    cause: str
    advice: str


def is_amount(cell: Cell) -> bool:
    """Whether the cell is a number already, and not text."""
    return isinstance(cell, Real | Decimal) and not isinstance(cell, bool)


def holds_number(cell: Cell) -> bool:
    return is_number(cell) if isinstance(cell, str) else is_amount(cell)


def name_in(cell: Cell) -> str:
    if isinstance(cell, Spoilt):
        raise InputError(cell.cause, cell.advice)
    return name_of(cell)


def text_in(cell: Cell) -> str:
    """On one line. A fraction that became a date spoils only the line that it is in."""
    return f"<{cell.cause}>" if isinstance(cell, Spoilt) else " ".join(name_of(cell).split())


def number_in(cell: Cell, decimal_commas: bool = False) -> Fraction:
    """`decimal_commas` says that the writer's 1,250 is 1.25."""
    if is_amount(cell):
        if not abs(cell if isinstance(cell, Rational) else float(cell)) <= LARGEST:
            raise out_of_range()
        if isinstance(cell, Rational):
            return Fraction(int(cell.numerator), int(cell.denominator))
        return simplest_fraction(float(cell), slack=1e-15)  # a formula's 1 - 0.7 means 0.3
    if not isinstance(cell, str) or not re.search("[0-9]", cell):
        raise InputError(f"expected a number, found {quote(name_in(cell))}")
    refuse_brackets(cell)
    if isinstance(cell, numbers.MaybeThousands):
        raise numbers.grouped_by_point_error(cell)
    return number(numbers.with_point(cell, surely_decimal=True) if decimal_commas else cell)


def flag_in(cell: Cell) -> bool | None:
    """None if the cell is neither a yes nor a no."""
    word = re.sub(r"[.,]0+(e\+00)?$", "", str(cell).lower())
    return word in YES if word in YES or word in NO else None


def refuse_brackets(text: str) -> None:
    if BRACKETED.fullmatch(text):
        raise InputError(
            f"{quote(text)} could be how an accountant writes a number below 0, a negative one",
            "write it with no brackets, and with a minus sign if it is negative",
        )


def has_decimal_commas(cells: Sequence[Cell], place: Callable[[int], Place]) -> bool:
    """Whether some cell, such as 0,5, shows them. Among them, a cell such as 1.250 is refused."""
    texts = [cell if isinstance(cell, str) else "" for cell in cells]
    joined = "\n".join(texts)
    if "," in joined and (at := numbers.first_grouped_by_point(texts)) is not None:
        with blame(place(at)):
            raise numbers.grouped_by_point_error(texts[at])
    return numbers.shows_decimal_commas(joined)


def read_each(
    read: Callable[[Cell], Read], cells: Iterable[Cell], place: Callable[[int], Place]
) -> list[Read]:
    """A long column has few different cells, and each of those is read once."""
    read, found = lru_cache(100_000, typed=True)(read), list[Read]()
    with blame(lambda: place(len(found))):
        for cell in cells:
            found.append(read(cell))
    return found


def respellings(names: Collection[str]) -> dict[str, str]:
    """From each name such as 1.0 to its whole number. pandas writes 1.0 in a column with a gap.

    Beside names such as 0.5, the names are amounts, and 1.0 stays unless 1 is there as well.
    """
    decimals = [name for name in names if ("." in name or "," in name) and DECIMAL.fullmatch(name)]
    whole = {}
    for name in decimals:
        amount = Decimal(name.replace(",", "."))
        if amount == int(amount) and not numbers.has_three_decimals(name):  # 1,000 may be 1000
            whole[name] = str(int(amount))
    if len(whole) == len(decimals):
        return whole
    return {name: digits for name, digits in whole.items() if digits in names}
