"""The commands that solve: vi, pi, evaluate, solve and sweep-r."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from mdpsolve.cli import delivery
from mdpsolve.cli import options as shared
from mdpsolve.cli.options import Options, number
from mdpsolve.output.reports.report import MOST_PRINTED, Report, View

if TYPE_CHECKING:
    from mdpsolve.model import Model
    from mdpsolve.results import Result

MOST_ROUNDS_SHOWN = 20


def _report(options: Options, solve: Callable[[Any, "Model"], "Result"]) -> None:
    def make(model: "Model", view: View) -> Report:
        from mdpsolve import api
        from mdpsolve.output.reports.solution import SolutionReport

        return SolutionReport(solve(api, model), view)

    delivery.run(options, make)


def _shown(options: Options, model: "Model", default: str) -> str | None:
    """Iterates are shown unasked only to people, and only of a model small enough to print."""
    unasked = delivery.chosen_format(options) in delivery.FOR_PEOPLE and model.end <= MOST_PRINTED
    return options["show"] or (default if unasked else None)


@click.command()
@shared.tol
@click.option(
    "--epsilon", metavar="E", help="Stop when the largest change is at most E(1-gamma)/gamma."
)
@shared.iterations("Do exactly K sweeps.")
@shared.in_place
@shared.show("Which U_k to print (default 1,2)")
@shared.q
@shared.common
@shared.plot
def vi(**options: Any) -> None:
    """Value iteration, as the textbook does it.

    With no stop option the count is that of --tol 1e-10, and the final utilities are proved to
    within 1e-6. With one, you get that very iterate.

    \b
    Example:
      mdpsolve vi problems/grid4x3.yaml
      mdpsolve vi problems/grid4x3.yaml -r -2 -k 3 --q
    """
    _report(
        options,
        lambda api, model: api.value_iteration(
            model,
            tol=number(options["tol"], "--tol"),
            epsilon=number(options["epsilon"], "--epsilon"),
            iterations=options["iterations"],
            in_place=options["in_place"],
            order=options["order"],
            show=_shown(options, model, "1-3" if options["plot"] else "1,2"),
        ),
    )


@click.command()
@shared.policy("The first policy (default: each state's first action)")
@click.option(
    "--eval-sweeps",
    type=click.IntRange(min=1),
    metavar="M",
    help="Modified policy iteration: evaluate by M sweeps.",
)
@shared.show(
    f"Which rounds to print (default the first {MOST_ROUNDS_SHOWN}, or 2 with --eval-sweeps)"
)
@shared.q
@shared.common
@shared.plot
def pi(**options: Any) -> None:
    """Policy iteration, with each round shown.

    \b
    Example:
      mdpsolve pi problems/grid4x3.yaml --policy up
    """
    rounds = f"1-{2 if options['eval_sweeps'] else MOST_ROUNDS_SHOWN}"
    _report(
        options,
        lambda api, model: api.policy_iteration(
            model,
            options["policy"],
            eval_sweeps=options["eval_sweeps"],
            show=_shown(options, model, rounds),
        ),
    )


@click.command()
@shared.policy("The policy (default uniform)", "uniform")
@shared.tol
@shared.iterations("Do exactly K sweeps.")
@shared.in_place
@shared.show("Which U_k to print")
@shared.q
@shared.common
@shared.plot
def evaluate(**options: Any) -> None:
    """The values of a given policy.

    It solves the linear system or, with --tol, -k, --in-place or --show, sweeps.

    \b
    Example:
      mdpsolve evaluate problems/corners.yaml --q
      mdpsolve evaluate problems/corners.yaml --policy down=0.7,right=0.3 -k 2
    """
    sweeps = (
        options["tol"]
        or options["iterations"] is not None
        or options["in_place"]
        or options["order"]
    )
    _report(
        options,
        lambda api, model: api.evaluate(
            model,
            options["policy"],
            tol=number(options["tol"], "--tol"),
            iterations=options["iterations"],
            in_place=options["in_place"],
            order=options["order"],
            show=_shown(options, model, "1,2") if sweeps else options["show"],
        ),
    )


@click.command()
@click.option("--accuracy", metavar="E", help="The largest absolute error allowed.")
@click.option(
    "--average", is_flag=True, help="The best long-run reward per step: gain, bias and policy."
)
@shared.q
@shared.common
@shared.plot
def solve(**options: Any) -> None:
    """The answer, by the fastest sound method.

    \b
    Example:
      mdpsolve solve problems/inventory.yaml -o result.npz
      mdpsolve solve problems/machine.yaml --average
    """

    def call(api: Any, model: "Model") -> Any:
        accuracy = number(options["accuracy"], "--accuracy")
        return api.solve(model, None if accuracy is None else float(accuracy), options["average"])

    _report(options, call)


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
def sweep_r(**options: Any) -> None:
    """How the optimal policy changes with a reward or another parameter.

    \b
    Example:
      mdpsolve sweep-r problems/grid4x3.yaml --from -3 --to 0
      mdpsolve sweep-r problems/grid4x3.yaml --at -2,-0.6,-0.01 --format csv
    """

    def make(model: "Model", view: View) -> Report:
        from mdpsolve import api
        from mdpsolve.output.reports.sweep import SweepReport

        low, high = number(options["low"], "--from"), number(options["high"], "--to")
        at, step = shared.number_list(options["at"], "--at"), number(options["step"], "--step")
        return SweepReport(
            api.sweep(model, low, high, parameter=options["param"], at=at, step=step), view
        )

    delivery.run(options, make)


COMMANDS = [vi, pi, evaluate, solve, sweep_r]
