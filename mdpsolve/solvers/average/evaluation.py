"""A policy's gain and bias with their errors, and how every other action compares with it."""

from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import EPSILON, Bools, Ints, Numbers, filled, padded, pick
from mdpsolve.errors import NoAnswer
from mdpsolve.model.process import Process
from mdpsolve.solvers.bellman import UTILITY_SLACK, advantages, expect, outcome_states
from mdpsolve.solvers.chains.elimination import Budget
from mdpsolve.solvers.chains.library import IllConditioned
from mdpsolve.solvers.chains.long_run import GainAndValues, LongRun

# The long-run mean of the relative values is found to this share of the reward scale.
MEAN_ACCURACY = 1e-9
# Where no error can be proved, numbers are taken to be this accurate beside the largest of them.
ASSUMED_ACCURACY = 1e-13
# Two actions tie if they differ by no more than this many times their errors.
TIE = 4
# Or by the rounding of the bias, as in a total, counting no more of it than this many rewards.
REWARDS_IN_A_TIE = 1_000
MOST_LEVELS = 50


class Evaluated(NamedTuple):
    """Each array has a number for each state. In fractions, the errors are 0."""

    values: GainAndValues  # the gain, and relative values h
    means: GainAndValues  # the same for the reward h: its gain is the long-run mean of h
    gain_error: Numbers
    relative_error: Numbers
    mean_error: Numbers
    has_one_gain: bool
    is_proved: bool

    @property
    def gain(self) -> Numbers:
        return self.values.gain

    @property
    def bias(self) -> Numbers:
        return (self.values.relative - self.means.gain) + self.values.correction

    @property
    def bias_error(self) -> Numbers:
        rounding = 2 * EPSILON * (np.abs(self.values.relative) + np.abs(self.means.gain))
        return (
            self.relative_error + self.mean_error + (0 if self.gain.dtype == object else rounding)
        )


@np.errstate(all="ignore")
def evaluated(
    chain: Process, budget: Budget | None = None, patient: bool = True, start: Numbers | None = None
) -> Evaluated:
    """`start` has relative values that are nearly right, if any are known."""
    long_run = LongRun(chain, budget, patient, start)
    values, one_gain = long_run.poisson(chain, start), long_run.has_one_gain
    relative = (values.relative + values.correction)[chain.pair_state]
    enough = MEAN_ACCURACY * chain.reward_scale if one_gain else 0.0
    means = long_run.poisson(chain.paying(relative), enough=enough)
    if not one_gain:
        # Policies are compared by these, so each class's must have a level that is its own.
        means = means._replace(
            correction=means.correction - long_run.gain(means.relative[chain.pair_state])
        )
    if chain.exact:
        return Evaluated(values, means, chain.zeros(), chain.zeros(), chain.zeros(), one_gain, True)
    if not all(np.isfinite(each).all() for each in (*values, means.gain)):
        raise NoAnswer("the bias is too large for the computer's numbers")
    try:
        gain_error, relative_error = long_run.errors(values)
        misfit = means.misfit + relative_error[chain.pair_state] + EPSILON * np.abs(relative)
        if one_gain and misfit.max() <= 100 * enough:  # a mean is no larger than the largest term
            mean_error = np.full(chain.state_count, misfit.max())
        else:
            mean_error, _ = long_run.errors(means._replace(misfit=misfit))
    except IllConditioned:
        gain_error, relative_error, mean_error = (
            np.full(chain.state_count, ASSUMED_ACCURACY * np.abs(each).max())
            for each in (values.gain, values.relative, means.gain)
        )
        return Evaluated(values, means, gain_error, relative_error, mean_error, False, False)
    return Evaluated(values, means, gain_error, relative_error, mean_error, one_gain, True)


