"""Sweeps under one policy, in the compiled engine."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mdpsolve.arrays import Ints, Numbers
from mdpsolve.model.process import Process
from mdpsolve.solvers.engines.kernels import backups, sums
from mdpsolve.solvers.engines.numba_loader import compiled
from mdpsolve.solvers.engines.rows import NONE_SHARED, Change, Rows
from mdpsolve.solvers.engines.threads import in_parts

# Among this many transitions, a policy's rows lie so far apart that reading them is slow.
WORTH_PACKING = 500_000
# They are copied side by side once a policy has had this many sweeps.
PACKED_AFTER = 3


def work_of_rows(count: int, transitions: int) -> int:
    """In transitions of short rows, which take about three times as long as those of long ones."""
    return transitions // 3 if transitions >= sums.LONG_ROW * count else transitions


class CompiledSweeps:
    """`PolicySweeps`. `by_row` gives each row's expected value, if the rows are shared."""

    def __init__(
        self, process: Process, rows: Rows, longest_row: int, by_row: Callable[[Numbers], Numbers]
    ) -> None:
        count, row_length = process.state_count, process.transition_count // process.pair_count
        self._process, self._by_row, self._longest = process, by_row, longest_row
        self._arrays: tuple[Any, ...] = (*rows, process.reward, process.discount)
        self._shares = (
            count,
            None,
            count * (2 + (1 if rows.shared else work_of_rows(1, row_length))),
        )
        wide = process.pair_count >= 3 * count and process.transition_count >= WORTH_PACKING
        self._packable = (
            wide and not rows.shared and longest_row <= min(1.5 * row_length, sums.LONG_ROW)
        )
        self._slots: tuple[Any, ...] = ()
        self.changes = np.empty(count)

    def adopt(self, choice: Ints) -> None:
        self._choice, self._sweeps = choice, 0
        if self._slots:
            self._pack()

    def _pack(self) -> None:
        """Each state has a slot for its row, so only the rows that change are copied."""
        process, count = self._process, self._process.state_count
        if not self._slots:
            first_entry = np.arange(count + 1, dtype=np.int32) * self._longest
            entries = np.zeros(first_entry[-1], np.int32), np.zeros(first_entry[-1])
            self._slots = (np.full(count, -1), first_entry, *entries, np.zeros(count))
            self._arrays = (NONE_SHARED, *self._slots[1:], process.discount)
            self._own_slot = np.where(process.terminal, -1, np.arange(count))
        rows = (process.first_outcome, process.successor, process.probability, process.reward)
        in_parts(compiled(backups.pack_policy), *self._shares, *rows, self._choice, *self._slots)
        self._choice = self._own_slot

    def change(
        self, values: Numbers, gain: float, floor: float | None, ignored: float = 0.0
    ) -> Change:
        self._sweeps += 1
        if self._sweeps == PACKED_AFTER and self._packable and not self._slots:
            self._pack()
        rest = (values, self._by_row(values), self._choice, gain, floor or 0.0, ignored)
        parts = in_parts(
            compiled(backups.follow), *self._shares, *self._arrays, *rest, self.changes
        )
        if len(parts) == 1:
            return Change(*parts[0])
        least, greatest, unrest = zip(*parts, strict=True)
        return Change(min(least), max(greatest), max(unrest))
