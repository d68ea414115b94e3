"""Time mdpsolve and each peer's methods on one workload, in processes that can be stopped."""

import math
import multiprocessing
import os
import signal
import time
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import NamedTuple

import numpy as np

# mdpsolve promises 1e-6, and a peer's answer may be as far from the truth on the other side.
AGREEMENT = 2e-6
# A run is repeated this often, or until the repeats have taken this long.
REPEATS = 7
REPEAT_SECONDS = 0.6
LONGEST_SECONDS = 60
# The search for a looser tolerance ends after this many runs, or this long.
TOLERANCES_TRIED = 5
SEARCH_SECONDS = 1
TIGHTEST_TOLERANCE = 1e-14


class Timing(NamedTuple):
    seconds: float
    values: np.ndarray | None  # None if it was stopped after these seconds
    tolerance: float | None = None


def allowed_error(workload, values):
    reward_scale = min(1.0, np.abs(workload.rewards).max())
    return AGREEMENT * np.maximum(np.abs(values), reward_scale)


def miss(workload, values, reference):
    """The worst error as a multiple of what is allowed, so that up to 1 is right."""
    errors = np.abs(values - reference) / allowed_error(workload, reference)
    return float(np.nan_to_num(errors, nan=np.inf, posinf=np.inf).max())


def time_mdpsolve(workload, limit):
    import mdpsolve

    times = []
    # The first two runs may compile kernels, so only very slow ones stand alone.
    while len(times) < REPEATS and sum(times[2:]) < REPEAT_SECONDS and sum(times) < limit / 4:
        model = mdpsolve.Model.from_arrays(
            workload.matrix,
            workload.rewards,
            workload.gamma,
            s_indices=workload.states,
            a_indices=workload.actions,
        ).changed(horizon=workload.horizon)
        signal.setitimer(signal.ITIMER_REAL, limit)  # its signal ends this process
        start = time.perf_counter()
        result = mdpsolve.solve(model, average=workload.average, engine="numba")
        values, _ = result.values, result.policy
        times.append(time.perf_counter() - start)
        signal.setitimer(signal.ITIMER_REAL, 0)
    return Timing(min(times), values)


class Ours:
    """A process that runs only mdpsolve, and stays warm from one workload to the next."""

    def __init__(self):
        self.pool = None

    def time(self, workload):
        spawn = multiprocessing.get_context("spawn")
        self.pool = self.pool or ProcessPoolExecutor(1, spawn)
        start = time.perf_counter()
        try:
            return self.pool.submit(time_mdpsolve, workload, LONGEST_SECONDS).result()
        except Exception as error:
            self.close()  # after a refusal, its timer is still running
            if isinstance(error, BrokenExecutor) and time.perf_counter() - start >= LONGEST_SECONDS:
                return Timing(LONGEST_SECONDS, None)
            raise

    def close(self):
        if self.pool:
            self.pool.shutdown()
            self.pool = None


def search_tolerances(pipe, peer, method, reference, tolerance, rival, patience):
    """Send a timing for each right answer, looking for the loosest tolerance that gives one."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # the peers' warnings would break the table
    times = []

    def attempt(tolerance):
        run = peer.prepare(method, tolerance)
        signal.setitimer(signal.ITIMER_REAL, patience)  # its signal ends this process
        start = time.perf_counter()
        answer = run()
        seconds = time.perf_counter() - start
        signal.setitimer(signal.ITIMER_REAL, 0)
        values = peer.values(answer)
        error = miss(peer.workload, values, reference)
        if error <= 1:
            times.append(seconds)
            pipe.send(Timing(seconds, values, tolerance))
        return error

    start = time.perf_counter()
    right, wrong, errors = 0, math.inf, []
    while tolerance > TIGHTEST_TOLERANCE:
        error = attempt(tolerance)
        errors.append(error)
        if error <= 1:
            right = tolerance
        else:
            wrong = tolerance
        close_enough = 0.2 < error <= 1 or wrong < 4 * right
        takes_no_tolerance = errors[-3:] == [error] * 3
        searched = len(errors) >= TOLERANCES_TRIED or time.perf_counter() - start > SEARCH_SECONDS
        if error == math.inf or (right and (close_enough or takes_no_tolerance or searched)):
            break
        # An error is roughly proportional to the tolerance.
        tolerance *= np.clip(0.6 / max(error, 1e-9), 1e-3, 30 if error <= 1 else 0.3)
        if not right < tolerance < wrong:
            tolerance = math.sqrt(right * wrong)
    # Only a method that may yet win is repeated.
    if right and min(times) < 1.5 * rival and sum(times) < 2 * SEARCH_SECONDS:
        while len(times) < 2 or (len(times) < REPEATS and sum(times) < REPEAT_SECONDS):
            if attempt(right) > 1:
                break


def time_peer(peer, method, reference, tolerance, rival, patience):
    """A method's fastest right answer, or None if it gave only wrong ones.

    `rival` is the time to beat, and a run is stopped after `patience` seconds.
    A forked process inherits the imports, the compiled code and the peer's model.
    """
    receiver, sender = multiprocessing.Pipe(duplex=False)
    arguments = (sender, peer, method, reference, tolerance, rival, patience)
    process = multiprocessing.get_context("fork").Process(target=search_tolerances, args=arguments)
    process.start()
    sender.close()
    timings = []
    try:
        while True:
            timings.append(receiver.recv())
    except EOFError:
        process.join()
    if timings:
        fastest = min(timings, key=lambda timing: timing.seconds)
        return fastest._replace(tolerance=timings[-1].tolerance)
    return Timing(patience, None) if process.exitcode == -signal.SIGALRM else None
