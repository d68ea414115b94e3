"""Modified policy iteration (Puterman, section 6.5): improve, evaluate roughly, and repeat."""

from collections.abc import Iterator

import numpy as np

from mdpsolve import progress
from mdpsolve.arrays import EPSILON, Ints, Numbers, scattered
from mdpsolve.model.process import Process
from mdpsolve.solvers import compiled
from mdpsolve.solvers.bellman import UTILITY_SLACK
from mdpsolve.solvers.engine.choice import uses_numba
from mdpsolve.solvers.estimates import wavefront
from mdpsolve.solvers.estimates.estimate import NARROW, ROUNDING, TINY, UNSETTLED, Estimate, Goal
from mdpsolve.solvers.estimates.in_order import renumbered
from mdpsolve.solvers.estimates.rough_evaluation import RoughEvaluation
from mdpsolve.solvers.estimates.rough_improvement import WORTH_CLIMBING, RoughImprovement
from mdpsolve.solvers.graphs.links import glance
from mdpsolve.solvers.kernels.structures import Summary, Sweep

# About how many passes over all the pairs the rounds make: without climbing, and with it.
FULL_PASSES = (6, 3)
MOST_ROUNDS = 300
# Undiscounted, rough solves can chase each other for ever among policies that take long to end.
STALLED_AFTER = 12
# After so many rounds at rounding that each gain no more than this share, what moves is noise.
MOST_POLISHING_ROUNDS = 3
MERE_NOISE = 1e-10
# A run is taken to last no longer than this many steps for each largest reward in its value.
STEPS_FOR_A_REWARD = 100
# An action gap of this many times the residual is seldom a tie that the error has split.
REAL_GAP = 30
# An error of this share of the values is well within the width of a tie.
HARMLESS = UTILITY_SLACK / 4


def modified_policy_iteration(
    process: Process,
    start: Numbers | None,
    tolerance: float,
    most_rounds: int = MOST_ROUNDS,
    average: bool = False,
) -> Iterator[Estimate]:
    """Values whose backup changes them by no more than `tolerance`, then values at rounding.

    With `average`, they are relative values, and the change is from the gain.
    """
    order, warm = None, start is not None
    if uses_numba(process):
        climbing = process.pair_count >= WORTH_CLIMBING * process.state_count
        process = compiled.with_shared_rows(process, FULL_PASSES[climbing])
    if _needs_ordering(process):
        order = wavefront.layers(process).order
        start = wavefront.from_below(process) if start is None else start
        copy = renumbered(process, order)
        if copy is not None:
            rounds = Rounds(copy, tolerance, start.take(order), None, average, warm)
            for estimate in rounds.estimates(most_rounds):
                yield estimate._replace(values=scattered(estimate.values, order), ranking=None)
            return
    yield from Rounds(process, tolerance, start, order, average, warm).estimates(most_rounds)


def _needs_ordering(process: Process) -> bool:
    """Whether a sweep in the order of the numbering would carry a gain only a step or two."""
    narrow = process.size < NARROW * process.state_count
    return (
        narrow
        and uses_numba(process)
        and wavefront.may_be_deep(process)
        and glance(process).shuffled
    )


