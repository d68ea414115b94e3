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
from mdpsolve.solvers.engines.rows import IllConditioned, padded
from mdpsolve.solvers.engines.selection import engine_for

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
# With fewer transitions than this for each state, sweeps between rounds cost less than a round.
NARROW = 50


class RoughEvaluation:
    def __init__(self, process: Process) -> None:
        self._process, engine = process, engine_for(process, passes=0)
        self._sweeps, self._by_solver = engine.policy_sweeps(process), False
        self._slow = False
        self._choice: Ints | None = None
        # Where nothing ends, a change that all states share just repeats, and can be summed.
        self._continuing = process.gamma < 1 and not graph.may_end(process)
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
        if self._choice is None:
            moved, self._first_residual = 1.0, residual
        else:
            moved = np.count_nonzero(choice != self._choice) / len(choice)
        self._choice = choice
        reduction = min(ROUGH_REDUCTION, max(CLOSE_REDUCTION, 10 * moved))
        if self._work_of_a_pass > COSTLY_PASS * self._work:
            reduction = CLOSE_REDUCTION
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
            if moved and self._process.transition_count < NARROW * self._process.state_count:
                values = engine_for(self._process).relax(self._process, values)
            return values
        swept = self._by_sweeps(choice, values + change, residual * ROUGH_REDUCTION, None)
        assert swept is not None
        return swept

    def _residual(self, least_change: float, greatest_change: float) -> float:
        if self._continuing:
            return (greatest_change - least_change) / 2
        return max(greatest_change, -least_change)

    def _by_sweeps(
        self, choice: Ints, values: Numbers, enough: float, goal: float | None
    ) -> Numbers | None:
        """None if they are so slow that a solver would reach the `goal` sooner."""
        process, values = self._process, padded(values)
        self._sweeps.adopt(choice)
        residuals: list[float] = []
        while len(residuals) < MOST_SWEEPS:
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
        sweeps = math.log(to_go) / -math.log(min(rate, 1 - 1 / MOST_SWEEPS))
        work = sweeps * (self._work + 3_000)
        engine = engine_for(self._process, passes=0, also=JUDGED_OVER * work / sweeps)
        if rate > 1 - 10 / MOST_SWEEPS:
            engine = engine_for(self._process, passes=0, also=work)
        return work > engine.work_of_an_inverse(self._process)
