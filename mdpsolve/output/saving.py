"""Write files so that a failure leaves the old ones whole."""

import io
import os
import re
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, NamedTuple, Self

from mdpsolve import inputs
from mdpsolve.errors import InputError, Place

Writer = Callable[[IO[bytes]], object]

# Where /dev/stdout and its like lead, on macOS and on Linux.
OPEN_FILE = r"/(?:dev|proc/(?P<process>[0-9]+)(?:/task/[0-9]+)?)/fd/(?P<number>[0-9]+)"


def require_writable(path: str) -> None:
    """Checked before the work, so that none is wasted."""
    if not path:
        raise InputError("the name of the file to write is empty")
    with _blaming(path):
        if obstacle := _obstacle(path):
            raise InputError(f"cannot write here: {obstacle}", "", Place(path))
        if os.path.exists(path):
            inputs.will_write(path, os.stat(path))


def _obstacle(path: str) -> str | None:
    if os.path.isdir(path):
        return "this is a folder"
    with suppress(FileNotFoundError):
        os.stat(path)  # fails on a loop of links, or on a name that is too long
    if _is_stream(path):
        return None if os.path.exists(path) else "no such stream is open"
    folder = os.path.dirname(os.path.realpath(path) if os.path.islink(path) else path) or "."
    if not os.path.isdir(folder):
        return f"there is no folder {folder}"
    if not os.access(folder, os.W_OK):
        return f"the folder {folder} is read-only"
    if os.path.exists(path) and not os.access(path, os.W_OK):
        return "the file is read-only"
    return None


class Draft(NamedTuple):
    path: str  # as it was typed
    file: str
    target: str


class Drafts:
    """The outputs of one run. No file is replaced until every one of them is complete."""

    def __init__(self) -> None:
        self._drafts: list[Draft] = []
        self._for_streams: dict[str, io.BytesIO] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for draft in self._drafts:
            with suppress(OSError):
                os.unlink(draft.file)

    def add(self, path: str, write: Writer) -> None:
        with _blaming(path):
            if _is_stream(path):
                self._for_streams[path] = io.BytesIO()
                write(self._for_streams[path])
                return
            target = os.path.realpath(path)
            hidden_name = f".mdpsolve-{os.urandom(6).hex()}"
            draft = Draft(path, os.path.join(os.path.dirname(target), hidden_name), target)
            self._drafts.append(draft)
            with open(draft.file, "xb") as file:
                if os.path.exists(target):
                    os.chmod(draft.file, stat.S_IMODE(os.stat(target).st_mode))
                write(file)

    def publish(self) -> None:
        # Streams go first: they can fail halfway, which a renaming cannot.
        for path, content in self._for_streams.items():
            with _blaming(path), suppress(BrokenPipeError), _open_stream(path) as stream:
                stream.write(content.getbuffer())
        for draft in self._drafts:
            with _blaming(draft.path):
                os.replace(draft.file, draft.target)


@contextmanager
def _blaming(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write this file: {error.strerror}", "", Place(path)) from None


def _open_file_named(path: str) -> re.Match[str] | None:
    """Follow links one at a time: all at once, /dev/stdout would lead on to the shell's file."""
    while True:
        folder, name = os.path.split(path)
        path = os.path.join(os.path.realpath(folder), name)
        match = re.fullmatch(OPEN_FILE, path)
        if match or not (os.path.islink(path) and os.path.exists(path)):
            return match
        path = os.path.join(os.path.dirname(path), os.readlink(path))


def _is_stream(path: str) -> bool:
    """A device, a pipe, or a file that the shell has opened: written through, never replaced."""
    return bool(_open_file_named(path)) or (os.path.exists(path) and not os.path.isfile(path))


def _open_stream(path: str) -> IO[bytes]:
    named = _open_file_named(path)
    if named and named["process"] in (None, str(os.getpid())):
        # Opened anew, it would not share its position with the shell's other commands.
        return open(int(named["number"]), "wb", closefd=False)
    return open(path, "ab")
