"""The command that follows a policy without sampling: analyse."""

from typing import TYPE_CHECKING

import click

from mdpsolve.cli import delivery
from mdpsolve.cli import options as shared
from mdpsolve.cli.destination import Output
from mdpsolve.cli.source import Source
from mdpsolve.display.view import View

if TYPE_CHECKING:
    from mdpsolve.model.model import Model
    from mdpsolve.output.reports.report import Report


@click.command()
@shared.policy("The policy (default optimal); repeat it to compare several", multiple=True)
@shared.start
@click.option(
    "--steps",
    type=shared.Count(0),
    metavar="N",
    help="Also give the chance of each state after 0 to N steps.",
)
@shared.average("Let optimal mean best per step in the long run")
@shared.common
@shared.plot
def analyse(
    source: Source, output: Output, policy: tuple[str, ...], steps: int | None, average: bool
) -> None:
    """Where a policy ends, how long it takes, and its long run.

    The figures are computed, not simulated. Episodes begin at --start, or else at the problem's
    start, or else in any state with equal chances. --start each also gives the expected steps and
    the endings from every state.

    \b
    Example:
      mdpsolve analyse problems/grid4x3.yaml --steps 5
      mdpsolve analyse problems/machine.yaml --policy optimal --policy uniform
    """

    each = source.start if (source.start or "").lower() == "each" else None
    if each:
        source = source._replace(start=None)

    def make(model: "Model", view: View) -> "Report":
        from mdpsolve import api
        from mdpsolve.output.reports.analysis import AnalysisReport

        names = list(dict.fromkeys(policy or ["optimal"]))
        analyses = {
            name: api.analyse(model, name, start=each, steps=steps, average=average)
            for name in names
        }
        return AnalysisReport(analyses, view, compared=len(policy) > 1)

    delivery.run(source.for_solver(), output, make)