class Rounds:
    def __init__(
        self,
        process: Process,
        tolerance: float,
        start: Numbers | None,
        order: Ints | None,
        average: bool,
        warm: bool,
    ) -> None:
        self._process, self._tolerance = process, tolerance
        self._improvement = RoughImprovement(process, start, order)
        self._evaluation = RoughEvaluation(process, average, warm)
        self._goal = Goal.of(tolerance, process.largest_reward)
        self._residuals: list[float] = []
        self._totals: list[float] = []

    def estimates(self, most_rounds: int) -> Iterator[Estimate]:
        improvement, evaluation = self._improvement, self._evaluation
        evaluated, polished = False, 0
        for rounds in range(1, most_rounds + 1):
            progress.report("modified policy iteration", rounds)
            sweep = Sweep(evaluation.gain, max(self._tolerance / 2, 4 * self._goal.floor))
            if improvement.climbing:
                moved = improvement.by_climbing(sweep)
                evaluation.evaluate(improvement.choice, improvement.values, moved, None, self._goal)
                continue
            # At first, a change that all states share would mislead a sweep in place.
            first_of_continuing = rounds == 1 and evaluation.continuing
            nearly_done = evaluated and (polished or not improvement.creeping)
            if improvement.in_place_pays and not nearly_done and not first_of_continuing:
                summary = improvement.in_place(sweep)
            else:
                ranking = improvement.by_backup(sweep)
                summary, values = ranking.summary, improvement.values[:-1]
                if summary.residual <= self._tolerance and self._gaps_hold(summary):
                    yield Estimate(values, ranking, rounds, at_rounding=False)
                    self._tolerance = 0.0
                if evaluated and self._goal.is_rounding:
                    polished += not summary.moved or self._is_noise(values, ranking.best)
                    if not summary.moved or polished > MOST_POLISHING_ROUNDS:
                        yield self._sharpened(Estimate(values, ranking, rounds))
                        return
                improvement.advance()
            if not summary.residual < np.inf:
                return
            if evaluation.has_failed or self._has_stalled(summary):
                break
            self._aim(summary, sweep.gain)
            evaluated = evaluation.evaluate(
                improvement.choice, improvement.values, summary.moved, summary.residual, self._goal
            )
        if np.isfinite(improvement.values).all():
            yield Estimate(improvement.values[:-1], at_rounding=False, unfinished=True)

    def _is_noise(self, values: Numbers, backup: Numbers) -> bool:
        least = TINY * self._goal.rounding / ROUNDING
        sizes = np.abs(values)
        # However small beside its value, a change as wide as a tie may yet decide one.
        noise = np.minimum(MERE_NOISE * (sizes + least), HARMLESS * sizes.max())
        return bool((np.abs(backup - values) <= noise).all())

    def _sharpened(self, estimate: Estimate) -> Estimate:
        """The estimate, corrected if rounding, added up over a long run, may have split a tie."""
        process, improvement, evaluation = self._process, self._improvement, self._evaluation
        assert estimate.ranking
        (_, choice, gap), summary = estimate.ranking
        if not evaluation.slow or not summary.largest:
            return estimate
        steps = min(
            1 / max(process.one_minus_gamma, EPSILON),
            STEPS_FOR_A_REWARD * summary.largest / process.largest_reward,
        )
        error = steps * max(summary.residual, self._goal.rounding)
        if error < HARMLESS * summary.largest or summary.least_gap > error:
            return estimate
        sizes = np.abs(estimate.values)
        in_doubt = (gap > HARMLESS * sizes) & (gap < error / summary.largest * sizes)
        if not in_doubt.any():
            return estimate
        evaluation.correct(choice, improvement.values, 20 * self._goal.rounding / steps)
        evaluation.evaluate(choice, improvement.values, 0, None, self._goal)  # for the small values
        ranking = improvement.by_backup(Sweep(evaluation.gain))
        return estimate._replace(ranking=ranking)

    def _doubt(self, residual: float) -> float:
        """How far the error of values with this residual may change a gap, if that is known."""
        return 0.0 if self._process.undiscounted else 2 * residual / self._process.one_minus_gamma

    def _gaps_hold(self, summary: Summary) -> bool:
        if not self._tolerance:
            return False
        return self._process.undiscounted or summary.least_gap > 2 * self._doubt(summary.residual)

    def _aim(self, summary: Summary, gain: float) -> None:
        """Once the policy has settled, aim close enough to tell the least gap from a tie."""
        settled = summary.moved <= UNSETTLED * self._process.state_count
        if settled and summary.least_gap < 2 * self._doubt(self._tolerance):
            if summary.least_gap > REAL_GAP * summary.residual:
                self._tolerance = min(self._tolerance, summary.least_gap / self._doubt(4.0))
            elif summary.residual <= self._tolerance or not summary.least_gap:
                self._tolerance = 0.0
        self._goal = Goal.of(self._tolerance, summary.largest + abs(gain))

    def _has_stalled(self, summary: Summary) -> bool:
        """Whether the latest rounds have neither halved the residual nor raised the values."""
        self._residuals.append(summary.residual)
        if not self._process.undiscounted or len(self._residuals) <= STALLED_AFTER:
            return False
        self._totals.append(float(self._improvement.values.sum()))
        earlier, lately = self._residuals[:-STALLED_AFTER], self._residuals[-STALLED_AFTER:]
        highest = max(self._totals[:-STALLED_AFTER], default=-np.inf)
        rising = summary.moved and self._totals[-1] > highest + 1e-9 * summary.largest
        return not rising and min(lately) > min(earlier) / 2
