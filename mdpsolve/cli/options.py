"""Options that several commands share, declared once."""

import re
from collections.abc import Callable
from fractions import Fraction
from typing import TYPE_CHECKING, Any, TypeVar

import click

from mdpsolve.errors import InputError, Place, quote

if TYPE_CHECKING:
    from mdpsolve.model import Model

Command = TypeVar("Command", bound=Callable[..., Any])
Options = dict[str, Any]

FORMATS = ("table", "json", "csv", "tsv", "markdown", "latex")
# Not checked here: the readers give the better message, and the type brings shell completion.
PATH = click.Path(readable=False, allow_dash=True)


def group(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


file = click.argument("file", type=PATH)
settings = group(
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
        type=PATH,
        metavar="FILE",
        help="Write here. The extension sets the format.",
    ),
)
common = group(file, settings, output)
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
    from mdpsolve.readers.context import number as read_number
    from mdpsolve.readers.text import blame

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


def load(options: Options) -> "Model":
    from mdpsolve.readers.files import open_problem
    from mdpsolve.readers.nodes import as_node
    from mdpsolve.readers.problem import SWEPT_REWARD

    changes = {}
    for each in options["settings"]:
        name, equals, value = each.partition("=")
        if not equals or not name.strip():
            raise InputError(
                f"expected NAME=VALUE, found {quote(each)}",
                "for example, --set gamma=0.9",
                Place("--set"),
            )
        changes[name.strip()] = as_node(value.strip(), f"--set {name}")
    shortcuts = {"gamma": "gamma", "horizon": "horizon", "start": "start", "reward": SWEPT_REWARD}
    for option, name in shortcuts.items():
        if options.get(option) is not None:
            if changes.keys() & ({name} if name else {"r"}):
                raise InputError(f"{name or 'r'} is given twice, once with --set")
            changes[name] = as_node(options[option], f"--{name}" if name else "-r")
    problem = open_problem(options["file"], options["terminals"], options["fully_observed"])
    return problem.compile(changes, options["exact"])
