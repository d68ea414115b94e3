"""The pieces of `bellman.py` on the numba engine: each calls a kernel, in threads if that pays.

The processes maximise, and each array of values has a last 0 for the end of the episode.
"""

import math
from typing import Any

import numpy as np

from mdpsolve.arrays import Ints, Numbers
from mdpsolve.model.process import Process
from mdpsolve.model.transitions.rows import Rows
from mdpsolve.model.transitions.steps import Steps
from mdpsolve.solvers.engine.loading import compiled
from mdpsolve.solvers.engine.threads import in_parts
from mdpsolve.solvers.kernels import backups
from mdpsolve.solvers.kernels.structures import (
    Ahead,
    Matrix,
    Slack,
    Standings,
    Summary,
    Sweep,
    Table,
    unsigned,
)

# With fewer transitions than this for each state, or in all, sharing rows would save too little.
SHARED_FROM_PER_STATE = 16
SHARED_FROM = 100_000
# The search for equal rows costs one pass over them, and this many transitions for each pair,
SEARCH_FOR_EACH_PAIR = 10
# or this many where the distinct rows have too many transitions for a core's cache.
SEARCH_OUT_OF_CACHE, IN_CACHE = 120, 80_000
# A hash table with this many bits holds any likely number of distinct rows, and stays in the cache.
MOST_HASH_BITS = 19


def work_of_rows(count: int, transitions: int) -> int:
    """In transitions of short rows, which take about twice as long as those of long ones."""
    return transitions // 2 if transitions >= backups.LONG_ROW * count else transitions


def expect(transitions: Rows | Steps, values: Numbers) -> Numbers:
    if isinstance(transitions, Steps):
        return _through(transitions, values).take(transitions.first_row)
    expected, work = (
        np.empty(transitions.row_count),
        work_of_rows(transitions.row_count, transitions.size),
    )
    in_parts(
        compiled(backups.expect),
        transitions.first_outcome,
        work,
        Matrix.of(transitions),
        values,
        expected,
    )
    return expected


def _through(steps: Steps, values: Numbers) -> Numbers:
    """A dense or a repeated table is a job for numpy's matrix product, on either engine."""
    for step in reversed(steps.steps):
        is_sparse = isinstance(step, Rows) and step.row_count * len(values) > 3 * step.size
        values = (
            expect(step, values)
            if isinstance(step, Rows) and is_sparse
            else step.times(values, True)
        )
    return values


def ahead_of(process: Process, values: Numbers) -> Ahead | None:
    steps = process.transitions
    if not isinstance(steps, Steps):
        return None
    if Ahead not in steps.memo:
        steps.memo[Ahead] = unsigned(steps.first_row)
    return Ahead(steps.memo[Ahead], _through(steps, values))


def has_one_step(process: Process) -> bool:
    """Whether each pair has a row of transitions, its own or a shared one."""
    steps = process.transitions
    return isinstance(steps, Rows) or (len(steps.steps) == 1 and isinstance(steps.steps[0], Rows))


def only_step(process: Process) -> Rows:
    rows = process.transitions.steps[0] if isinstance(process.transitions, Steps) else process.rows
    assert isinstance(rows, Rows)
    return rows


def work_of_a_backup(process: Process) -> int:
    return (
        process.pair_count if process.in_steps else work_of_rows(process.pair_count, process.size)
    )


def rank(process: Process, values: Numbers, standings: Standings, sweep: Sweep) -> Summary:
    arguments = (Table.of(process), ahead_of(process, values), None, values, standings, sweep)
    return _joined(
        in_parts(compiled(backups.rank), process.first_pair, work_of_a_backup(process), *arguments)
    )


