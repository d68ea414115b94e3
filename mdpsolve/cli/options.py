"""Options that several commands share, declared once."""

import re
from collections.abc import Callable
from fractions import Fraction
from functools import partial, wraps
from typing import Any, TypeVar

import click

from mdpsolve.cli.destination import Output
from mdpsolve.cli.source import Source
from mdpsolve.errors import InputError, Place, blame, quote

Command = TypeVar("Command", bound=Callable[..., Any])

FORMATS = ("table", "json", "csv", "tsv", "markdown", "latex", "html")
# Not checked here: the readers give the better message, and the type brings shell completion.
PATH = click.Path(readable=False, allow_dash=True)


class Number(click.ParamType):  # type: ignore[type-arg]  # not generic in click 8.2
    """A number as a problem file would have it, such as 0,5 or 1/3 or 1e-6, as a Fraction."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        with blame(Place(param.opts[0] if param else self.name)):
            return self.read(value) if isinstance(value, str) else value

    def read(self, text: str) -> int | Fraction:
        from mdpsolve.readers.expressions.context import number

        return number(text)


class Count(Number):
    """A whole number, which may be typed as 1e6."""

    name = "count"

    def __init__(self, least: int, most: int | None = None) -> None:
        self.least, self.most = least, most

    def read(self, text: str) -> int:
        # Not any number: 1.000 would be read as 1.
        if re.fullmatch(r"\+?[0-9]{1,99}(_[0-9]{3}){0,9}|[0-9]{1,9}[eE][0-9]{1,2}", text.strip()):
            count = int(Fraction(text))
            if self.least <= count <= (self.most or count):
                return count
        wanted = f"from {self.least} to {self.most:,}" if self.most else f"{self.least} or more"
        raise InputError(f"expected a whole number, {wanted}, found {quote(text)}")


NUMBER = Number()


def group(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def gathered(name: str, kind: type[Source] | type[Output]) -> Callable[[Any], Any]:
    """Hand a command the options that are the fields of `kind` as one typed parameter."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def with_gathered(**given: Any) -> None:
            own = {field: given.pop(field) for field in kind._fields if field in given}
            command(**given, **{name: kind(**own)})

        return with_gathered

    return decorate


changes = group(
    click.option(
        "--set",
        "settings",
        multiple=True,
        metavar="NAME=VALUE",
        help="Change a parameter or a key of the file. Repeatable.",
    ),
    click.option("--gamma", metavar="G", help="The discount, from 0 to 1."),
    click.option(
        "-r", "reward", metavar="X", help="Set the parameter r, or else a grid's step reward."
    ),
    click.option("--horizon", metavar="N", help="Stop after N steps."),
    click.option(
        "--terminal",
        "terminals",
        multiple=True,
        metavar="STATE",
        help="End the episode there; in a table, STATE=VALUE gives it a value. Repeatable.",
    ),
    click.option(
        "--fully-observed",
        is_flag=True,
        help="Ignore the observations, as if the agent saw the state.",
    ),
    click.option("--exact", is_flag=True, help="Compute in fractions."),
    click.option(
        "--engine",
        type=click.Choice(("auto", "numpy", "numba"), case_sensitive=False),
        default="auto",
        metavar="ENGINE",
        help="auto (default), numpy or numba. The answers are the same.",
    ),
    click.option(
        "--notation", metavar="LETTER", help="Print V, or U (default), for a state's value."
    ),
)
source = group(gathered("source", Source), click.argument("file", type=PATH), changes)
digits = click.option(
    "--digits", type=Count(0, 17), default=4, metavar="N", help="Decimals to print (default 4)."
)
output = group(
    gathered("output", Output),
    digits,
    click.option(
        "--format",
        type=click.Choice(FORMATS, case_sensitive=False),
        metavar="FORMAT",
        help="table (default), json, csv, tsv, markdown, latex or html.",
    ),
    click.option(
        "-o",
        "--output",
        "path",
        type=PATH,
        metavar="FILE",
        help="Write here. The extension sets the format.",
    ),
)
common = group(source, output)
plot = group(
    click.option("--plot", type=PATH, metavar="FILE", help="Draw a .png, .svg or .pdf."),
    click.option("--title", metavar="TEXT", help="The plot's title."),
    click.option("--axes", metavar="X,Y", help="The one or two state variables to draw."),
    click.option(
        "--where",
        multiple=True,
        metavar="NAME=VALUE",
        help="Fix a variable that is not drawn. Repeatable.",
    ),
)
q = click.option("--q", is_flag=True, help="Also print Q, the value of each action.")
tol = click.option(
    "--tol", type=NUMBER, metavar="T", help="Stop when the largest change is below T."
)
in_place = group(
    click.option(
        "--in-place", is_flag=True, help="Use each new value at once, within the same sweep."
    ),
    click.option(
        "--order",
        metavar="ORDER",
        help="Sweep in place, in this order: rows, right-to-left, reverse, bottom-up, columns, "
        "columns-up, or a list of states.",
    ),
)
round_number = partial(click.option, "--round", "round_number", type=Count(1), metavar="N")
tolerance = partial(click.option, "--tolerance", type=NUMBER, metavar="E")
ask = click.option(
    "--ask", metavar="KINDS", help="Require these answers: any of values, actions and q."
)
episodes = partial(click.option, "--episodes", type=Count(1), metavar="N")
sampling = group(
    click.option("--seed", type=Count(0), metavar="N", help="Makes the run repeatable."),
    click.option(
        "--max-steps", type=Count(1, 10**7), metavar="N", help="Cut episodes off after N steps."
    ),
)
start = click.option(
    "--start", metavar="STATE", help="A state, uniform, or chances such as A=0.5,B=0.5."
)


def iterations(help: str) -> Callable[[Command], Command]:
    return click.option("-k", "--iterations", type=Count(0), metavar="K", help=help)


def show(help: str) -> Callable[[Command], Command]:
    return click.option("--show", metavar="LIST", help=f"{help}: 1,2,5-7 or all or none.")


def average(help: str) -> Callable[[Command], Command]:
    return click.option("--average", is_flag=True, help=f"{help}. Needs no gamma.")


def policy(
    help: str, default: str | None = None, multiple: bool = False
) -> Callable[[Command], Command]:
    forms = (
        "a name from the file, uniform, optimal, an action, a mix such as "
        "up=0.7,left=0.3, a formula, or a file"
    )
    return click.option(
        "--policy", default=default, multiple=multiple, metavar="POLICY", help=f"{help}: {forms}."
    )


def output_file(help: str, required: bool = False) -> Callable[[Command], Command]:
    """For the commands that write one kind of thing, and so take no --format."""
    option = click.option(
        "-o", "--output", "path", type=PATH, required=required, metavar="FILE", help=help
    )
    return group(gathered("output", Output), option)
