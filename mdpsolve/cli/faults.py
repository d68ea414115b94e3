"""Tell the user of a fault plainly, with its place, and never by a traceback."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from mdpsolve.cli import streams
from mdpsolve.display.document import printable
from mdpsolve.errors import MdpError, NoAnswer, Place

MOST_OF_A_LINE = 100
# Any other keyword of the Python functions is its option's name, with _ for -.
OPTION_OF_KEYWORD = {"iterations": "-k", "low": "--from", "high": "--to", "parameter": "--param"}


@contextmanager
def reporting_faults() -> Iterator[None]:
    try:
        yield
    except MdpError as error:
        _fail(error)
    except MemoryError:
        _fail(NoAnswer("there is not enough memory for this problem"))
    except OSError as error:
        streams.give_up_on(sys.stdout)
        if isinstance(error, BrokenPipeError):
            sys.exit(0)
        _fail(MdpError(f"{error.filename or 'cannot write the output'}: {error.strerror}"))


def tell(*lines: str) -> None:
    """Write to standard error. If that fails, there is nowhere left to say so."""
    try:
        for line in lines:
            print(printable(line), file=sys.stderr, flush=True)
    except OSError:
        streams.give_up_on(sys.stderr)


def with_options(text: str) -> str:
    """A message with each Python keyword, as `errors.keyword` marks it, spelt as its option."""

    def option(keyword: re.Match[str]) -> str:
        return OPTION_OF_KEYWORD.get(keyword[1], "--" + keyword[1].strip("_").replace("_", "-"))

    return re.sub(r"`([a-z_]+)=`", option, text)


def _fail(error: MdpError) -> NoReturn:
    place = error.place
    where = f"{place}: " if place else ""
    tell(with_options(f"{where}error: {error.whole_cause}"))
    if place and place.text.strip():
        tell(*_excerpt(place))
    if error.advice:
        tell(with_options(f"help: {error.advice}"))
    sys.exit(error.exit_status)


def _excerpt(place: Place) -> tuple[str, str]:
    """The line at fault, and a caret under the column."""
    from rich.cells import cell_len

    first = 0
    if len(place.text) > MOST_OF_A_LINE:
        first = max(place.column - MOST_OF_A_LINE // 2, 0)
    text = place.text[first : first + MOST_OF_A_LINE].replace("\t", " ")
    before = printable(text[: max(place.column - 1 - first, 0)])
    margin = " " * len(str(place.line))
    return f" {place.line} | {text}", f" {margin} | {' ' * cell_len(before)}^"
