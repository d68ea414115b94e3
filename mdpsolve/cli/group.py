"""The list of commands, and what holds for all of them."""

from collections import Counter
from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any, cast

import click

from mdpsolve import __version__, inputs
from mdpsolve.cli.faults import reporting_faults
from mdpsolve.errors import InputError, Place

# In the order of --help: each command, and its module in `commands`, where a function has its name.
JOBS = {
    "Solve": {
        "vi": "solving",
        "pi": "solving",
        "evaluate": "solving",
        "sweep-r": "sweeping",
        "solve": "solving",
    },
    "Work by hand": {
        "explain": "explaining",
        "greedy": "learning",
        "practice": "marking",
        "check": "marking",
        "sheet": "marking",
        "learn": "learning",
    },
    "Explore a model": {
        "analyse": "analysing",
        "show": "exploring",
        "simulate": "exploring",
        "belief": "exploring",
    },
    "Problem files": {
        "new": "files",
        "export": "files",
        "schema": "files",
    },
}
MODULES = {name: module for job in JOBS.values() for name, module in job.items()}


class LazyCommands(Mapping[str, click.Command]):
    """A run imports its own command only, so more commands do not mean a slower start."""

    def __getitem__(self, name: str) -> click.Command:
        module = import_module(f"mdpsolve.cli.commands.{MODULES[name]}")
        command: click.Command = getattr(module, name.replace("-", "_"))
        return command

    def __iter__(self) -> Iterator[str]:
        return iter(MODULES)

    def __len__(self) -> int:
        return len(MODULES)


class Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with reporting_faults():  # --help and --version are written here
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        inputs.forget()
        with reporting_faults():
            return super().invoke(ctx)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            _refuse_repeated_options(command, ctx, rest)
        return name, command, rest

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        longest = max(map(len, MODULES))
        for job, names in JOBS.items():
            with formatter.section(job):
                rows = [(name.ljust(longest), _summary(self.commands[name])) for name in names]
                formatter.write_dl(rows)


def _summary(command: click.Command) -> str:
    first_paragraph = (command.help or "").split("\n\n")[0]
    return " ".join(first_paragraph.split())


def _refuse_repeated_options(
    command: click.Command, parent: click.Context, args: list[str]
) -> None:
    """Click would keep the last value, and drop the others unseen."""
    lenient = click.Context(command, parent, resilient_parsing=True)
    _, _, typed = command.make_parser(lenient).parse_args(list(args))
    for option, count in Counter(typed).items():
        if (
            count > 1
            and isinstance(option, click.Option)
            and not (option.multiple or option.is_flag)
        ):
            times = "twice" if count == 2 else f"{count} times"
            raise InputError(
                f"this option is given {times}, but takes one value",
                "give it once",
                Place("/".join(option.opts)),
            )


@click.group(
    cls=Commands,
    context_settings={"help_option_names": ["-h", "--help"]},
    commands=cast(dict[str, click.Command], LazyCommands()),
)
@click.version_option(__version__, prog_name="mdpsolve")
def cli() -> None:
    """Solve finite Markov decision processes, and show the arithmetic.

    \b
    Example:
      mdpsolve vi problems/grid4x3.yaml
      mdpsolve new grid4x3 -o world.yaml
      mdpsolve vi world.yaml
    """
