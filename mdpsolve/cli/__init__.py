"""The command line: options in, one library call, one output call.

Everything is imported when it is needed, since people call the commands in shell loops.
"""

import atexit
import gc
import os
import sys
from contextlib import suppress

from mdpsolve.cli import interrupts, streams


def main() -> None:
    interrupts.stop_at_once()
    streams.replace_closed()
    # Most runs are over in a blink. BLAS's threads, and the collector's passes over freshly
    # imported modules, would each add a tenth to that.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(100_000)
    exit_status = 1

    # Taking the interpreter apart would add a twentieth more. Registered before any library's
    # own tidying, this runs after all of it.
    @atexit.register
    def leave() -> None:
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError):
                stream.flush()
        os._exit(exit_status)

    from mdpsolve.cli.group import cli

    try:
        cli(prog_name="mdpsolve")
    except SystemExit as exit:
        exit_status = int(exit.code or 0)
        raise


def __getattr__(name: str) -> object:
    # Importing click takes long enough for a Ctrl-C to land in it, so `main` goes first.
    if name == "cli":
        from mdpsolve.cli.group import cli

        return cli
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
