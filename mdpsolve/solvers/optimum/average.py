"""The best long-run average reward, by multichain policy iteration (Puterman, section 9.2).

    g(s)        = max over a of P g
    g(s) + h(s) = max, over the a that attain the first, of r + P h

The gain g is the reward per step, and the bias h what a state earns beyond it. gamma plays no part.
"""

from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mdpsolve import progress
from mdpsolve.arrays import EPSILON, Bools, Ints, Numbers, pick
from mdpsolve.errors import InputError, NoAnswer
from mdpsolve.model.model import Model
from mdpsolve.model.process import Process
from mdpsolve.results import Result
from mdpsolve.solvers.bellman import advantages, first_best
from mdpsolve.solvers.chains.elimination import Budget
from mdpsolve.solvers.chains.long_run import LongRun
from mdpsolve.solvers.optimum.certificate import Accuracy
from mdpsolve.solvers.optimum.optimum import FALLBACK_WORK, optimum

# Up to this many transitions the float answer is confirmed in fractions.
CONFIRMED_TRANSITIONS = 1_000
SLIGHT_DISCOUNT = 1 - Fraction(1, 100_000)


class Round(NamedTuple):
    choice: Ints
    gain: Numbers
    bias: Numbers
    tied: Bools
    residual: float
    rounds: int


class Average(NamedTuple):
    gain: Numbers
    bias: Numbers
    q: Callable[[], Numbers]
    choice: Ints
    tied: Bools
    error_bound: float
    rounds: int


def average_reward(model: Model, accuracy: float | None = None) -> Result:
    found = best_gain(model, accuracy)
    method = "multichain policy iteration"
    return Result(
        model,
        found.gain,
        found.error_bound,
        method,
        found.q,
        found.rounds,
        choice=found.choice,
        ties=lambda: found.tied,
        bias=found.bias,
    )


def best_gain(model: Process, accuracy: float | None = None) -> Average:
    work = _undiscounted(model)
    floats = work.as_floats()
    found = _iterate(floats, _first_choice(floats), None)
    if model.exact:
        found = _iterate(work, found.choice, Budget())
    elif model.transition_count <= CONFIRMED_TRANSITIONS:
        with suppress(InputError):
            exact = _iterate(
                _undiscounted(model.as_fractions()), found.choice, Budget(FALLBACK_WORK)
            )
            gain, bias = exact.gain.astype(float), exact.bias.astype(float)
            rounding = float(EPSILON * np.abs(gain).max())
            found = exact._replace(gain=gain, bias=bias, residual=rounding, rounds=found.rounds)
    if (
        found.residual
        > Accuracy(model.reward_scale, accuracy).allowed(found.gain.astype(float)).max()
    ):
        raise NoAnswer(f"the gain could be proved only to within {found.residual:.2g}")

    def q() -> Numbers:
        relative = (found.bias - found.gain)[model.pair_state]
        return model.sign * (advantages(work, found.bias)[0] + relative)

    gain, bias = found.gain * model.sign + 0, found.bias * model.sign + 0
    return Average(gain, bias, q, found.choice, found.tied, found.residual, found.rounds)


def _undiscounted(model: Process) -> Process:
    return model.maximising().rebuilt(Process, gamma=Fraction(1))


def _first_choice(model: Process) -> Ints:
    """What is best under a slight discount is seldom far from best on average."""
    if model.transition_count > CONFIRMED_TRANSITIONS:
        with suppress(NoAnswer):
            return optimum(model.rebuilt(Process, gamma=SLIGHT_DISCOUNT)).choice
    return first_best(model, model.reward)


def _iterate(model: Process, choice: Ints, budget: Budget | None) -> Round:
    seen: set[int] = set()
    unpaid, precision = model.paying(model.reward * 0), 0 if model.exact else 1e-13
    while True:
        seen.add(hash(choice.tobytes()))
        progress.report("multichain policy iteration", len(seen))
        chain = model.following(choice)
        long_run = LongRun(chain, budget)
        gain = long_run.gain(chain.reward)
        bias = long_run.bias(chain.reward, gain)
        drift, drift_rounding = advantages(unpaid, gain)
        drift_noise = drift_rounding + precision * np.abs(gain).max()
        surplus, rounding = advantages(model, bias)
        surplus = surplus - gain[model.pair_state]
        noise = rounding + precision * np.abs(bias).max()
        eligible = drift >= -drift_noise
        if (drift > drift_noise).any():
            score, better = drift, drift > drift_noise
        else:
            score, better = np.where(eligible, surplus, -np.inf), eligible & (surplus > noise)
        best = first_best(model, score)
        improved = np.where(pick(better, best, False), best, choice)
        tied = eligible & (surplus >= -noise)
        tied[choice[choice >= 0]] = True
        if hash(improved.tobytes()) in seen:
            over = (surplus + rounding)[eligible].max(initial=0)
            under = (rounding - surplus)[choice[choice >= 0]].max(initial=0)
            return Round(choice, gain, bias, tied, float(max(over, under)), len(seen))
        choice = improved
