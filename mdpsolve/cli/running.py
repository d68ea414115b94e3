"""Run a command's work so that faults are told plainly, progress shows, and Ctrl-C is prompt."""

import errno
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from mdpsolve import inputs, progress
from mdpsolve.errors import MdpError, NoAnswer
from mdpsolve.output.document import printable

Outcome = TypeVar("Outcome")

QUIET_SECONDS = 1.0
INTERRUPTED = 130
LINE_SHOWN = 100


@contextmanager
def reporting_faults() -> Iterator[None]:
    inputs.forget()
    try:
        yield
        sys.stdout.flush()
    except MdpError as error:
        _fail(error)
    except MemoryError:
        _fail(NoAnswer("there is not enough memory for this problem"))
    except KeyboardInterrupt:
        print("\nInterrupted.", file=sys.stderr, flush=True)
        os._exit(INTERRUPTED)  # the worker may be deep in compiled code, so do not wait for it
    except OSError as error:
        # Python flushes once more as it exits, which would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # a closed pipe; the second on Windows
            _fail(MdpError(f"{error.filename or 'cannot write the output'}: {error.strerror}"))


def _fail(error: MdpError) -> None:
    place = error.place
    lines = [f"{place}: error: {error.cause}" if place else f"error: {error.cause}"]
    if place and place.text.strip():
        first = max(place.column - LINE_SHOWN // 2, 0) if len(place.text) > LINE_SHOWN else 0
        text = place.text[first : first + LINE_SHOWN].replace("\t", " ")
        before = printable(text[: max(place.column - 1 - first, 0)])
        lines += [
            f" {place.line} | {text}",
            f" {' ' * len(str(place.line))} | {' ' * len(before)}^",
        ]
    lines += [f"help: {error.advice}"] * bool(error.advice)
    print("\n".join(map(printable, lines)), file=sys.stderr)
    sys.exit(error.exit_status)


def in_background(work: Callable[[], Outcome]) -> Outcome:
    """The main thread only waits, so it is free to draw and to take a Ctrl-C."""
    outcomes: list[Outcome] = []
    faults: list[BaseException] = []

    def run() -> None:
        try:
            outcomes.append(work())
        except BaseException as fault:
            faults.append(fault)

    progress.current = None
    worker = threading.Thread(target=run, daemon=True)
    worker.start()
    worker.join(QUIET_SECONDS)
    while worker.is_alive():
        if progress.current and sys.stderr.isatty():
            _show_progress(worker)
        worker.join(0.1)
    if faults:
        raise faults[0]
    return outcomes[0]


def _show_progress(worker: threading.Thread) -> None:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn())
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("")
        while worker.is_alive() and (status := progress.current):
            count = f" ({status.done:,.0f})" if status.done and not status.total else ""
            bar.tasks[task].total = status.total
            bar.update(task, description=printable(status.task) + count, completed=status.done)
            worker.join(0.1)
