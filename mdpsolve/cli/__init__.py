"""The command line: options in, one library call, one output call.

Everything is imported when it is needed, since people call the commands in shell loops.
"""

import gc
import os

from mdpsolve.cli import interrupts, streams


def main() -> None:
    interrupts.stop_at_once()
    streams.replace_closed()
    # Most runs are over in a blink. BLAS's threads, and the collector's passes over freshly
    # imported modules, would each add a tenth to that.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(100_000)
    from mdpsolve.cli.group import cli

    cli(prog_name="mdpsolve")


def __getattr__(name: str) -> object:
    # Importing click takes long enough for a Ctrl-C to land in it, so `main` goes first.
    if name == "cli":
        from mdpsolve.cli.group import cli

        return cli
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
