"""Evaluate a policy only as closely as the next improvement needs.

Sweeps serve while they converge quickly. Once they are slow, a linear solver takes over.
"""

import math

import numpy as np

from mdpsolve.arrays import Ints, Numbers
from mdpsolve.model.process import Process
from mdpsolve.solvers import bellman, graph
from mdpsolve.solvers.chains.library import DENSE_STATES, IllConditioned, Solver
from mdpsolve.solvers.chains.solvers import PolicySolver
from mdpsolve.solvers.engine.choice import LOADING_NUMBA, uses_numba
from mdpsolve.solvers.estimates.damping import Damping
from mdpsolve.solvers.estimates.estimate import Goal
from mdpsolve.solvers.estimates.policy_sweeps import PolicySweeps
from mdpsolve.solvers.kernels.structures import Change

# While the policy still changes much, a closer evaluation than this would be wasted.
ROUGH_REDUCTION = 0.05
# After a setback, it is made so much closer from then on, up to a limit.
MORE_CARE = 0.2
MOST_CARE = 1e-4
# Sweeps that keep no more than this share of the residual each beat any linear solver.
QUICK_RATE = 0.55
# The rate is judged over this many sweeps.
JUDGED_OVER = 2
MOST_SWEEPS = 1_000
# A residual within this factor of the goal is nearly there.
NEARLY = 100
# One linear solve in floats can be relied on for no more than this.
FINEST_REDUCTION = 1e-10
MOST_SOLVES = 8
# After this many failures of the rough linear solver, an exact one is the better hope.
MOST_FAILURES = 4


