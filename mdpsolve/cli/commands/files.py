"""The commands that write problem files: export, new and schema."""

from typing import TYPE_CHECKING

import click

from mdpsolve.cli import delivery
from mdpsolve.cli import options as shared
from mdpsolve.cli.delivery import Output
from mdpsolve.cli.notes import each_once
from mdpsolve.cli.running import in_background, reporting_faults
from mdpsolve.cli.source import Source

if TYPE_CHECKING:
    pass


@click.command()
@shared.source
@shared.output_file("A .yaml, .csv, .tsv, .npz, .mdp or .pomdp file.", required=True)
def export(source: Source, output: Output) -> None:
    """Write the compiled model in another format.

    \b
    Example:
      mdpsolve export problems/grid4x3.yaml -o grid4x3.mdp
    """
    from mdpsolve.output import exports
    from mdpsolve.output.saving import save

    with reporting_faults():
        output.check_destinations()
        model = in_background(source.load)
        exported = in_background(lambda: exports.export(model, output.path or ""))
        output.check_destinations()
        save(output.path or "", exported.write)
        delivery.tell(*each_once(model.notes, exported.notes))


def _example_names(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    from mdpsolve.readers.examples import FOR_KIND, examples

    return [name for name in (*FOR_KIND, *examples()) if name.startswith(typed)]


@click.command()
@click.argument("name", metavar="[KIND_OR_EXAMPLE]", required=False, shell_complete=_example_names)
@shared.output_file("Write here.")
def new(output: Output, name: str | None) -> None:
    """Print a commented problem file to start from. With no name, list them.

    \b
    Example:
      mdpsolve new grid4x3 -o world.yaml
    """
    from mdpsolve.readers import examples

    with reporting_faults():
        output.check_destinations()
        text = examples.example_text(name) if name else examples.catalogue()
        delivery.write(text.encode(), output.destination)


@click.command()
@shared.output_file("Write here.")
def schema(output: Output) -> None:
    """Print the JSON Schema of problem files, for an editor.

    \b
    Example:
      mdpsolve schema -o mdpsolve.schema.json
    """
    from importlib.resources import files

    with reporting_faults():
        output.check_destinations()
        text = files("mdpsolve").joinpath("problem.schema.json").read_bytes()
        delivery.write(text, output.destination)


COMMANDS = [export, new, schema]
