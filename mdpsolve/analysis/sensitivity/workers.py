"""Put one question at many settings, and hand a long list of them to joblib's worker processes.

Workers only save time. After any failure the caller goes on by itself from the first setting that
has no answer, so the answers and the faults are those of a run on one core.
"""

import os
import pickle
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeVar

import numpy as np

from mdpsolve import progress
from mdpsolve.solvers.engine.threads import CORES_VARIABLE, core_count

Setting = TypeVar("Setting")
Answer = TypeVar("Answer")

# In seconds: the caller works alone for the first, and workers take the second to get ready.
WORKING_ALONE = 0.5
STARTING_WORKERS = 1.5

_question: Callable[[Any], Any] | None = None  # in a worker, once it has been unpacked


def answer_all(
    question: Callable[[Setting], Answer],
    settings: Sequence[Setting],
    most_workers: int,
    for_keeping: Callable[[Answer], Answer],
) -> list[Answer]:
    """`for_keeping` is applied to the answers in order, in this process."""
    answers: list[Answer] = []
    with progress.counting(f"solving at {len(settings):,} points", len(settings)) as count:

        def keep(answer: Answer) -> None:
            answers.append(for_keeping(answer))
            count(len(answers))

        began = warmed_up = time.monotonic()
        while len(answers) < len(settings):
            keep(question(settings[len(answers)]))
            now, done = time.monotonic(), len(answers)
            if done == 1:  # the first answer has also paid for the imports
                warmed_up = now
            pace = (now - warmed_up) / (done - 1) if done > 1 else now - began - STARTING_WORKERS
            left = len(settings) - done
            workers = max(1, min(most_workers, core_count(), left))
            if now - began >= WORKING_ALONE and pace * (left - left / workers) > STARTING_WORKERS:
                with suppress(Exception):
                    _share_out(question, settings[done:], workers, keep)
                most_workers = 1
    return answers


def _share_out(
    question: object, settings: Sequence[object], workers: int, keep: Callable[[Any], None]
) -> None:
    from multiprocessing import Pipe

    from joblib import Parallel, delayed
    from joblib.externals.loky import get_reusable_executor

    # As an array, the question and its model are written once, to a file that the workers map.
    packed = np.frombuffer(pickle.dumps(question), np.uint8)
    lifeline, held_end = Pipe(duplex=False)
    setup = {"initializer": _set_up_worker, "initargs": (lifeline, core_count() // workers)}
    with lifeline, held_end:
        with _starting_quietly():
            parallel = Parallel(workers, "loky", return_as="generator", max_nbytes="10K", **setup)
            answers = parallel(delayed(_answer_in_worker)(packed, each) for each in settings)
        try:
            for answer in answers:
                keep(answer)
        finally:
            with warnings.catch_warnings(action="ignore"):  # joblib regrets any unused answers
                answers.close()
        get_reusable_executor(reuse=True).shutdown()  # or idle workers would hold their models


@contextmanager
def _starting_quietly() -> Iterator[None]:
    """New processes print nothing after a Ctrl-C, and import nothing from the current folder."""
    with ExitStack() as undo, open(os.devnull, "w") as nowhere:
        if "PYTHONSAFEPATH" not in os.environ:
            os.environ["PYTHONSAFEPATH"] = "1"
            undo.callback(os.environ.pop, "PYTHONSAFEPATH")
        undo.callback(os.close, standard_error := os.dup(2))
        undo.callback(os.dup2, standard_error, 2)
        os.dup2(nowhere.fileno(), 2)
        yield


def _set_up_worker(lifeline: Any, cores: int) -> None:
    """The worker keeps to its share of the cores, and ends as soon as its caller has gone."""
    os.environ[CORES_VARIABLE] = str(cores)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the caller decides what a Ctrl-C means

    def end_with_the_caller() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()  # nothing is ever sent
        os._exit(0)

    threading.Thread(target=end_with_the_caller, daemon=True).start()


def _answer_in_worker(packed: Any, setting: object) -> object:
    global _question
    _question = _question or pickle.loads(packed)
    return _question(setting)
