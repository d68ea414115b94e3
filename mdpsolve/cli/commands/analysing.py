"""The command that follows a policy without sampling: analyse."""

from typing import TYPE_CHECKING
from unicodedata import normalize

import click

from mdpsolve.cli import delivery
from mdpsolve.cli import options as shared
from mdpsolve.cli.destination import Output
from mdpsolve.cli.source import Source
from mdpsolve.display.view import View
from mdpsolve.errors import InputError, Place, blame, quote

if TYPE_CHECKING:
    from mdpsolve.analysis.sensitivity.values import Values
    from mdpsolve.model.model import Model
    from mdpsolve.output.reports.report import Report


@click.command()
@shared.policy("The policy (default optimal); repeat it to compare several", multiple=True)
@click.option(
    "--vary",
    multiple=True,
    metavar="NAME=VALUES",
    help="Analyse at each of a parameter's values: a list such as 4,6,12 or a range such as "
    "0..1:0.25. Repeat it for every combination.",
)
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
    source: Source,
    output: Output,
    policy: tuple[str, ...],
    vary: tuple[str, ...],
    steps: int | None,
    average: bool,
) -> None:
    """Where a policy ends, how long it takes, and its long run.

    The figures are computed, not simulated. Episodes begin at --start, or else at the problem's
    start, or else in any state with equal chances. --start each also gives the expected steps and
    the endings from every state.

    \b
    Example:
      mdpsolve analyse problems/grid4x3.yaml --steps 5
      mdpsolve analyse problems/machine.yaml --policy optimal --policy uniform
      mdpsolve analyse problems/machine.yaml --vary new_machine=10..40:5
    """

    each = source.start if (source.start or "").lower() == "each" else None
    if each:
        source = source._replace(start=None)

    varied, drawn = _varied(vary, source), output.plot_options
    if varied:  # then --axes and --where name parameters, and not the state's variables
        output.check_destinations()
        output = output._replace(axes=None, where=())

    def make(model: "Model", view: View) -> "Report":
        from mdpsolve import api
        from mdpsolve.output.reports.analysis import AnalysisReport

        if varied and output.plot:
            from mdpsolve.output.plots.study import places_to_draw

            places_to_draw(varied, drawn)  # a wrong --axes or --where is refused before the work
        policies = policy or ["optimal"]
        study = api.analyse(
            model, policies=policies, vary=varied, start=each, steps=steps, average=average
        )
        if not varied:
            return AnalysisReport(study.points[0].analyses, view, compared=len(policy) > 1)
        from mdpsolve.output.reports.study import StudyReport

        return StudyReport(study, view._replace(plot=drawn))

    delivery.run(source.for_solver(), output, make)


def _varied(options: tuple[str, ...], source: Source) -> dict[str, "Values"]:
    from mdpsolve.analysis.sensitivity.values import read_values

    fixed = {normalize("NFC", each.partition("=")[0].strip()): "--set" for each in source.settings}
    fixed |= {name: f"--{name}" for name in ("gamma", "horizon", "start") if getattr(source, name)}
    fixed |= dict.fromkeys(("r", "step_reward") if source.reward else (), "-r")
    varied: dict[str, Values] = {}
    for option in options:
        name, equals, values = option.partition("=")
        name, place = normalize("NFC", name.strip()), Place("--vary")
        if not equals or not name:
            advice = "for example, --vary gamma=0.5,0.9,0.99"
            raise InputError(f"expected NAME=VALUES, found {quote(option)}", advice, place)
        if name in varied:
            raise InputError(f"{quote(name)} is given twice", "put its values in one list", place)
        if name in fixed:
            cause = f"{quote(name)} is varied, and also fixed by {fixed[name]}"
            raise InputError(cause, "leave out one of the two", place)
        with blame(Place(f"--vary {name}")):
            varied[name] = read_values(name, values)
    return varied
