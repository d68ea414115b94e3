"""Modified policy iteration (Puterman, section 6.5): improve, evaluate roughly, and repeat."""

from collections.abc import Iterator

import numpy as np

from mdpsolve import progress
from mdpsolve.arrays import EPSILON, Ints, Numbers, scattered
from mdpsolve.model.process import Process
from mdpsolve.solvers.bellman import UTILITY_SLACK, Summary
from mdpsolve.solvers.engines.selection import engine_for
from mdpsolve.solvers.fast import wavefront
from mdpsolve.solvers.fast.estimate import ROUNDING, TINY, UNSETTLED, Estimate, Goal
from mdpsolve.solvers.fast.rough_evaluation import RoughEvaluation
from mdpsolve.solvers.fast.rough_improvement import RoughImprovement

MOST_ROUNDS = 300
# Undiscounted, rough solves can chase each other for ever among policies that take long to end.
STALLED_AFTER = 12
# After so many rounds at rounding that each gain no more than this share, what moves is noise.
MOST_POLISHING_ROUNDS = 3
MERE_NOISE = 1e-10
# A run is taken to last no longer than this many steps for each largest reward in its value.
STEPS_FOR_A_REWARD = 100
# A lead of this many times the residual is seldom a tie that the error has split.
REAL_LEAD = 30


def modified_policy_iteration(
    process: Process,
    tolerance: float,
    start: Numbers | None,
    most_rounds: int = MOST_ROUNDS,
    average: bool = False,
) -> Iterator[Estimate]:
    """Values whose backup changes them by no more than `tolerance`, then values at rounding.

    With `average`, they are relative values, and the change is from the gain.
    """
    order, warm = None, start is not None
    if wavefront.needs_ordering(process):
        layers = wavefront.layers(process)
        order = layers.order
        if start is None:
            start = wavefront.from_below(process, layers)
        copy = engine_for(process, passes=0).renumbered(process, order)
        if copy is not None:
            rounds = Rounds(copy, tolerance, start.take(order), None, average, warm)
            for estimate in rounds.estimates(most_rounds):
                yield estimate._replace(values=scattered(estimate.values, order), ranking=None)
            return
    yield from Rounds(process, tolerance, start, order, average, warm).estimates(most_rounds)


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
            gain, negligible = evaluation.gain, max(self._tolerance / 2, 4 * self._goal.floor)
            improvement.doubt = 2 * self._doubt(self._tolerance)
            if improvement.climbing:
                moved = improvement.by_climbing(gain, negligible)
                evaluation.evaluate(improvement.choice, improvement.values, moved, None, self._goal)
                continue
            # At first, a change that all states share would mislead a sweep in place.
            first_of_continuing = rounds == 1 and evaluation.continuing
            nearly_done = evaluated and (polished or not improvement.creeping)
            if improvement.in_place_pays and not nearly_done and not first_of_continuing:
                summary = improvement.in_place(gain, negligible)
            else:
                ranking = improvement.by_backup(gain, negligible)
                summary, values = ranking.summary, improvement.values[:-1]
                if summary.residual <= self._tolerance and self._leads_hold(summary):
                    yield Estimate(values, ranking, rounds, False, gain)
                    self._tolerance = 0.0
                if evaluated and self._goal.is_rounding:
                    polished += not summary.moved or self._is_noise(values, ranking.best)
                    if not summary.moved or polished > MOST_POLISHING_ROUNDS:
                        yield self._sharpened(Estimate(values, ranking, rounds, True, gain))
                        return
                improvement.advance()
            if not summary.residual < np.inf or evaluation.has_failed or self._has_stalled(summary):
                return
            self._aim(summary, gain)
            evaluated = evaluation.evaluate(
                improvement.choice, improvement.values, summary.moved, summary.residual, self._goal
            )

    def _is_noise(self, values: Numbers, backup: Numbers) -> bool:
        least = TINY * self._goal.rounding / ROUNDING
        return bool((np.abs(backup - values) <= MERE_NOISE * (np.abs(values) + least)).all())

    def _sharpened(self, estimate: Estimate) -> Estimate:
        """The estimate, corrected if rounding, added up over a long run, may have split a tie."""
        process, improvement, evaluation = self._process, self._improvement, self._evaluation
        assert estimate.ranking
        _, choice, lead, summary = estimate.ranking
        if not evaluation.slow or not summary.largest:
            return estimate
        steps = min(
            1 / max(process.one_minus_gamma, EPSILON),
            STEPS_FOR_A_REWARD * summary.largest / process.largest_reward,
        )
        error = steps * max(summary.residual, self._goal.rounding)
        if error < UTILITY_SLACK * summary.largest or summary.least_lead > error:
            return estimate
        sizes = np.abs(estimate.values)
        in_doubt = (lead > UTILITY_SLACK * sizes) & (lead < error / summary.largest * sizes)
        if not in_doubt.any():
            return estimate
        evaluation.correct(choice, improvement.values, 20 * self._goal.rounding / steps)
        evaluation.evaluate(choice, improvement.values, 0, None, self._goal)  # for the small values
        ranking = improvement.by_backup(evaluation.gain, 0.0)
        return estimate._replace(ranking=ranking, gain=evaluation.gain)

    def _doubt(self, residual: float) -> float:
        """How far the error of values with this residual may change a lead, if that is known."""
        return 0.0 if self._process.undiscounted else 2 * residual / self._process.one_minus_gamma

    def _leads_hold(self, summary: Summary) -> bool:
        if not self._tolerance:
            return False
        return self._process.undiscounted or summary.least_lead > 2 * self._doubt(summary.residual)

    def _aim(self, summary: Summary, gain: float) -> None:
        """Once the policy has settled, aim close enough to tell the least lead from a tie."""
        settled = summary.moved <= UNSETTLED * self._process.state_count
        if settled and summary.least_lead < 2 * self._doubt(self._tolerance):
            if summary.least_lead > REAL_LEAD * summary.residual:
                self._tolerance = min(self._tolerance, summary.least_lead / self._doubt(4.0))
            elif summary.residual <= self._tolerance or not summary.least_lead:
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
