"""Backward induction on the numba engine, with many stages in each call of its kernel."""

import numpy as np

from mdpsolve import progress
from mdpsolve.arrays import EPSILON, Ints, Numbers
from mdpsolve.model.process import Process
from mdpsolve.solvers import bellman, compiled, graph
from mdpsolve.solvers.engine import loading
from mdpsolve.solvers.engine.threads import in_parts, thread_count
from mdpsolve.solvers.kernels import backups
from mdpsolve.solvers.kernels.structures import Matrix, Table

WORK_BETWEEN_REPORTS = 20_000_000


def run_stages(
    process: Process, last: Numbers, places: Ints, sizes: Numbers, table: Numbers | None
) -> tuple[Numbers, Numbers]:
    """From the finite values of the last stage. Returns those of the first two stages.

    For each stage it fills in each choice, as its place among the state's pairs, the size of the
    largest value that was read, and the values, if there is a `table` for them.
    """
    horizon, count = places.shape
    values = np.zeros((2, count + 1))
    values[horizon % 2, :-1] = last
    stages = backups.Stages(
        values=values,
        choice=np.zeros(count, np.int64),
        gap=np.zeros(count),
        places=places,
        sizes=sizes,
        slack=bellman.slack_of(process, 0.0),
        rounding=(8 + process.transitions.longest) * EPSILON,
        largest_reward=process.largest_reward,
        may_end=graph.may_end(process),
    )
    rows, work = Matrix.of(compiled.only_step(process)), compiled.work_of_a_backup(process)
    # Threads must meet after every stage.
    one_by_one = table is not None or thread_count(work) > 1
    at_once = 1 if one_by_one else 1 + WORK_BETWEEN_REPORTS // (1 + process.size)
    stage, span, largest = horizon - 1, np.inf, float(np.abs(last).max())
    while stage >= 0:
        progress.report("backward induction", horizon - stage, horizon)
        run = backups.Run(stage, max(stage - at_once, -1), span, largest)
        ahead = compiled.ahead_of(process, values[(stage + 1) % 2])
        kernel = loading.compiled(backups.back_up_stages)
        parts = in_parts(
            kernel, process.first_pair, work, Table.of(process), rows, ahead, stages, run
        )
        least, greatest, sizes_found = zip(*parts, strict=True)
        span, largest = max(greatest) - min(least), max(sizes_found)
        if table is not None:
            table[stage] = values[stage % 2, :-1]
        stage -= at_once
    return values[0, :-1].copy(), values[1, :-1].copy()
