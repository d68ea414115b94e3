"""The command that varies a parameter: sweep-r."""

from typing import TYPE_CHECKING, Any

import click

from mdpsolve.cli import delivery
from mdpsolve.cli import options as shared
from mdpsolve.cli.destination import Output
from mdpsolve.cli.source import Source
from mdpsolve.display.view import View

if TYPE_CHECKING:
    from mdpsolve.model.model import Model
    from mdpsolve.output.reports.report import Report


@click.command("sweep-r")
@click.option(
    "--from",
    "low",
    type=shared.NUMBER,
    metavar="A",
    help="The start of the range (default: one that holds every change).",
)
@click.option("--to", "high", type=shared.NUMBER, metavar="B", help="The end of the range.")
@click.option(
    "--at",
    metavar="X,Y,Z",
    help="One solution at each of these points, or along a range such as 0..1:0.25.",
)
@click.option("--step", type=shared.NUMBER, metavar="D", help="One solution every D, from A to B.")
@click.option(
    "--param",
    "parameter",
    metavar="NAME",
    help="What to vary (default: the parameter r, or else a grid's step reward).",
)
@shared.average("Judge policies by their reward per step in the long run")
@shared.common
@shared.plot
def sweep_r(source: Source, output: Output, **options: Any) -> None:
    """How the optimal policy changes with a reward or another parameter.

    \b
    Example:
      mdpsolve sweep-r problems/grid4x3.yaml --from -3 --to 0
      mdpsolve sweep-r problems/grid4x3.yaml --param gamma
      mdpsolve sweep-r problems/grid4x3.yaml --at -2,-0.6,-0.01 --format csv
    """

    def make(model: "Model", view: View) -> "Report":
        from mdpsolve import api
        from mdpsolve.analysis.sensitivity.results import IntervalSweep, PointSweep
        from mdpsolve.output.reports.sweeps import IntervalsReport, PointsReport

        sweep = api.sweep(model, **options)
        if isinstance(sweep, IntervalSweep):
            return IntervalsReport(sweep, view)
        assert isinstance(sweep, PointSweep)
        return PointsReport(sweep, view)

    delivery.run(source.for_solver(), output, make)