class Comparison(NamedTuple):
    """What each pair gains on a policy, at the levels of the optimality equations that it meets.

    g(s)        = max over a of P g
    g(s) + h(s) = max, over the a that attain the first, of r + P h
    """

    drift: Numbers  # P g - g, or 0 where that is within its error
    advantage: Numbers  # r + P h - h - g
    rounding: Numbers  # of the advantage, for these very g and h
    width: Numbers  # the error in the advantage, that of h included

    @property
    def better(self) -> Bools:
        better: Bools = (self.drift == 0) & (self.advantage > self.width)
        return better

    @property
    def tied(self) -> Bools:
        tied: Bools = (self.drift == 0) & (np.abs(self.advantage) <= self.width)
        return tied


def compared(process: Process, choice: Ints | None, found: Evaluated) -> Comparison:
    """Errors are judged state by state, so that a huge bias in one place blurs no other tie."""
    unpaid, state = process.paying(filled(process.pair_count, 0, process.exact)), process.pair_state
    advantage, rounding = advantages(process, found.values.relative)
    parts = [found.values.correction] + ([] if found.has_one_gain else [-found.means.gain])
    for value, its_rounding in (advantages(unpaid, part) for part in parts if part.any()):
        advantage, rounding = advantage + value, rounding + its_rounding
    advantage = advantage - found.gain[state]
    if process.exact:
        return Comparison(advantages(unpaid, found.gain).value, advantage, rounding, rounding)
    rounding += 2 * EPSILON * np.abs(found.gain[state])
    # An error that all the successors share changes no comparison, so only its variation counts.
    width = rounding + _variation(process, found.relative_error)
    if not found.has_one_gain:
        shifting = (
            found.mean_error + found.gain_error + (0 if found.is_proved else found.relative_error)
        )
        width += expect(process, shifting) + shifting[state]
    if choice is not None:
        width += pick(width, choice)[state] + np.abs(pick(advantage, choice))[state]
    drift = np.zeros(process.pair_count) if found.has_one_gain else _drift(process, found)
    size = np.minimum(np.abs(found.bias), REWARDS_IN_A_TIE * process.reward_scale)[state]
    return Comparison(drift, advantage, rounding, TIE * width + 2 * UTILITY_SLACK * size)


def _variation(process: Process, errors: Numbers) -> Numbers:
    """For each pair, the expected size of the change in the error, from its state to the next."""
    if process.in_steps:
        return expect(process, errors) + errors[process.pair_state]
    changes = np.abs(padded(errors).take(process.successor) - errors.take(outcome_states(process)))
    return np.add.reduceat(process.probability * changes, process.first_outcome[:-1])


def _drift(process: Process, found: Evaluated) -> Numbers:
    """Gains that agree to within their errors count as equal, outcome by outcome. So a chance of
    1e-30 of falling into a worse class still shows."""
    gain, error = (
        padded(found.gain),
        padded(TIE * found.gain_error + 4 * EPSILON * np.abs(found.gain)),
    )
    if not gain.any():
        return np.zeros(process.pair_count)
    if process.in_steps and (drift := _drift_by_levels(process, gain, error)) is not None:
        return drift
    source, starts = outcome_states(process), process.first_outcome[:-1]
    change = gain.take(process.successor) - gain.take(source)
    doubt = error.take(process.successor) + error.take(source)
    counts = process.probability * (np.abs(change) > doubt)
    total = np.add.reduceat(counts * change, starts)
    return np.where(np.abs(total) > np.add.reduceat(counts * doubt, starts), total, 0)


def _drift_by_levels(process: Process, gain: Numbers, error: Numbers) -> Numbers | None:
    """The same through steps, with a pass for each level of gain. None if there are many levels."""
    drift, left, doubt = np.zeros(process.pair_count), ~process.terminal, 2 * error.max()
    for _ in range(MOST_LEVELS):
        change = gain - gain[np.argmax(left)]
        differs = np.abs(change) > doubt
        total, its_doubt = (process.transitions.times(differs * each) for each in (change, doubt))
        counts = (left & ~differs[:-1])[process.pair_state] & (np.abs(total) > its_doubt)
        drift[counts], left = total[counts], left & differs[:-1]
        if not left.any():
            return drift
    return None
