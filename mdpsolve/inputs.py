"""The files that a run reads and writes, so that no output replaces an input, under any name."""

import os
import stat
from contextlib import suppress
from typing import IO, TypeAlias

from mdpsolve import progress
from mdpsolve.errors import MdpError, Place

AWAITING_TYPING = "waiting for input"

FileId: TypeAlias = tuple[int, int] | str | None

_read: set[FileId] = set()
_to_write: dict[FileId, str] = {}


def identity(status: os.stat_result, path: object) -> FileId:
    """The same for every name and link of a file.

    Some drives on Windows give every file the inode 0. Then only the path tells, if there is one.
    """
    if status.st_ino:
        return status.st_dev, status.st_ino
    return os.path.normcase(os.path.realpath(path)) if isinstance(path, str) else None


def remember(file: IO[bytes]) -> None:
    """Readers call this on each file that they open."""
    with suppress(OSError):  # a stream in memory is no file
        if file.isatty():
            progress.report(AWAITING_TYPING)
        _read.add(identity(os.fstat(file.fileno()), file.name))
    _refuse_overlap()


def will_write(path: str, status: os.stat_result) -> None:
    """Declared before the work, so that a run stops as soon as it opens this file to read it."""
    if stat.S_ISREG(status.st_mode):  # a terminal may well be both read and written
        _to_write[identity(status, path)] = path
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
