"""The commands that solve: vi, pi, evaluate and solve."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from mdpsolve.cli import delivery
from mdpsolve.cli import options as shared
from mdpsolve.cli.delivery import Output
from mdpsolve.cli.options import number
from mdpsolve.cli.source import Source
from mdpsolve.output.reports.report import MOST_PRINTED, Report, View

if TYPE_CHECKING:
    from mdpsolve.model.model import Model
    from mdpsolve.results import Result

MOST_ROUNDS_SHOWN = 20


def _report(source: Source, output: Output, solve: Callable[[Any, "Model"], "Result"]) -> None:
    def make(model: "Model", view: View) -> Report:
        from mdpsolve import api
        from mdpsolve.output.reports.solution import SolutionReport

        return SolutionReport(solve(api, model), view)

    delivery.run(source, output, make)


def _shown(show: str | None, output: Output, model: "Model", default: str) -> str | None:
    """Iterates are shown unasked only to people, and only of a model small enough to print."""
    unasked = output.for_people and model.state_count <= MOST_PRINTED
    return show or (default if unasked else None)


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
def vi(
    source: Source,
    output: Output,
    tol: str | None,
    epsilon: str | None,
    iterations: int | None,
    in_place: bool,
    order: str | None,
    show: str | None,
) -> None:
    """Value iteration, as the textbook does it.

    With no stop option the count is that of --tol 1e-10, and the final utilities are proved to
    within 1e-6. With one, you get that very iterate.

    \b
    Example:
      mdpsolve vi problems/grid4x3.yaml
      mdpsolve vi problems/grid4x3.yaml -r -2 -k 3 --q
    """
    _report(
        source,
        output,
        lambda api, model: api.value_iteration(
            model,
            tol=number(tol, "--tol"),
            epsilon=number(epsilon, "--epsilon"),
            iterations=iterations,
            in_place=in_place,
            order=order,
            show=_shown(show, output, model, "1-3" if output.plot else "1,2"),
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
def pi(
    source: Source, output: Output, policy: str | None, eval_sweeps: int | None, show: str | None
) -> None:
    """Policy iteration, with each round shown.

    \b
    Example:
      mdpsolve pi problems/grid4x3.yaml --policy up
    """
    rounds = f"1-{2 if eval_sweeps else MOST_ROUNDS_SHOWN}"
    _report(
        source,
        output,
        lambda api, model: api.policy_iteration(
            model,
            policy,
            eval_sweeps=eval_sweeps,
            show=_shown(show, output, model, rounds),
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
def evaluate(
    source: Source,
    output: Output,
    policy: str,
    tol: str | None,
    iterations: int | None,
    in_place: bool,
    order: str | None,
    show: str | None,
) -> None:
    """The values of a given policy.

    It solves the linear system or, with --tol, -k, --in-place or --show, sweeps.

    \b
    Example:
      mdpsolve evaluate problems/corners.yaml --q
      mdpsolve evaluate problems/corners.yaml --policy down=0.7,right=0.3 -k 2
    """
    sweeps = tol or iterations is not None or in_place or order
    _report(
        source,
        output,
        lambda api, model: api.evaluate(
            model,
            policy,
            tol=number(tol, "--tol"),
            iterations=iterations,
            in_place=in_place,
            order=order,
            show=_shown(show, output, model, "1,2") if sweeps else show,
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
def solve(source: Source, output: Output, accuracy: str | None, average: bool) -> None:
    """The answer, by the fastest sound method.

    \b
    Example:
      mdpsolve solve problems/inventory.yaml -o result.npz
      mdpsolve solve problems/machine.yaml --average
    """

    def call(api: Any, model: "Model") -> Any:
        allowed = number(accuracy, "--accuracy")
        return api.solve(model, None if allowed is None else float(allowed), average)

    _report(source, output, call)


COMMANDS = [vi, pi, evaluate, solve]
