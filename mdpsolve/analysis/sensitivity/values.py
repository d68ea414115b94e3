"""The values that a parameter is to take: typed as a list or a range, or given in Python."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from fractions import Fraction
from numbers import Real
from typing import Any, TypeAlias

from mdpsolve import limits
from mdpsolve.arrays import simplest_fraction
from mdpsolve.errors import InputError, quote
from mdpsolve.model.python.objects import name_of
from mdpsolve.readers.expressions.context import number
from mdpsolve.readers.syntax.numbers import split_list

Values: TypeAlias = list[Fraction] | list[str]
EXAMPLES = "write a list such as 4,6,12 or a range such as 0..1:0.25"


def read_values(name: str, given: str | Iterable[Any]) -> Values:
    """Each once: as numbers or, if any is a word or they are states' names, all as words."""
    found = _with_ranges_spelt_out(given)
    if not found:
        raise InputError("there is no value to take", EXAMPLES)
    if name != "start":
        with suppress(InputError):
            return list(dict.fromkeys(read_numbers(found)))
    return list(dict.fromkeys(map(str, found)))


def read_numbers(given: str | Iterable[Any]) -> list[Fraction]:
    return [number(x) if isinstance(x, str) else x for x in _with_ranges_spelt_out(given)]


def evenly_spaced(first: Fraction, last: Fraction, step: Fraction, name: str) -> list[Fraction]:
    """Upward or downward, as far as `last`. A message calls the step by `name`."""
    if not step or (step < 0 and first < last):
        raise InputError(f"{name} must be above 0")
    step = abs(step) if first <= last else -abs(step)
    count = (last - first) // step + 1
    limits.require(count, limits.SWEEP_POINTS, "points", f"make {name} larger")
    return [first + index * step for index in range(count)]


def _with_ranges_spelt_out(given: str | Iterable[Any]) -> list[Fraction | str]:
    found: list[Fraction | str] = []
    for item in _items(given) if isinstance(given, str) else _listed(given):
        found += _range(item) if isinstance(item, str) and ".." in item else [item]
        limits.require(len(found), limits.SWEEP_POINTS, "points")
    return found


def _listed(given: Iterable[Any]) -> Iterable[Fraction | str]:
    if not isinstance(given, Iterable):
        raise InputError(f"expected a list of values, found {given!r}", f"write [{given!r}]")
    for value in given:
        if isinstance(value, tuple):
            yield name_of(value)
        elif isinstance(value, bool) or not isinstance(value, Real):
            yield str(value)
        elif not math.isfinite(value):
            raise InputError(f"{value} is not a finite number")
        else:
            yield value if isinstance(value, Fraction) else simplest_fraction(float(value))


def _items(text: str) -> list[str]:
    """Beside a range only a semicolon or a space separates, so a range may have decimal commas."""
    text = re.sub(r"\s*(\.\.|:)\s*", r"\1", text.strip())
    if ":" in text and ".." not in text:
        raise InputError(f"{quote(text)} is no range", "write FIRST..LAST:STEP, as in 0..1:0.25")
    if "(" in text and re.fullmatch(r"(\([^()]*\)[,;\s]*)+", text):  # states such as (1,2)
        return re.findall(r"\([^()]*\)", text)
    return split_list(text + ";" if ".." in text else text)


def _range(text: str) -> list[Fraction]:
    advice = "write FIRST..LAST:STEP, with semicolons between it and any other values"
    parts = re.fullmatch(r"([^:]+?)\.\.([^.:][^:]*)(?::([^:]+))?", text)
    try:
        if parts is None:
            raise InputError("a range has two ends, and perhaps a step")
        first, last, step = (number(each or "1") for each in parts.groups())
    except InputError as error:
        raise InputError(f"cannot read the range {quote(text)}: {error.cause}", advice) from None
    values = evenly_spaced(first, last, step, "the step")
    if values[-1] != last and not parts[3]:
        raise InputError(f"the range {quote(text)} needs a step, since 1 misses its end", advice)
    # 0,5..20:5 may be meant as 0 and then 5..20:5, but a step of 0,3 cannot be two things.
    if values[-1] != last and "," in text and not parts[3].startswith("0,"):
        raise InputError(
            f"a comma in {quote(text)} may be a decimal comma, or may separate two values",
            f"write {text.replace(',', '.')} for decimals, or separate with semicolons",
        )
    return values
