"""The command that varies a parameter: sweep-r."""

from typing import TYPE_CHECKING

import click

from mdpsolve.cli import delivery
from mdpsolve.cli import options as shared
from mdpsolve.cli.delivery import Output
from mdpsolve.cli.options import number
from mdpsolve.cli.source import Source
from mdpsolve.output.reports.report import Report, View

if TYPE_CHECKING:
    from mdpsolve.model.model import Model


@click.command("sweep-r")
@click.option(
    "--from",
    "low",
    metavar="A",
    help="The start of the range (default: one that holds every change).",
)
@click.option("--to", "high", metavar="B", help="The end of the range.")
@click.option("--at", metavar="X,Y,Z", help="One solution at each of these points.")
@click.option("--step", metavar="D", help="One solution every D, from A to B.")
@click.option(
    "--param",
    metavar="NAME",
    help="What to vary (default: the parameter r, or else a grid's step reward).",
)
@shared.common
@shared.plot
def sweep_r(
    source: Source,
    output: Output,
    low: str | None,
    high: str | None,
    at: str | None,
    step: str | None,
    param: str | None,
) -> None:
    """How the optimal policy changes with a reward or another parameter.

    \b
    Example:
      mdpsolve sweep-r problems/grid4x3.yaml --from -3 --to 0
      mdpsolve sweep-r problems/grid4x3.yaml --at -2,-0.6,-0.01 --format csv
    """

    def make(model: "Model", view: View) -> Report:
        from mdpsolve import api
        from mdpsolve.output.reports.sweep import SweepReport

        first, last = number(low, "--from"), number(high, "--to")
        points, distance = shared.number_list(at, "--at"), number(step, "--step")
        return SweepReport(
            api.sweep(model, first, last, parameter=param, at=points, step=distance), view
        )

    delivery.run(source, output, make)


COMMANDS = [sweep_r]
