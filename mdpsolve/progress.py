"""What long work is doing now. Workers write it; a display may read it from another thread."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple


class Status(NamedTuple):
    task: str
    done: float = 0
    total: float | None = None


current: Status | None = None
_is_counting = False


def report(task: str, done: float = 0, total: float | None = None) -> None:
    global current
    if not _is_counting:
        current = Status(task, done, total)


@contextmanager
def during(task: str) -> Iterator[None]:
    """Report a task that interrupts another."""
    global current
    before = current
    report(task)
    try:
        yield
    finally:
        current = before


@contextmanager
def counting(task: str, total: int) -> Iterator[Callable[[int], None]]:
    """Keep a count of jobs in sight, whatever each job reports. It yields what sets the count."""
    global _is_counting

    def count(done: int) -> None:
        global current
        current = Status(task, done, total)

    count(0)
    _is_counting = total > 1
    try:
        yield count
    finally:
        _is_counting = False
