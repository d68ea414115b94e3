"""Share a long list of independent questions among other Python processes, one for each core.

The workers are started afresh and spoken to through pipes. `multiprocessing` would run the user's
script again in each of them on Windows and macOS, and would leave them behind after a Ctrl-C.

Workers only save time. Whatever one of them cannot answer, for any reason, is left to the caller,
so the answers and the faults are those of a run on one core.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any, Generic, Self, TypeVar

Setting = TypeVar("Setting")
Answer = TypeVar("Answer")

# A worker takes about a second to start, so it is started only for this many seconds of work.
WORTH_A_WORKER = 1.0
# The first question also pays for imports, so the pace is not judged before this many seconds.
WARMING_UP = 0.5
# Quick questions are sent in batches that take about this long. A wait is cut into such lengths
# too, since on Windows a Ctrl-C does not end it.
BATCH_SECONDS = 0.1


def core_count() -> int:
    if (chosen := os.environ.get("MDPSOLVE_CORES", "").strip()).isdecimal():
        return int(chosen)
    system: Any = os  # only Linux can tell which cores this process may use
    cores = len(system.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return cores or 1


class Workers(Generic[Setting, Answer]):
    """The caller goes through the settings in order. It works itself until a worker is ready."""

    def __init__(
        self, question: Callable[[Setting], Answer], settings: Sequence[Setting], most: int
    ) -> None:
        self._question, self._settings = question, settings
        self._most = min(most, core_count(), len(settings))
        self._processes: list[subprocess.Popen[bytes]] = []
        self._closed = threading.Event()
        self._change = threading.Condition()  # guards the list above, and all that follows
        self._taken = self._ready = self.done = 0
        # For each setting that a worker took: its answer in a list, which is empty if it failed.
        self._returned: dict[int, list[Answer]] = {}

    def __enter__(self) -> Self:
        if self._most > 1 and not getattr(sys, "frozen", False):  # a frozen program is no Python
            threading.Thread(target=self._start_when_worthwhile, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._change:
            self._closed.set()
        for process in self._processes:
            process.kill()
            process.wait()

    def is_settled(self, index: int) -> bool:
        """Wait a moment for this setting to be answered, or to be left to the caller."""
        with self._change:
            if index == self._taken and not self._ready:
                self._taken, self._returned[index] = index + 1, []
            return self._change.wait_for(lambda: index in self._returned, BATCH_SECONDS)

    def answer(self, index: int) -> Answer:
        """For a setting that is settled."""
        if returned := self._returned.pop(index):
            return returned[0]
        answer = self._question(self._settings[index])
        with self._change:
            self.done += 1
        return answer

    def _start_when_worthwhile(self) -> None:
        began, started, packed = time.monotonic(), 0, b""
        while started < self._most and not self._closed.wait(WARMING_UP):
            left = len(self._settings) - self._taken
            seconds = (time.monotonic() - began) * left / (self.done + 1)
            wanted = int(min(self._most, left, seconds / WORTH_A_WORKER))
            # The caller stops working once a worker is ready, so one alone gains nothing unless
            # it takes the last setting.
            if wanted >= 2 or wanted == left == 1:
                with suppress(Exception):  # a lambda cannot be sent; each such fails in its own way
                    packed = packed or pickle.dumps(self._question)
                while packed and started < wanted:
                    threading.Thread(target=self._attend, args=[packed], daemon=True).start()
                    started += 1

    def _attend(self, question: bytes) -> None:
        """Start one worker, and keep it busy. Any failure only ends that worker."""
        with suppress(Exception):
            with self._change:
                if self._closed.is_set():
                    return
                self._processes.append(process := _started())
            with process:
                assert process.stdin and process.stdout
                _send(question, process.stdin)
                pickle.load(process.stdout)  # it is ready
                self._feed(process.stdin, process.stdout)

    def _feed(self, requests: IO[bytes], replies: IO[bytes]) -> None:
        batch, size = range(0), 1
        with self._change:
            self._ready += 1
        try:
            while batch := self._take(size):
                began = time.monotonic()
                _send([self._settings[index] for index in batch], requests)
                answers = pickle.load(replies)
                with self._change:
                    self._returned |= {i: [each] for i, each in zip(batch, answers, strict=True)}
                    self.done += len(batch)
                    self._change.notify_all()
                size = 2 * size if time.monotonic() - began < BATCH_SECONDS else size // 2 + 1
        finally:
            with self._change:
                self._ready -= 1
                self._returned |= {index: [] for index in batch}
                self._change.notify_all()

    def _take(self, size: int) -> range:
        """The next settings. The batches shrink near the end, so that all workers end together."""
        with self._change:
            first, left = self._taken, len(self._settings) - self._taken
            self._taken += min(size, -(-left // (2 * self._most)))
            return range(first, self._taken)


def _started() -> subprocess.Popen[bytes]:
    """It imports from where this process does, and from nowhere else."""
    settings = {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "OPENBLAS_NUM_THREADS": "1"}
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | settings,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def _send(message: object, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _serve() -> None:
    """A worker's life. It ends with its pipe, even in mid-answer, so it outlives no caller."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the caller decides what a Ctrl-C means
    inbox: SimpleQueue[Any] = SimpleQueue()

    def listen(requests: IO[bytes]) -> None:
        try:
            while True:
                inbox.put(pickle.load(requests))
        finally:
            os._exit(0)

    with open(os.dup(0), "rb") as requests, open(os.dup(1), "wb") as replies:
        # Nothing that a question reads or prints may touch the pipes.
        for stream in (0, 1):
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)
        threading.Thread(target=listen, args=[requests], daemon=True).start()
        try:
            question = pickle.loads(inbox.get())
            _send("ready", replies)
            while True:
                _send([question(setting) for setting in inbox.get()], replies)
        finally:
            os._exit(1)  # the caller will meet the same fault, and report it


if __name__ == "__main__":
    _serve()
