"""The commands that look at a model or run it: show, simulate, belief, export, new and schema."""

from typing import TYPE_CHECKING, Any

import click

from mdpsolve.cli import delivery
from mdpsolve.cli import options as shared
from mdpsolve.cli.running import in_background, reporting_faults
from mdpsolve.errors import Place
from mdpsolve.output.reports.report import Report, View

if TYPE_CHECKING:
    from mdpsolve.model import Model


@click.command()
@click.option("--state", metavar="STATE", help="Only this state.")
@click.option("--action", metavar="ACTION", help="Only this action.")
@shared.common
def show(**options: Any) -> None:
    """The compiled model: its sizes, map, transitions and expected rewards.

    \b
    Example:
      mdpsolve show problems/grid4x3.yaml --state 3,3
    """

    def make(model: "Model", view: View) -> Report:
        from mdpsolve.output.reports.model_view import ModelReport

        state = None if options["state"] is None else model.find_state(options["state"])
        action = None if options["action"] is None else model.find_action(options["action"])
        return ModelReport(model, state, action, view)

    delivery.run(options, make)


@click.command()
@shared.policy("The policy (default optimal)", "optimal")
@shared.start
@click.option(
    "--episodes",
    type=click.IntRange(min=1),
    default=3,
    metavar="N",
    help="How many to run (default 3). Up to 10 are printed.",
)
@click.option("--seed", type=click.IntRange(min=0), metavar="N", help="Makes the run repeatable.")
@click.option(
    "--max-steps",
    type=click.IntRange(1, 10**7),
    metavar="N",
    help="Cut episodes off after N steps.",
)
@click.option(
    "--episode",
    metavar="TEXT",
    help="One episode's probability and return: state, action, reward, state...",
)
@shared.common
def simulate(**options: Any) -> None:
    """Run episodes, and set their mean return beside the computed value.

    \b
    Example:
      mdpsolve simulate problems/grid4x3.yaml --episodes 10000 --seed 1
      mdpsolve simulate problems/grid4x3.yaml --episode "2,3 right 3,3 right 4,3"
    """

    def make(model: "Model", view: View) -> Report:
        from mdpsolve import api
        from mdpsolve.analysis import episode, simulate
        from mdpsolve.output.reports.episodes import EpisodeReport, SimulationReport
        from mdpsolve.readers.context import number
        from mdpsolve.readers.text import blame

        policy = api.as_policy(model, options["policy"])
        if options["episode"] is None:
            run = simulate.simulate(
                model, policy, options["episodes"], options["seed"], options["max_steps"]
            )
            return SimulationReport(run, view)
        with blame(Place("--episode")):
            return EpisodeReport(episode.follow(model, policy, options["episode"], number), view)

    delivery.run(options, make)


@click.command()
@shared.start
@shared.common
@click.argument("steps", nargs=-1, metavar="STEP...")
def belief(**options: Any) -> None:
    """Where the agent may be after each STEP: an ACTION:OBSERVATION, or a bare ACTION.

    \b
    Example:
      mdpsolve belief problems/tiger.yaml listen:growl-left listen:growl-left
      mdpsolve belief problems/grid4x3.yaml up up right right right
    """

    def make(model: "Model", view: View) -> Report:
        from mdpsolve.analysis.belief import track
        from mdpsolve.output.reports.beliefs import BeliefReport

        return BeliefReport(track(model, options["steps"]), view)

    delivery.run(options, make)


@click.command()
@shared.file
@click.option(
    "-o",
    "--output",
    type=shared.PATH,
    required=True,
    metavar="OUT",
    help="A .yaml, .csv, .tsv, .npz, .mdp or .pomdp file.",
)
@shared.settings
def export(**options: Any) -> None:
    """Write the compiled model in another format.

    \b
    Example:
      mdpsolve export problems/grid4x3.yaml -o grid4x3.mdp
    """
    from mdpsolve.output import exports
    from mdpsolve.output.saving import save

    with reporting_faults():
        delivery.check_destinations(options)
        exported = in_background(lambda: exports.export(shared.load(options), options["output"]))
        save(options["output"], exported.write)
        delivery.tell(*exported.notes)


def _example_names(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    from mdpsolve.readers.examples import FOR_KIND, examples

    return [name for name in (*FOR_KIND, *examples()) if name.startswith(typed)]


@click.command()
@click.argument("name", metavar="[KIND_OR_EXAMPLE]", required=False, shell_complete=_example_names)
@click.option("-o", "--output", type=shared.PATH, metavar="FILE", help="Write here.")
def new(**options: Any) -> None:
    """Print a commented problem file to start from. With no name, list them.

    \b
    Example:
      mdpsolve new grid4x3 -o world.yaml
    """
    from mdpsolve.readers import examples

    with reporting_faults():
        delivery.check_destinations(options)
        text = examples.example_text(options["name"]) if options["name"] else examples.catalogue()
        delivery.write(text.encode(), delivery.destination(options))


@click.command()
@click.option("-o", "--output", type=shared.PATH, metavar="FILE", help="Write here.")
def schema(**options: Any) -> None:
    """Print the JSON Schema of problem files, for an editor.

    \b
    Example:
      mdpsolve schema -o mdpsolve.schema.json
    """
    from importlib.resources import files

    with reporting_faults():
        delivery.check_destinations(options)
        text = files("mdpsolve").joinpath("problem.schema.json").read_bytes()
        delivery.write(text, delivery.destination(options))


COMMANDS = [show, simulate, belief, export, new, schema]
