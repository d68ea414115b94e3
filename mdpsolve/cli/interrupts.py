"""Ctrl-C ends a run promptly, with one word and the usual exit status."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

INTERRUPTED = 130


def stop(*_: object) -> NoReturn:
    with suppress(OSError):
        os.write(2, b"\nInterrupted.\n")
    os._exit(INTERRUPTED)  # the worker may be deep in compiled code, so do not wait for it


def stop_at_once() -> None:
    """Raise no KeyboardInterrupt, which an import in progress may turn into another error."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # else it is to be ignored
        signal.signal(signal.SIGINT, stop)


@contextmanager
def tidying_first() -> Iterator[None]:
    """Let Ctrl-C run the `finally` clauses within, which remove drafts and restore the cursor."""
    if signal.getsignal(signal.SIGINT) is not stop:
        yield
        return
    try:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        yield
    except KeyboardInterrupt:
        stop()
    finally:
        signal.signal(signal.SIGINT, stop)
