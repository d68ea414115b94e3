"""The commands that look at a model or run it: show, simulate and belief."""

from functools import partial
from typing import TYPE_CHECKING, Any

import click

from mdpsolve.cli import delivery
from mdpsolve.cli import options as shared
from mdpsolve.cli.destination import Output
from mdpsolve.cli.source import Source
from mdpsolve.display.view import View
from mdpsolve.errors import InputError, Place, blame

if TYPE_CHECKING:
    from mdpsolve.model.model import Model
    from mdpsolve.output.reports.report import Report
    from mdpsolve.readers.problem import LoadedModel

DEFAULT_EPISODES = 3


@click.command()
@click.option("--state", metavar="STATE", help="Only this state.")
@click.option("--action", metavar="ACTION", help="Only this action.")
@click.option("--statement", is_flag=True, help="The problem alone, as a question sheet gives it.")
@shared.common
@delivery.reporting
def show(
    model: "LoadedModel", view: View, state: str | None, action: str | None, statement: bool
) -> "Report":
    """The model's sizes, map and transitions, or a question sheet.

    \b
    Example:
      mdpsolve show problems/grid4x3.yaml --state 3,3
      mdpsolve show problems/grid4x3.yaml --statement --format latex
    """
    from mdpsolve.output.reports.exploring.model_view import ModelReport

    if statement and (state is not None or action is not None):
        raise InputError("--statement gives the whole problem, so it takes no --state or --action")
    if statement:
        from mdpsolve.output.reports.statement.report import StatementReport

        return StatementReport(model, view)
    with blame(Place("--state")):
        chosen_state = None if state is None else model.find_state(state)
    with blame(Place("--action")):
        chosen_action = None if action is None else model.find_action(action)
    return ModelReport(model, chosen_state, chosen_action, view)


@click.command()
@shared.policy("The policy (default optimal; for --episode, its actions as given)")
@shared.start
@shared.episodes(
    help=f"How many to run (default {DEFAULT_EPISODES}). Up to 10 are printed.",
)
@shared.sampling
@click.option(
    "--episode",
    metavar="TEXT",
    help="One episode's probability and return: state, action, reward, state...",
)
@shared.common
def simulate(source: Source, output: Output, **options: Any) -> None:
    """Run episodes, and set their mean return beside the computed value.

    \b
    Example:
      mdpsolve simulate problems/grid4x3.yaml --episodes 10000 --seed 1
      mdpsolve simulate problems/grid4x3.yaml --episode "2,3 right 3,3 right 4,3"
    """
    delivery.run(source.for_solver(), output, partial(_simulated, **options))


def _simulated(
    model: "Model",
    view: View,
    policy: str | None,
    episodes: int | None,
    seed: int | None,
    max_steps: int | None,
    episode: str | None,
) -> "Report":
    from mdpsolve.analysis.episodes import simulate
    from mdpsolve.analysis.episodes.episode import follow
    from mdpsolve.analysis.policies import as_policy
    from mdpsolve.analysis.repairs import checked
    from mdpsolve.output.reports.exploring.episodes import EpisodeReport, SimulationReport

    model = checked(model if model.pays else model.changed(gamma=model.gamma))  # any gamma will do
    if episode is None:
        followed = as_policy(model, policy or "optimal")
        run = simulate.simulate(model, followed, episodes or DEFAULT_EPISODES, seed, max_steps)
        return SimulationReport(run, view).with_notes(followed.notes)
    given_policy = as_policy(model, policy) if policy else None
    with blame(Place("--episode")):
        given = follow(model, given_policy, episode)
    for_runs = {"--episodes": episodes, "--seed": seed, "--max-steps": max_steps}
    notes = [
        f"{option} has no effect with --episode, which runs nothing."
        for option, value in for_runs.items()
        if value is not None
    ]
    return EpisodeReport(given, view).with_notes(
        [*notes, *(given_policy.notes if given_policy else ())]
    )


@click.command()
@shared.start
@shared.common
@click.argument("steps", nargs=-1, metavar="STEP...")
@delivery.reporting
def belief(model: "Model", view: View, steps: tuple[str, ...]) -> "Report":
    """Where the agent may be after each action and observation.

    Each STEP is an ACTION:OBSERVATION, or a bare ACTION.

    \b
    Example:
      mdpsolve belief problems/tiger.yaml listen:growl-left listen:growl-left
      mdpsolve belief problems/grid4x3.yaml up up right right right
    """
    from mdpsolve.analysis.belief import track
    from mdpsolve.output.reports.exploring.beliefs import BeliefReport

    return BeliefReport(track(model, steps), view)
