"""The command line: options in, one library call, one output call.

Commands import what they need when they run, since people call them in shell loops.
"""

import gc
import os

import click

from mdpsolve import __version__
from mdpsolve.cli.commands import explaining, exploring, files, marking, solving, sweeping


@click.group(
    context_settings={"help_option_names": ["-h", "--help"]},
    commands=[
        *solving.COMMANDS,
        *sweeping.COMMANDS,
        *explaining.COMMANDS,
        *marking.COMMANDS,
        *exploring.COMMANDS,
        *files.COMMANDS,
    ],
)
@click.version_option(__version__, prog_name="mdpsolve")
def cli() -> None:
    """Solve finite Markov decision processes, and show the arithmetic.

    \b
    Example:
      mdpsolve new grid4x3 -o world.yaml
      mdpsolve vi world.yaml
    """


def main() -> None:
    # Most runs are over in a blink. BLAS's threads, and the collector's passes over freshly
    # imported modules, would each add a tenth to that.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(100_000)
    try:
        cli(prog_name="mdpsolve")
    finally:
        gc.freeze()
