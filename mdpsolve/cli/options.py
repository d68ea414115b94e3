"""Options that several commands share, declared once."""

import re
from collections.abc import Callable
from dataclasses import fields
from fractions import Fraction
from functools import wraps
from typing import Any, TypeVar

import click

from mdpsolve.cli.delivery import Output
from mdpsolve.cli.source import Source
from mdpsolve.errors import InputError, Place, quote

Command = TypeVar("Command", bound=Callable[..., Any])

FORMATS = ("table", "json", "csv", "tsv", "markdown", "latex")
# Not checked here: the readers give the better message, and the type brings shell completion.
PATH = click.Path(readable=False, allow_dash=True)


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
            own = {each.name: given.pop(each.name) for each in fields(kind) if each.name in given}
            command(**given, **{name: kind(**own)})

        return with_gathered

    return decorate


source = group(
    gathered("source", Source),
    click.argument("file", type=PATH),
    click.option(
        "--set",
        "settings",
        multiple=True,
        metavar="NAME=VALUE",
        help="Change a parameter or a key of the file. Repeatable.",
    ),
    click.option("--gamma", metavar="G", help="The discount, from 0 to 1."),
    click.option(
        "-r", "reward", metavar="X", help="The parameter r, or else a grid's step reward."
    ),
    click.option("--horizon", metavar="N", help="Stop after N steps."),
    click.option(
        "--terminal",
        "terminals",
        multiple=True,
        metavar="STATE",
        help="A terminal of a CSV, TSV or .npz model. Repeatable.",
    ),
    click.option(
        "--fully-observed",
        is_flag=True,
        help="Ignore the observations, and use the underlying MDP.",
    ),
    click.option("--exact", is_flag=True, help="Compute in fractions."),
)
output = group(
    gathered("output", Output),
    click.option(
        "--digits",
        type=click.IntRange(0, 17),
        default=4,
        metavar="N",
        help="Decimals to print (default 4).",
    ),
    click.option(
        "--format",
        type=click.Choice(FORMATS, case_sensitive=False),
        metavar="FORMAT",
        help="table (default), json, csv, tsv, markdown or latex.",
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
plot = click.option("--plot", type=PATH, metavar="FILE", help="Draw a .png, .svg or .pdf.")
q = click.option("--q", is_flag=True, help="Also print the table of Q.")
tol = click.option("--tol", metavar="T", help="Stop when the largest change is below T.")
in_place = group(
    click.option("--in-place", is_flag=True, help="Use each new value at once."),
    click.option(
        "--order",
        metavar="ORDER",
        help="Sweep in place, in this order: rows, reverse, bottom-up, columns, columns-up, or a "
        "list of states.",
    ),
)
start = click.option(
    "--start", metavar="STATE", help="A state, uniform, or chances such as A=0.5,B=0.5."
)


def iterations(help: str) -> Callable[[Command], Command]:
    return click.option("-k", "--iterations", type=click.IntRange(min=0), metavar="K", help=help)


def show(help: str) -> Callable[[Command], Command]:
    return click.option("--show", metavar="LIST", help=f"{help}: 1,2,5-7 or all or none.")


def policy(help: str, default: str | None = None) -> Callable[[Command], Command]:
    forms = (
        "a name from the file, uniform, optimal, an action, a mix such as "
        "up=0.7,left=0.3, or a file"
    )
    return click.option("--policy", default=default, metavar="POLICY", help=f"{help}: {forms}.")


def number(text: str | None, option: str) -> Fraction | None:
    from mdpsolve.readers.expressions.context import number as read_number
    from mdpsolve.readers.syntax.text import blame

    with blame(Place(option)):
        return None if text is None else read_number(text)


def number_list(text: str | None, option: str) -> list[Fraction] | None:
    """Commas separate, unless semicolons or spaces do, which frees them for decimals."""
    if text is None:
        return None
    parts = (
        re.split(r"\s*;\s*|,?\s+", text.strip())
        if re.search(r"[;\s]", text.strip())
        else text.split(",")
    )
    if not re.search(r"[;\s]", text.strip()):
        for left, right in zip(parts, parts[1:], strict=False):
            whole_pair = re.fullmatch(r"[-+−]?[0-9]+", left) and right.isdecimal()
            # 0,5 by itself may be a half, but 0,5,10 can only be a list.
            lone_zero = left.lstrip("+") == "0" and (len(parts) == 2 or parts.count(left) > 1)
            if whole_pair and (
                re.match("0[0-9]", right)
                or left in ("-0", "−0")
                or lone_zero
                or (len(parts) == 2 and left[0] in "-−" and right != "0")
            ):
                raise InputError(
                    f"{quote(left + ',' + right)} looks like a decimal comma, but in a list "
                    "commas separate",
                    f'write {left}.{right} for one number, or "{left}; {right}" for two',
                    Place(option),
                )
    return [value for part in parts if part and (value := number(part, option)) is not None] or None


def output_file(help: str, required: bool = False) -> Callable[[Command], Command]:
    """For the commands that write one kind of thing, and so take no --format."""
    option = click.option(
        "-o", "--output", "path", type=PATH, required=required, metavar="FILE", help=help
    )
    return group(gathered("output", Output), option)
