"""The files that this run has read, so that no output replaces one of them, under any name."""

import os
from contextlib import suppress
from typing import IO

_read: set[tuple[int, int]] = set()


def remember(file: IO[bytes]) -> None:
    with suppress(OSError):  # a stream in memory is no file
        status = os.fstat(file.fileno())
        _read.add((status.st_dev, status.st_ino))


def was_read(status: os.stat_result) -> bool:
    return (status.st_dev, status.st_ino) in _read


def forget() -> None:
    _read.clear()
