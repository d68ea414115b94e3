"""Faults that are reported to the user, with their place, cause and likely repair."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple


class Place(NamedTuple):
    """A file or an option. Lines and columns count from 1, and are 0 where there are none."""

    name: str
    line: int = 0
    column: int = 0
    text: str = ""
    aside: str = ""  # to follow the cause, where one line is read several times

    def __str__(self) -> str:
        return f"{self.name}:{self.line}:{self.column}" if self.line else self.name


class MdpError(Exception):
    exit_status = 2

    def __init__(self, cause: str, advice: str = "", place: Place | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.advice = advice
        self.place = place

    @property
    def whole_cause(self) -> str:
        return self.cause + (self.place.aside if self.place else "")

    def __str__(self) -> str:
        where = f"{self.place}: " if self.place else ""
        return where + self.whole_cause + (f"\n{self.advice}" if self.advice else "")


class InputError(MdpError):
    """A bad file, array or option."""


class TooLarge(InputError):
    """Input past a stated limit."""


class NoAnswer(MdpError):
    """No answer exists, or none could be proved."""

    exit_status = 3


@contextmanager
def blame(place: Place | Callable[[], Place]) -> Iterator[None]:
    """Give this place to a fault that has none yet. A place that is slow to find can wait."""
    try:
        yield
    except InputError as error:
        if error.place is None:
            error.place = place() if callable(place) else place
        raise


def keyword(name: str) -> str:
    """How a message names a Python keyword. The command line shows its option instead."""
    return f"`{name}=`"


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def quote(text: str) -> str:
    return f"'{text}'" if len(text) <= 60 else f"'{text[:57]}...'"


def listing(names: Sequence[str], most: int = 8, total: int | None = None) -> str:
    """The first few names, and how many more there are."""
    shown = list(islice(names, most))
    rest = (len(names) if total is None else total) - len(shown)
    return ", ".join(shown) + (f" and {rest:,} more" if rest else "")


def closest(word: str, known: Iterable[str], likeness: float = 0.6) -> str | None:
    from difflib import get_close_matches

    by_lower_case = {name.lower()[:60]: name for name in islice(known, 20_000) if name != word}
    matches = get_close_matches(word.lower()[:60], by_lower_case, n=1, cutoff=likeness)
    return by_lower_case[matches[0]] if matches else None


def suggest(word: str, known: Sequence[str]) -> str:
    """Advice for a name that is not among the known ones."""
    if match := closest(word, known):
        return f"did you mean {quote(match)}?"
    return f"choose from {listing(known, 16)}" if len(known) else ""


def missing_extra(what: str, extra: str) -> InputError:
    return InputError(
        f"{what} needs the '{extra}' extra, which is not installed",
        f'in your clone of mdpsolve, run: python -m pip install ".[{extra}]"',
    )
