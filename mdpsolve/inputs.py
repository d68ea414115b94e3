"""The files that a run reads and writes, so that no output replaces an input, under any name."""

import os
import stat
from contextlib import suppress
from typing import IO, NamedTuple

from mdpsolve import progress
from mdpsolve.errors import MdpError, Place

AWAITING_TYPING = "waiting for input"


class FileId(NamedTuple):
    """The same for every name and link of a file."""

    device: int
    inode: int


_read: set[FileId] = set()
_to_write: dict[FileId, str] = {}


def remember(file: IO[bytes]) -> None:
    """Readers call this on each file that they open."""
    with suppress(OSError):  # a stream in memory is no file
        if file.isatty():
            progress.report(AWAITING_TYPING)
        status = os.fstat(file.fileno())
        _read.add(FileId(status.st_dev, status.st_ino))
    _refuse_overlap()


def will_write(path: str, status: os.stat_result) -> None:
    """Declared before the work, so that a run stops as soon as it opens this file to read it."""
    if stat.S_ISREG(status.st_mode):  # a terminal may well be both read and written
        _to_write[FileId(status.st_dev, status.st_ino)] = path
    _refuse_overlap()


def forget() -> None:
    _read.clear()
    _to_write.clear()


def _refuse_overlap() -> None:
    for file, path in _to_write.items():
        if file in _read:
            # No InputError: the fault is not the input's, and must not be reported as such.
            raise MdpError(
                "this file is an input, and would be overwritten",
                "choose another name",
                Place(path),
            )
