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
    # Importing click takes long enough for a Ctrl-C to land in it, so that comes last.
    from mdpsolve.cli.group import cli

    try:
        cli(prog_name="mdpsolve")
    finally:
        gc.freeze()  # so that Python's exit does not search all those modules for garbage either
