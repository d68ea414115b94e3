"""The commands that write problem files: export, new and schema."""

import click

from mdpsolve.cli import options as shared
from mdpsolve.cli.delivery import Parcel, deliver
from mdpsolve.cli.destination import Output
from mdpsolve.cli.source import Source


@click.command()
@shared.source
@shared.output_file(
    "A .yaml, .csv, .tsv, .npz, .mdp or .pomdp file, or a diagram: .dot or .mmd.", required=True
)
def export(source: Source, output: Output) -> None:
    """Write the model in another format, or as a diagram.

    \b
    Example:
      mdpsolve export problems/grid4x3.yaml -o grid4x3.mdp
    """
    from mdpsolve.output import exports

    path = output.path or ""
    exports.require_format(path)

    def pack(parcel: Parcel) -> None:
        model = source.load()
        parcel.add_model(model, path, model.notes)

    deliver(output, pack)


def _example_names(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    from mdpsolve.readers.examples import FOR_KIND, examples

    return [name for name in (*FOR_KIND, *examples()) if name.startswith(typed)]


@click.command()
@click.argument("name", metavar="[KIND_OR_EXAMPLE]", required=False, shell_complete=_example_names)
@shared.output_file("Write here.")
def new(output: Output, name: str | None) -> None:
    """A commented problem file to start from. With no name, list them.

    \b
    Example:
      mdpsolve new grid4x3 -o world.yaml
    """
    from mdpsolve.readers import examples

    output.check_extension("a problem", (".yaml", ".yml"))
    text = examples.example_text(name) if name else examples.catalogue()
    deliver(output, lambda parcel: parcel.add(text.encode(), output.destination))


@click.command()
@shared.output_file("Write here.")
def schema(output: Output) -> None:
    """Print the JSON Schema of problem files, for an editor.

    \b
    Example:
      mdpsolve schema -o mdpsolve.schema.json
    """
    from importlib.resources import files

    output.check_extension("the schema", (".json",))
    content = files("mdpsolve").joinpath("problem.schema.json").read_bytes()
    deliver(output, lambda parcel: parcel.add(content, output.destination))
