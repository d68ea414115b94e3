"""Standard streams that are closed, or that close while we write."""

import os
import sys
from typing import TextIO


def replace_closed() -> None:
    """Put the null device where a stream is closed, or the next file opened would take its place.

    Input and output are opened the wrong way round, so that using them fails with an error.
    """
    if sys.stdin is None:
        sys.stdin = os.fdopen(os.open(os.devnull, os.O_WRONLY), "r")
    if sys.stdout is None:
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    if sys.stderr is None:
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w", errors="backslashreplace")


def give_up_on(stream: TextIO) -> None:
    """After a failed write. Python flushes once more as it exits, which would fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
