"""Evaluate a policy only as closely as the next improvement needs.

Sweeps serve while they converge quickly. Once they are slow, a linear solver takes over.
"""

import math
from contextlib import suppress

import numpy as np

from mdpsolve.arrays import Ints, Numbers
from mdpsolve.model.process import Process
from mdpsolve.solvers import graph
from mdpsolve.solvers.chains.inverse import approximate_inverse
from mdpsolve.solvers.engines.numpy_engine import OVERHEAD
from mdpsolve.solvers.engines.rows import IllConditioned, padded
from mdpsolve.solvers.engines.selection import LOADING_NUMBA, engine_for

# Sweeps that keep more than this share of the error each are slower than a linear solver.
SLOW_RATE = 0.75
# The rate is judged over this many sweeps.
JUDGED_OVER = 4
MOST_SWEEPS = 1_000
# A residual within this factor of the goal is nearly there.
NEARLY = 32
# While the policy still changes much, a closer evaluation than this would be wasted.
ROUGH_REDUCTION = 0.03
CLOSE_REDUCTION = 1e-6
# Where an improvement costs more than this many sweeps, every evaluation is a close one.
COSTLY_PASS = 30
# The first evaluation of a wide process stops at this many sweeps. A poor policy often has
# several closed classes, whose exact values would lead from one to the next, a round for each.
WARM_UP_SWEEPS = 16
# With fewer transitions than this for each state, sweeps between rounds cost less than a round.
NARROW = 50
# They carry a change of policy far, but their mix of old and new values can hide a gain. So one
# round in this many goes without.
PLAIN_ROUND = 3


class RoughEvaluation:
    def __init__(self, process: Process) -> None:
        self._process, engine = process, engine_for(process, passes=0)
        self._sweeps, self._by_solver = engine.policy_sweeps(process), False
        self._slow, self._rounds = False, 0
        self.failures = 0  # of the linear solver
        self._choice: Ints | None = None
        # Where nothing ends, a change that all states share just repeats, and can be summed.
        self._continuing = process.gamma < 1 and not graph.may_end(process)
        self._narrow = process.transition_count < NARROW * process.state_count
        rows = engine.rows(process)
        if rows.shared:
            self._work_of_a_pass, self._work = process.pair_count, len(rows.successor)
        else:
            self._work_of_a_pass = process.transition_count
            self._work = process.transition_count * process.state_count // process.pair_count

    def improved(self, choice: Ints, values: Numbers, change: Numbers, goal: float) -> Numbers:
        """Values nearer to the choice's own. Its backup would change the present ones by `change`.

        There is no need to bring that below the `goal`.
        """
        residual = self._residual(change.min(), change.max())
        self._rounds += 1
        first_round = self._rounds == 1
        moved = 1.0 if first_round else np.count_nonzero(choice != self._choice) / len(choice)
        self._choice = choice
        reduction = min(ROUGH_REDUCTION, max(CLOSE_REDUCTION, 10 * moved))
        if self._work_of_a_pass > COSTLY_PASS * self._work:
            reduction = CLOSE_REDUCTION
        if first_round and self._continuing and not self._narrow:
            return self._by_a_few_sweeps(
                choice, values + change, reduction * residual, WARM_UP_SWEEPS
            )
        if not self._by_solver:
            enough = reduction * residual
            if not moved or enough < NEARLY * goal:
                enough = goal / 2
            swept = self._by_sweeps(choice, values + change, enough, goal / 2)
            if swept is not None:
                return swept
            self._by_solver = True
        with suppress(IllConditioned):
            reduction = max(reduction, 0.2 * goal / max(np.abs(change).max(), goal))
            values = values + approximate_inverse(self._process, choice)(change, reduction)
            if moved and self._narrow and self._rounds % PLAIN_ROUND:
                values = engine_for(self._process).relax(self._process, values)
            return values
        self.failures += 1
        enough = residual * ROUGH_REDUCTION
        return self._by_a_few_sweeps(choice, values + change, enough, MOST_SWEEPS)

    def _by_a_few_sweeps(self, choice: Ints, values: Numbers, enough: float, most: int) -> Numbers:
        swept = self._by_sweeps(choice, values, enough, None, most)
        assert swept is not None
        return swept

    def _residual(self, least_change: float, greatest_change: float) -> float:
        if self._continuing:
            return (greatest_change - least_change) / 2
        return max(greatest_change, -least_change)

    def _by_sweeps(
        self,
        choice: Ints,
        values: Numbers,
        enough: float,
        goal: float | None,
        most: int = MOST_SWEEPS,
    ) -> Numbers | None:
        """None if they are so slow that a solver would reach the `goal` sooner."""
        process, values = self._process, padded(values)
        self._sweeps.adopt(choice)
        residuals: list[float] = []
        while len(residuals) < most:
            values, least, greatest = self._sweeps.sweep(values)
            residuals.append(self._residual(least, greatest))
            if residuals[-1] <= enough:
                break
            if goal is not None and len(residuals) % JUDGED_OVER == 1 and len(residuals) > 1:
                rate = (residuals[-1] / residuals[-1 - JUDGED_OVER]) ** (1 / JUDGED_OVER)
                if rate <= SLOW_RATE:
                    continue
                if residuals[-1] < NEARLY * goal and not self._slow:
                    break  # that is rounding, and no slowness
                self._slow = True
                if self._solver_pays(rate, residuals[-1] / goal):
                    return None
        if self._continuing:
            values += (least + greatest) / 2 * process.discount / process.one_minus_gamma
        return values[:-1]

    def _solver_pays(self, rate: float, to_go: float) -> bool:
        """Whether the sweeps still to go would cost more than the engine's linear solver."""
        process, work_of_a_sweep = self._process, self._work + OVERHEAD
        rate = min(rate, max(process.discount, SLOW_RATE), 1 - 1 / MOST_SWEEPS)
        work = work_of_a_sweep * math.log(to_go) / -math.log(rate)
        engine = engine_for(process, passes=0, also=JUDGED_OVER * work_of_a_sweep)
        if work > engine.work_of_an_inverse(process):
            return True
        # So much work may be worth a faster engine, whose solver is cheap.
        return work > LOADING_NUMBA and work > engine_for(process, 0, work).work_of_an_inverse(
            process
        )
