"""Do a command's work in a second thread, so that progress shows and Ctrl-C is prompt."""

import sys
import threading
from collections.abc import Callable

from mdpsolve import inputs, progress
from mdpsolve.display.document import printable

QUIET_SECONDS = 1.0
FRAME_SECONDS = 0.1
NOTHING_REPORTED = progress.Status("working")


def in_background(work: Callable[[], None]) -> None:
    """The main thread only waits, so it is free to draw and to take a Ctrl-C."""
    faults: list[BaseException] = []

    def run() -> None:
        try:
            work()
        except BaseException as fault:
            faults.append(fault)

    progress.current = None
    worker = threading.Thread(target=run, daemon=True)
    worker.start()
    worker.join(QUIET_SECONDS)
    while worker.is_alive():
        if sys.stderr.isatty() and not _user_is_typing():
            _show_progress(worker)
        worker.join(FRAME_SECONDS)
    if faults:
        raise faults[0]


def _user_is_typing() -> bool:
    """Then a bar would be drawn over what they type."""
    return (progress.current or NOTHING_REPORTED).task == inputs.AWAITING_TYPING


def _show_progress(worker: threading.Thread) -> None:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    task = bar.add_task("", total=None)
    try:
        bar.start()  # within the `try`, so that even a Ctrl-C here restores the cursor
        while worker.is_alive() and not _user_is_typing():
            status = progress.current or NOTHING_REPORTED
            description = printable(status.task)
            if status.done and not status.total:
                description += f" ({status.done:,.0f})"
            bar.tasks[task].total = status.total  # `update` cannot make a total unknown again
            bar.update(task, description=description, completed=status.done, refresh=True)
            worker.join(FRAME_SECONDS)
    finally:
        bar.stop()
