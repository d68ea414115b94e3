"""An approximate inverse of I - gamma P for one choice, which keeps shared rows shared."""

from fractions import Fraction

import numpy as np

from mdpsolve.arrays import Ints, Numbers, offsets_of, pick
from mdpsolve.model.names import Names
from mdpsolve.model.process import Process
from mdpsolve.solvers.bellman import longest_row
from mdpsolve.solvers.engines import factoring
from mdpsolve.solvers.engines.factoring import Inverse
from mdpsolve.solvers.engines.rows import Rows
from mdpsolve.solvers.engines.selection import LOADING_NUMBA, engine_for


def approximate_inverse(process: Process, choice: Ints) -> Inverse:
    """The choice must be sure to end, or discounted. It may raise IllConditioned."""
    return ChainInverter(process).invert(choice)


class ChainInverter:
    """An `Inverter`, for one policy after another."""

    def __init__(self, process: Process) -> None:
        count = process.state_count
        # Beyond the dense sizes numpy would import scipy, which costs about what numba does.
        self._work = count**3 / 50 if count <= factoring.DENSE_STATES else LOADING_NUMBA
        self._process = process
        self._engine = engine_for(process, passes=0, also=self._work)
        self._inverter = self._engine.inverter(process)

    def invert(self, choice: Ints, damping: float = 0.0, values: Numbers | None = None) -> Inverse:
        process, count = self._process, self._process.state_count
        engine = engine_for(process, passes=0, also=self._work)
        if engine is not self._engine:
            self._engine, self._inverter = engine, engine.inverter(process)
        rows = engine.rows(process)
        # Written out for each state, shared rows may take many times their room.
        room = 8 * (len(rows.successor) + count)
        if not rows.shared or longest_row(process) * count <= room:
            return self._inverter.invert(choice, damping, values)
        row_chosen = pick(rows.row_of_pair, choice, -1)
        if pick(np.diff(rows.first_outcome), row_chosen).sum() <= room:
            return self._inverter.invert(choice, damping, values)
        halves = _in_two_halves(process, rows, row_chosen, damping)
        inverse = engine.inverter(halves).invert(halves.first_choice())

        def for_the_states(right_side: Numbers, reduction: float) -> Numbers:
            longer = np.append(right_side / (1 + damping), np.zeros(halves.state_count - count))
            return inverse(longer, reduction)[:count]

        return for_the_states


def _in_two_halves(process: Process, rows: Rows, row_chosen: Ints, damping: float) -> Process:
    """A chain with one more state for each row. Each step goes to the row, and then on from it."""
    count, row_count = process.state_count, len(rows.first_outcome) - 1
    to_rows = count + row_chosen[row_chosen >= 0]
    from_rows = np.where(rows.successor == count, count + row_count, rows.successor)
    kept = process.discount / (1 + damping)
    lost = (process.one_minus_gamma + damping) / (1 + damping)
    unpaid = np.zeros(len(to_rows) + row_count)
    return Process(
        states=Names.numbered(count + row_count),
        gamma=1 - Fraction(lost / (1 + np.sqrt(kept))),
        first_pair=offsets_of(np.append(row_chosen >= 0, np.ones(row_count, dtype=bool))),
        first_outcome=np.append(np.arange(len(to_rows)), len(to_rows) + rows.first_outcome).astype(
            np.int32
        ),
        successor=np.append(to_rows, from_rows).astype(np.int32),
        probability=np.append(np.ones(len(to_rows)), rows.probability),
        reward=unpaid,
        reward_magnitude=unpaid,
    )
