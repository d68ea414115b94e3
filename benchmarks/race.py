"""Race `solve` against QuantEcon, mdpsolver and Storm, on the same arrays and in one run.

    python benchmarks/race.py [WORKLOAD...]

Each peer tries each of its methods with no cap on iterations, in a process of its own, and counts
with its fastest answer that agrees with ours. A method is stopped only once it has clearly lost to
another peer method. Needs the `bench` extra, and Linux or macOS.
"""

import multiprocessing
import os
import signal
import sys
import time

import numpy as np
import solvers
import workloads

REPEATS = 5
REPEAT_SECONDS = 10
# Both answers may be 1e-6 from the truth.
AGREEMENT = 2 * solvers.ACCURACY


def measure(pipe, prepare, method, workload, patience, environment):
    os.environ.update(environment)
    if prepare is solvers.ours:  # which of our kernels load depends on the model
        prepare(workload, method)()
    else:
        small = (
            workloads.gambler(9, 0.4) if workload.gamma == 1 else workloads.random_model(50, 0.9)
        )
        prepare(small, method)()
    times = []
    while len(times) < REPEATS and sum(times) < REPEAT_SECONDS:
        run = prepare(workload, method)
        signal.setitimer(signal.ITIMER_REAL, patience)
        start = time.perf_counter()
        values = run()
        times.append(time.perf_counter() - start)
        signal.setitimer(signal.ITIMER_REAL, 0)
    pipe.send((min(times), np.array(values)))


def best_time(prepare, method, workload, patience=0, environment=()):
    """The best of a few runs and its values, or None if one took longer than `patience`."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    arguments = (sender, prepare, method, workload, patience, dict(environment))
    process = multiprocessing.get_context("fork").Process(target=measure, args=arguments)
    process.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        return None
    finally:
        process.join()


def race(name):
    workload = workloads.WORKLOADS[name]()
    print(f"{name}: {workload.size:,} states, {workload.matrix.nnz:,} transitions")
    ours, values = best_time(solvers.ours, None, workload)
    plain, plain_values = best_time(solvers.ours, None, workload, 0, {"MDPSOLVE_NO_NUMBA": "1"})
    assert np.abs(values - plain_values).max() <= AGREEMENT
    print(f"  mdpsolve {ours:.3f} s, and {plain:.3f} s without numba", flush=True)
    fastest = {}
    for prepare, method in solvers.peers(workload):
        peer = prepare.__name__
        # QuantEcon's own best is wanted too, as the mark for running without numba.
        rival = fastest.get(peer) if peer == "quantecon" else min(fastest.values(), default=None)
        outcome = best_time(prepare, method, workload, 1.5 * rival + 0.5 if rival else 0)
        if outcome is None:
            print(f"  {peer} {method}: stopped, slower than {rival:.3f} s", flush=True)
            continue
        seconds, gap = outcome[0], np.abs(outcome[1] - values).max()
        verdict = "agrees" if gap <= AGREEMENT else "DISAGREES, so not counted"
        print(f"  {peer} {method}: {seconds:.3f} s, {verdict} ({gap:.1e})", flush=True)
        if gap <= AGREEMENT:
            fastest[peer] = min(seconds, fastest.get(peer, seconds))
    if not fastest:
        sys.exit("no peer agrees with mdpsolve")
    for peer, seconds in fastest.items():
        print(f"  => {seconds / ours:.1f}x {peer}; without numba {seconds / plain:.2f}x")


if __name__ == "__main__":
    for chosen in sys.argv[1:] or workloads.WORKLOADS:
        # A fresh process each, so that no workload inherits the heap of another.
        process = multiprocessing.get_context("spawn").Process(target=race, args=(chosen,))
        process.start()
        process.join()
        if process.exitcode:
            sys.exit(process.exitcode)
