"""Synchronous sweeps under one policy."""

import numpy as np

from mdpsolve.arrays import Ints, Numbers
from mdpsolve.model.process import Process
from mdpsolve.solvers import bellman, compiled
from mdpsolve.solvers.chains.solvers import with_cheapest_sweeps, with_rows_in_place
from mdpsolve.solvers.engine import loading
from mdpsolve.solvers.engine.choice import OVERHEAD, uses_numba
from mdpsolve.solvers.engine.threads import in_parts
from mdpsolve.solvers.kernels import backups
from mdpsolve.solvers.kernels.structures import Change, Table


class PolicySweeps:
    def __init__(self, process: Process, choice: Ints) -> None:
        self._compiled = uses_numba(process)
        if self._compiled and (whole := with_rows_in_place(process, choice, leeway=1)):
            process = whole
        else:
            process = with_cheapest_sweeps(process.following(choice))
            choice = process.first_choice()
        self._process, self._choice = process, choice
        self.changes = np.zeros(process.state_count)  # those of the latest `change`
        # What a sweep costs, in transitions.
        self.work = OVERHEAD + process.transitions.work * min(
            process.state_count / process.pair_count, 1
        )

    def change(
        self, values: Numbers, gain: float, floor: float | None, ignored: float = 0.0
    ) -> Change:
        """What one sweep would do to the values, which have a last 0 for the end.

        With a `floor`, the least rounding that any value has, it also measures the unrest, and a
        change within the share `ignored` of its own rounding counts as 0.
        """
        process = self._process
        if self._compiled:
            sweep = backups.Following(self._choice, self.changes, gain, floor or 0.0, ignored)
            arguments = (Table.of(process), compiled.ahead_of(process, values), values, sweep)
            work = process.state_count * (
                2 + compiled.work_of_a_backup(process) // process.pair_count
            )
            parts = in_parts(
                loading.compiled(backups.follow), process.state_count, work, *arguments
            )
            leasts, greatests, unrests = zip(*parts, strict=True)
            return Change(min(leasts), max(greatests), max(unrests))
        acting = (
            slice(process.state_count)
            if process.pair_count == process.state_count
            else process.pair_state
        )
        changes, here = bellman.look_ahead(process, values[:-1], repeated=True), values[acting]
        changes -= gain
        changes -= here
        unrest = np.inf
        if floor is not None:
            ratios = np.abs(changes) / (
                floor + backups.NOISE / 2 * (np.abs(here) + np.abs(process.reward))
            )
            changes[ratios <= ignored], unrest = 0, ratios.max()
        self.changes[acting] = changes
        return Change(changes.min(), changes.max(), unrest)
