"""The compiled engine's linear solver: BiCGSTAB with an incomplete LU, and the order that needs.

Where states lead to their neighbours in the numbering, as in queues, the chain diffuses, and the LU
is modified to keep its row sums. Elsewhere each state is put after its successors, as far as can
be, which makes the LU nearly exact for a chain that flows one way.
"""

from collections import Counter

import numpy as np

from mdpsolve.arrays import Ints, Numbers, pick
from mdpsolve.model.process import Process
from mdpsolve.solvers.engines import factoring
from mdpsolve.solvers.engines.kernels import krylov, searches
from mdpsolve.solvers.engines.numba_loader import compiled
from mdpsolve.solvers.engines.rows import IllConditioned, Rows, remembered

# The share of the dropped fill that is moved to the diagonal. The more, the fewer steps, until the
# factors turn unstable; then the next is tried.
RELAXATIONS = (0.98, 0.9, 0.0)
# One that has failed for this many of a process's policies is not tried again.
MOST_FAILURES = 2
# A solve that runs out of steps has still been stable if it cut the residual by this.
PROGRESS = 0.03
# A search that meets this many states within so few layers is in no lattice: nothing is near there.
SAMPLED_STATES = 4_000
FEWEST_LAYERS = 12


class PreconditionedInverse:
    def __init__(self, process: Process, rows: Rows, choice: Ints) -> None:
        count = process.state_count
        self._process, self._rows = process, rows
        self._row = pick(rows.row_of_pair, choice, -1).astype(np.int64) if rows.shared else choice
        if is_neighbourly(process):
            self._order, self._position = _own_order(process)
            failures = _failures(process)
            usable = [each for each in RELAXATIONS if failures[each] < MOST_FAILURES]
            self._relaxations = usable
        else:
            self._order, self._position = np.empty(count, np.int32), np.empty(count + 1, np.int32)
            path, cursor = np.empty(count, np.int32), np.empty(count, np.int32)
            compiled(searches.successors_first)(
                self._row,
                rows.first_outcome,
                rows.successor,
                path,
                cursor,
                self._order,
                self._position,
            )
            self._relaxations = [0.0]
        self._factor()

    def _factor(self) -> None:
        process, rows, count = self._process, self._rows, self._process.state_count
        room = compiled(krylov.count_entries)(self._row, rows.first_outcome)
        lower, upper = _triangle(count, room), _triangle(count, room)
        inverse_pivots, excess = np.empty(count), np.empty(count)
        compiled(krylov.factor)(
            self._order,
            self._position,
            self._row,
            rows.first_outcome,
            rows.successor,
            rows.probability,
            process.discount,
            process.one_minus_gamma,
            self._relaxations[0],
            lower,
            upper,
            inverse_pivots,
            excess,
        )
        self._factors = (lower, upper, inverse_pivots, excess)

    def __call__(self, right_side: Numbers, reduction: float) -> Numbers:
        count = len(right_side)
        answer, work = np.empty(count), np.empty((8, count))
        while True:
            last_resort = len(self._relaxations) == 1
            steps = factoring.most_krylov_steps(count) // (1 if last_resort else 2)
            reached, _ = compiled(krylov.solve)(
                self._order, *self._factors, right_side, reduction, steps, work, answer
            )
            if reached <= (factoring.LEAST_REDUCTION if last_resort else max(reduction, PROGRESS)):
                return answer
            if last_resort:
                raise IllConditioned
            _failures(self._process)[self._relaxations.pop(0)] += 1
            self._factor()


def _triangle(count: int, room: int) -> krylov.Triangle:
    offsets, columns = np.empty(count + 1, np.uint32), np.empty(room, np.uint32)
    return krylov.Triangle(np.empty(count), offsets, columns, np.empty(room))


@remembered
def _failures(process: Process) -> Counter[float]:
    return Counter()


@remembered
def _own_order(process: Process) -> tuple[Ints, Ints]:
    """The order of the numbering, and each position. Terminals share the end's."""
    count = process.state_count
    position = np.arange(count + 1, dtype=np.int32)
    position[:-1][process.terminal] = count
    return np.arange(count, dtype=np.int32), position


@remembered
def is_neighbourly(process: Process) -> bool:
    """Whether most states, by a sample, first or last lead to another that is numbered nearby."""
    count = process.state_count
    sample = np.arange(0, count, 1 + count // 50)
    sample = sample[~process.terminal[sample]]
    first = process.first_outcome[process.first_pair[sample]]
    last = process.first_outcome[process.first_pair[sample] + 1] - 1
    distances = np.abs(process.successor[np.array([first, last])] - sample)
    near = (distances > 0) & (distances <= count / 16)
    return bool(3 * np.count_nonzero(near.any(axis=0)) >= len(sample))


def neighbourly_order(process: Process) -> Ints | None:
    """Breadth first from a far corner, or None if that would be no better than the numbering."""
    count = process.state_count
    if is_neighbourly(process):
        return None
    first_target, order = process.first_outcome[process.first_pair], np.empty(count, np.int32)

    def search(start: int, most: int) -> int:
        seen = np.zeros(count + 1, dtype=bool)
        seen[count] = True
        search_forward = compiled(searches.search_forward)
        return search_forward(first_target, process.successor, start, most, seen, order)

    sampled = min(SAMPLED_STATES, count // 2)
    if not search(0, sampled) >= FEWEST_LAYERS:
        return None
    search(0, count)
    search(int(order[-1]), count)
    return order
