"""What long work is doing now. Workers write it; a display may read it from another thread."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple


class Status(NamedTuple):
    task: str
    done: float = 0
    total: float | None = None


current: Status | None = None


def report(task: str, done: float = 0, total: float | None = None) -> None:
    global current
    current = Status(task, done, total)


@contextmanager
def during(task: str) -> Iterator[None]:
    """Report a task that interrupts another."""
    global current
    before, current = current, Status(task)
    try:
        yield
    finally:
        current = before