class RoughEvaluation:
    """It changes the values that it is given. Those have a last 0, for the end."""

    def __init__(self, process: Process, average: bool, from_a_start: bool) -> None:
        self._process, self._average = process, average
        self._sweeps: PolicySweeps
        self._solvers: PolicySolver | None = None  # until the sweeps have proved slow
        self._damping = Damping(process, average, from_a_start)
        self._choice: Ints
        self._solver: Solver | None = None  # for that choice,
        self._solver_damping = 0.0  # and this damping
        self._residual: float | None = None  # of the improvement before
        self.slow = False  # whether the sweeps have been
        self._care = 1.0  # a factor on every reduction
        self._evaluations = self._failures = 0
        # Where nothing ends, a change that all states share just repeats, and can be summed.
        self.continuing = average or not (process.undiscounted or graph.may_end(process))
        self.gain = 0.0  # the reward per step, if the long-run average is sought

    @property
    def has_failed(self) -> bool:
        return self._failures >= MOST_FAILURES

    def evaluate(
        self, choice: Ints, values: Numbers, moved: int, residual: float | None, goal: Goal
    ) -> bool:
        """Returns whether it met the goal. The fewer states have `moved`, the closer it goes.

        `residual` is that of the improvement, if it read every pair.
        """
        share_moved, damping_before = moved / len(choice), self._damping.amount
        if self._evaluations:
            self._damping.after_improvement(share_moved, residual or 0.0)
        self._evaluations += 1
        self._choice, self._solver, self._sweeps = choice, None, PolicySweeps(self._process, choice)
        # If the last round hardly cut the residual, a close evaluation will not help the next one.
        kept = residual / self._residual if residual and self._residual else 0.0
        reduction = min(ROUGH_REDUCTION, max(10 * share_moved, min(kept, 1) ** 2))
        # If the residual grew although the damping did not shrink, the last evaluation may have
        # been too rough. So the later ones are made closer.
        if kept > 1 and self._damping.amount >= damping_before:
            self._care = max(self._care * MORE_CARE, MOST_CARE)
        reduction, self._residual = reduction * self._care, residual
        if moved:
            change = self._sweeps.change(values, self.gain, None)
            enough = reduction * self._uneven_part(change)
            if enough > NEARLY * goal.residual:
                if self._solvers or not self._by_sweeps(values, change, enough, goal):
                    self._by_solver(values, reduction)
                return False
        if not self._solvers:
            floor = goal.floor if goal.is_rounding else None
            if not moved or floor:
                change = self._sweeps.change(values, self.gain, floor)
            if self._by_sweeps(values, change, goal.residual, goal):
                return True
        return self._by_solver_to(goal, values, settled=not moved)

    def correct(self, choice: Ints, values: Numbers, enough: float) -> None:
        """Take out what a residual below the values' last digit adds up to over many steps.

        Sweeps of the values cannot see it. So it is summed over differences, and solved for apart.
        """
        process, correction = self._process, np.zeros(len(values))
        chain = process.following(choice)
        residual = chain.by_state(bellman.advantages(chain, values[:-1]).value - self.gain)
        apart = RoughEvaluation(process.paying(residual[process.pair_state]), self._average, True)
        apart._solvers, apart._damping = self._solvers, self._damping
        apart.evaluate(choice, correction, 0, None, Goal(enough, 0.0, 0.0))
        values += correction
        self.gain += apart.gain

    def _uneven_part(self, change: Change) -> float:
        return (change.greatest - change.least) / 2 if self.continuing else change.residual

    def _add(self, values: Numbers, changes: Numbers, shared: float) -> None:
        """`shared` is a change that all states would go on to make at every step."""
        values[:-1] += changes
        if self._average:
            self.gain += shared
        elif self.continuing:
            values[:-1] += shared / self._process.one_minus_gamma

    def _by_sweeps(self, values: Numbers, change: Change, enough: float, goal: Goal) -> bool:
        """Returns False if they are so slow that a solver would reach the goal sooner."""
        floor = goal.floor if enough <= goal.rounding else None
        residuals: list[float] = []
        while len(residuals) < MOST_SWEEPS:
            residual = self._uneven_part(change)
            residuals.append(residual)
            done = change.unrest <= 1 if floor else residual <= enough
            # Near rounding, noise would spoil the rate of a few sweeps.
            noisy = residual <= NEARLY * goal.rounding
            over = 4 * JUDGED_OVER if noisy else JUDGED_OVER
            if not done and len(residuals) > over:
                kept = residual / (residuals[-1 - over] or 1e-300)
                if noisy and kept >= 1:
                    return True
                if self._are_slow(kept ** (1 / over), residual, goal):
                    return False
            middle = (change.least + change.greatest) / 2
            self._add(values, self._sweeps.changes, self._process.discount * middle)
            if done:
                return True
            change = self._sweeps.change(values, self.gain, floor)
        return False

    def _are_slow(self, rate: float, residual: float, goal: Goal) -> bool:
        """`rate` is the share of the residual that a sweep keeps."""
        if rate <= QUICK_RATE:
            return False
        self.slow = True
        rate = min(rate, max(self._process.discount, QUICK_RATE), 1 - 1 / MOST_SWEEPS)
        to_go = math.log(max(residual / goal.residual, 2)) / -math.log(rate)
        return to_go * self._sweeps.work > self._work_of_a_solver()

    def _work_of_a_solver(self) -> float:
        """What it costs to begin with one, in transitions. A large chain needs scipy imported."""
        if uses_numba(self._process):
            return 0
        count = self._process.state_count
        return count**3 / 40 if count <= DENSE_STATES else LOADING_NUMBA / 2

    def _by_solver(self, values: Numbers, reduction: float) -> bool:
        """Add what the sweeps' latest changes would come to. Returns False if that fails."""
        self._solvers = self._solvers or PolicySolver(self._process)
        changes, damping = self._sweeps.changes, self._damping.amount
        try:
            if self._solver is None or damping != self._solver_damping:
                self._solver = self._solvers.of(self._choice, damping, values[:-1])
                self._solver_damping = damping
            total = self._solver(changes, max(reduction, FINEST_REDUCTION))
        except IllConditioned:
            self._failures += 1
            values[:-1] += changes
            return False
        if not damping:
            values[:-1] += total
            return True
        low, high = float(np.minimum.reduce(total)), float(np.maximum.reduce(total))
        # What the damping held back from all the states alike is known, and can be made up.
        level = float(np.add.reduce(total)) / len(total) if self.continuing else 0.0
        self._damping.held_back = damping * max(high - level, level - low)
        self._damping.rising = high > -10 * low
        self._add(values, total - level if self._average else total, damping * level)
        return True

    def _by_solver_to(self, goal: Goal, values: Numbers, settled: bool) -> bool:
        """Solve for the residual again and again, for as long as that helps."""
        floor, excess = goal.floor if goal.is_rounding else None, np.inf
        for solves in range(MOST_SOLVES):
            # The noise of the large values would drown what is left of the small ones.
            change = self._sweeps.change(values, self.gain, floor, ignored=0.5)
            before, excess = excess, change.unrest if floor else change.residual / goal.residual
            if excess <= 1:
                return True
            if excess > before / 2:
                return change.residual <= NEARLY * goal.rounding
            if solves and settled and self._damping.held_back > change.residual / 10:
                self._damping.scale(1e-3)
            if not self._by_solver(values, min(0.1, 0.1 / excess)):
                break
        return False
