"""Search for the changes of policy from samples, however the parameter enters.

Compiling a sample is the costly part, so the samples share their work. Where a smooth curve fits
them to rounding, the walk follows that curve, and finds any number of changes with no more samples.
Nothing proves that the model keeps to the curve between the samples, so this is still sampling.

Where no curve fits, as across a jump, each sample is solved. The search goes on, first by closer
samples and then by bisection, only between neighbours whose policies differ.
"""

from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction

import numpy as np

from mdpsolve.analysis.sensitivity.parameter import Parameter
from mdpsolve.analysis.sensitivity.results import Interval
from mdpsolve.analysis.sensitivity.thresholds.advantages import Unsuited
from mdpsolve.analysis.sensitivity.thresholds.fits import HELD_TRANSITIONS, fitted
from mdpsolve.analysis.sensitivity.thresholds.intervals import Best, Loops, loses_over_long_runs
from mdpsolve.analysis.sensitivity.thresholds.series import follow
from mdpsolve.analysis.sensitivity.thresholds.walk import Walk
from mdpsolve.errors import InputError
from mdpsolve.model.model import Model
from mdpsolve.results import BestActions
from mdpsolve.solvers import graph
from mdpsolve.solvers.solve import solve

# The counts of samples with which a curve is tried.
COUNTS = (5, 9, 17)
# With 17 samples in each of this many stretches, no gap is wider than between 200 even samples.
STRETCHES = 20
SAMPLES = 200
# A large model gets fewer first samples, so that they have about this many transitions in all.
SAMPLED_TRANSITIONS = 50_000_000
# A curve that misses by less than this will fit each half of its stretch, or soon will.
NEARLY_FAITHFUL = 1e-5
# In a smaller share of the range than this, no more curves are tried.
NARROWEST_FIT = Fraction(1, 1000)
RESOLUTION = Fraction(1, 10**10)


class Search:
    def __init__(self, parameter: Parameter, low: Fraction, high: Fraction) -> None:
        self.parameter, self.walk = parameter, Walk(parameter, low, high)
        # The very ends of the range, such as gamma = 1 or a chance of 0, are often special.
        self._inset = min(10 * RESOLUTION, (high - low) / 1000)
        self._first, self._last, self._width = low + self._inset, high - self._inset, high - low
        size = parameter.model.size
        self._counts = [count for count in COUNTS if count * size <= HELD_TRANSITIONS] or [3]
        affordable = SAMPLED_TRANSITIONS // (COUNTS[-1] * size)
        self._stretches = min(max(affordable, 1), STRETCHES)
        self._first_counts = self._counts[-1 if affordable else -2 :]
        self.samples = min(self._stretches * (self._first_counts[0] - 1) + 1, SAMPLES)

    def intervals(self) -> list[Interval]:
        self.walk.done = self._first
        for index in range(1, self._stretches + 1):
            stop = self._first + (self._last - self._first) * index / self._stretches
            self._sample_to(stop, self._first_counts)
        return self.walk.intervals

    def _sample_to(self, stop: Fraction, counts: Sequence[int]) -> None:
        walk = self.walk
        fit = fitted(self._model_at, walk.done, stop, counts)
        if fit.is_faithful:
            with suppress(Unsuited):
                follow(walk, fit, stop)
                return
        elif fit.error < NEARLY_FAITHFUL and stop - walk.done > NARROWEST_FIT * self._width:
            del fit
            for place in ((walk.done + stop) / 2, stop):
                self._sample_to(place, self._counts)
            return
        places = [*fit.places[:-1], stop]
        samples = [(at, self._best_in(model)) for at, model in zip(places, fit.models, strict=True)]
        del fit  # to make room for closer samples
        if walk.done == self._first:
            walk.joiner.add(float(walk.low), samples[0][1])
        for at, best in samples[1:]:
            self._go_to(at, best)

    def _go_to(self, at: Fraction, best: Best | None) -> None:
        """Find the changes between where the search has got to and a sample."""
        walk = self.walk
        while walk.done < at:
            best, gap = self._without_false_ties(best), at - walk.done
            middle = at - gap / 2
            if walk.joiner.continues_with(best):
                walk.joiner.add(float(middle), best)
                walk.advance_to(at)
            elif gap > NARROWEST_FIT * self._width and len(self._counts) > 1:
                self._sample_to(at, self._counts)
            elif gap > RESOLUTION * min(Fraction(1), self._width):
                self._go_to(middle, self._best_in(self._model_at(middle)))
            else:
                # Changes that are closer together than the inset count as one.
                past = min(at + self._inset, self._last)
                best = self._without_false_ties(self._best_in(self._model_at(past)))
                walk.joiner.add(float(middle), best)
                walk.advance_to(past)

    def _model_at(self, value: Fraction) -> Model:
        try:
            return self.parameter.comparable_at(value)
        except InputError:  # perhaps at this very value alone, by a division by 0
            return self.parameter.comparable_at(value + self._inset / 7)

    def _best_in(self, model: Model) -> Best | None:
        """None where some value is unbounded."""
        result = solve(model, average=self.parameter.average)
        values = result.values * model.sign
        if (values == np.inf).any():
            return None
        actions = [stage.actions for stage in result.stages] or [result.actions]
        best = [each for each in actions if isinstance(each, BestActions)]
        stages = np.array([each.choice for each in best])
        doomed, loops = values == -np.inf, None
        if model.undiscounted and not model.horizon and not self.parameter.average:
            loops = Loops(model, doomed | graph.trapped(model.following(stages[0])))
        return Best(stages, np.array([each.ties() for each in best]), doomed, loops)

    def _without_false_ties(self, best: Best | None) -> Best | None:
        """The policy so far may tie here in every step, and yet lose over a very long run."""
        if best is None or best.loops is None:
            return best
        policy = self.walk.joiner.policy_with(best)
        if policy is None or (policy == best.stages).all():
            return best
        if loses_over_long_runs(best.loops.process, policy[0]):
            return best._replace(tied=np.zeros_like(best.tied))
        return best