def rank_in_place(
    process: Process, values: Numbers, standings: Standings, sweep: Sweep, order: Ints | None = None
) -> Summary:
    """For a process with rows.

    The order, which is by default the numbering, may leave states out.
    """
    kernel, table, count = compiled(backups.rank), Table.of(process), process.state_count
    if order is not None:
        return Summary(
            *kernel(
                0, len(order), table, None, order, values, standings._replace(best=values), sweep
            )
        )

    def swept(low: int, high: int) -> Any:
        # Each thread has values of its own, so that the result does not depend on their timing.
        own = values if high - low == count else values.copy()
        found = kernel(low, high, table, None, None, own, Standings(own, *standings[1:]), sweep)
        if own is not values:
            standings.best[low:high] = own[low:high]
        return found

    parts = in_parts(swept, process.first_pair, process.size // 2)
    if len(parts) > 1:
        values[:] = standings.best
    return _joined(parts)


def _joined(parts: list[Any]) -> Summary:
    if len(parts) == 1:
        return Summary(*parts[0])
    moved, least, greatest, largest, smallest, gap = zip(*parts, strict=True)
    return Summary(sum(moved), min(least), max(greatest), max(largest), min(smallest), min(gap))


def climb(process: Process, values: Numbers, standings: Standings, sweep: Sweep) -> int:
    work = 6 * process.state_count * (2 + process.size // process.pair_count)
    arguments = (Table.of(process), values, standings, sweep)
    return sum(in_parts(compiled(backups.climb), process.state_count, work, *arguments))


def first_tied(
    process: Process, values: Numbers, gross: Numbers, found: Standings, slack: Slack
) -> tuple[Ints, float]:
    standings = found._replace(choice=found.choice.copy())
    rows = Table.of(process), Matrix.of(only_step(process)), ahead_of(process, values)
    kernel, rest = compiled(backups.first_tied), (values, gross, standings, slack)
    return standings.choice, max(
        in_parts(kernel, process.first_pair, process.pair_count, *rows, *rest)
    )


def advantages(process: Process, values: Numbers) -> tuple[Numbers, Numbers]:
    from mdpsolve.solvers.kernels import bounds

    found = np.empty(process.pair_count), np.empty(process.pair_count)
    in_parts(
        compiled(bounds.advantages),
        process.first_pair,
        process.size,
        Table.of(process),
        values,
        *found,
    )
    return found


def with_shared_rows(process: Process, passes: float) -> Process:
    """With equal rows kept once, if so many passes over the pairs will repay the search.

    In inventory and savings models the next state depends only on the state after the decision, so
    thousands of pairs have the same row. Rules know that of themselves, and arrays do not.
    """
    from mdpsolve.solvers.kernels import equal_rows

    size, pairs = process.size, process.pair_count
    is_wide = size >= max(SHARED_FROM, SHARED_FROM_PER_STATE * process.state_count)
    if (
        process.in_steps
        or not is_wide
        or passes * (size - pairs) < size + SEARCH_FOR_EACH_PAIR * pairs
    ):
        return process
    rows = process.rows
    # A birthday test: in a sample of 2 sqrt(n) of n rows, each kept m times, 2m pairs match.
    left = size * compiled(equal_rows.distinct_share)(
        Matrix.of(rows), min(2 * math.isqrt(pairs) + 16, pairs)
    )
    search = size + pairs * (SEARCH_OUT_OF_CACHE if left > IN_CACHE else SEARCH_FOR_EACH_PAIR)
    if 3 * left > size or passes * (size - pairs - left) < search:
        return process
    first_row, distinct = _without_copies(rows, size // 4)
    if distinct.size < size // 2:  # each thread has kept a copy of its own
        again, distinct = _without_copies(distinct, 0)
        steps = Steps(again.take(first_row), (distinct,), process.state_count + 1, known_rows=rows)
        return process.rebuilt(Process, transitions=steps)
    return process


def _without_copies(rows: Rows, work: int) -> tuple[Ints, Rows]:
    from mdpsolve.solvers.kernels.equal_rows import find_originals

    original, table_size = (
        np.empty(rows.row_count, np.int32),
        2 ** min(rows.row_count.bit_length(), MOST_HASH_BITS),
    )
    arguments = (Matrix.of(rows), rows.probability.view(np.uint64), table_size, original)
    in_parts(compiled(find_originals), rows.first_outcome, work, *arguments)
    kept = np.flatnonzero(original == np.arange(rows.row_count, dtype=np.int32))
    number = np.empty(rows.row_count, np.int32)
    number[kept] = np.arange(len(kept))
    return number.take(original), rows.take(kept)
