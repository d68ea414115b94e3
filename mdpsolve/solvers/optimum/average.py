"""The best long-run average reward (Puterman, chapters 8 and 9). gamma plays no part.

    g(s)        = max over a of P g
    g(s) + h(s) = max, over the a that attain the first, of r + P h

The gain g is the reward per step, and the bias h what a state earns beyond it.
"""

from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mdpsolve import progress
from mdpsolve.arrays import EPSILON, Bools, Ints, Numbers, pick
from mdpsolve.errors import InputError
from mdpsolve.model.process import Process
from mdpsolve.solvers import bellman
from mdpsolve.solvers.bellman import advantages, first_best
from mdpsolve.solvers.chains.elimination import Budget
from mdpsolve.solvers.chains.long_run import LongRun
from mdpsolve.solvers.fast import plan
from mdpsolve.solvers.fast.relative_values import first_guess, relative_values
from mdpsolve.solvers.optimum.accuracy import Accuracy
from mdpsolve.solvers.optimum.gain_bounds import gain_bounds
from mdpsolve.solvers.optimum.optimum import FALLBACK_TRANSITIONS, FALLBACK_WORK

# Up to this many transitions the answer is always confirmed in fractions, which makes ties exact.
CONFIRMED_TRANSITIONS = 1_000
# A bias from linear solves is this accurate, beside its largest entry.
PRECISION = 1e-13


class Average(NamedTuple):
    gain: Numbers
    bias: Numbers
    q: Callable[[], Numbers]
    choice: Ints
    tied: Bools
    error_bound: float  # on the gain, and on what the choice may earn less
    rounds: int


class GainEstimate(NamedTuple):
    gain: Numbers
    bias: Numbers
    choice: Ints
    tied: Bools
    rounds: int


def best_gain(process: Process, accuracy: float | None = None) -> Average:
    """In the user's sign: costs, where the process minimises."""
    work = undiscounted(process)
    floats = work.as_floats()
    found = _estimated(floats)
    if process.exact:
        found, error = _policy_iteration(work, found.choice, Budget()), 0.0
    else:
        found, error = _proved(process, found, Accuracy(process.reward_scale, accuracy))

    def q() -> Numbers:
        relative = (found.bias - found.gain)[process.pair_state]
        return process.sign * (advantages(work, found.bias).value + relative)

    gain, bias = found.gain * process.sign + 0, found.bias * process.sign + 0
    return Average(gain, bias, q, found.choice, found.tied, error, found.rounds)


def undiscounted(process: Process) -> Process:
    return process.maximising().rebuilt(Process, gamma=Fraction(1))


def _estimated(process: Process) -> GainEstimate:
    """Most large processes have one gain for all states, which a fast method finds."""
    if plan.choose_for_gain(process) is plan.Method.POLICY_ITERATION:
        return _policy_iteration(process, first_best(process, process.reward), None)
    best = relative_values(process)
    values = first_guess(process) if best is None else best.values
    ranking = bellman.rank(process, values)
    gross = np.full(len(values), ranking.summary.largest)
    choice, _ = bellman.first_tied(process, values, gross, ranking)
    if best is not None:
        # The bias is the relative value less its own long-run mean.
        mean = relative_values(
            process.following(choice).paying(values), 1e-11 * ranking.summary.largest
        )
        if mean is not None:
            q = bellman.look_ahead(process, values)
            tied = bellman.tied_with(process, q, gross, ranking.choice)
            tied[choice] = True
            gain = np.full(process.state_count, best.gain)
            return GainEstimate(gain, values - mean.gain, choice, tied, best.rounds)
    return _policy_iteration(process, choice, None)


def _proved(
    process: Process, found: GainEstimate, accuracy: Accuracy
) -> tuple[GainEstimate, float]:
    fractions_first = process.transition_count <= CONFIRMED_TRANSITIONS and not plan.forced
    exact = _by_fractions(process, found) if fractions_first else None
    if exact is None:
        lower, upper = gain_bounds(undiscounted(process), found.bias, found.choice, accuracy)
        error = np.maximum(upper - found.gain, found.gain - lower) * (1 + 4 * EPSILON)
        if accuracy.met(found.gain, error):
            return found, float(error.max())
        if not fractions_first and process.transition_count <= FALLBACK_TRANSITIONS:
            exact = _by_fractions(process, found)
        if exact is None:
            ends = (lower, upper) if process.sign > 0 else (-upper, -lower)
            raise accuracy.refusal("gain", process.states, process.sign * found.gain, *ends)
    error = EPSILON * np.abs(exact.gain)
    if not accuracy.met(exact.gain, error):
        gain = process.sign * exact.gain
        raise accuracy.refusal("gain", process.states, gain, gain - error, gain + error)
    return exact, float(error.max())


def _by_fractions(process: Process, found: GainEstimate) -> GainEstimate | None:
    with suppress(InputError, OverflowError):
        work = undiscounted(process.as_nearest_fractions())
        exact = _policy_iteration(work, found.choice, Budget(FALLBACK_WORK))
        gain, bias = exact.gain.astype(float), exact.bias.astype(float)
        return exact._replace(gain=gain, bias=bias, rounds=found.rounds)
    return None


def _policy_iteration(process: Process, choice: Ints, budget: Budget | None) -> GainEstimate:
    seen: set[int] = set()
    while True:
        seen.add(hash(choice.tobytes()))
        progress.report("multichain policy iteration", len(seen))
        gain, bias = _evaluated(process, choice, budget)
        improved, tied = improvement(process, choice, gain, bias)
        if hash(improved.tobytes()) in seen:
            return GainEstimate(gain, bias, choice, tied, len(seen))
        choice = improved


def improvement(process: Process, choice: Ints, gain: Numbers, bias: Numbers) -> tuple[Ints, Bools]:
    """A better choice, and the pairs that tie with this one. The process is `undiscounted`.

    The gain is improved first, and the bias only where that cannot be (Puterman, section 9.2).
    """
    precision = 0 if process.exact else PRECISION
    drift, drift_rounding = advantages(process.paying(process.reward * 0), gain)
    drift_noise = drift_rounding + precision * np.abs(gain).max()
    surplus, rounding = advantages(process, bias)
    surplus = surplus - gain[process.pair_state]
    noise = rounding + precision * np.abs(bias).max()
    eligible = drift >= -drift_noise
    if (drift > drift_noise).any():
        score, better = drift, drift > drift_noise
    else:
        score, better = np.where(eligible, surplus, -np.inf), eligible & (surplus > noise)
    best = first_best(process, score)
    tied = eligible & (surplus >= -noise)
    tied[choice[choice >= 0]] = True
    return np.where(pick(better, best, False), best, choice), tied


def _evaluated(process: Process, choice: Ints, budget: Budget | None) -> tuple[Numbers, Numbers]:
    chain = process.following(choice)
    long_run = LongRun(chain, budget)
    gain = long_run.gain(chain.reward)
    return gain, long_run.bias(chain.reward, gain)
