"""The values that a draw can take in each row, with their probabilities."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import Ints, Numbers, numbers, sum_by
from mdpsolve.model.validation import first_bad_sum
from mdpsolve.readers.expressions.evaluator import tidied
from mdpsolve.readers.kinds.rules.batch import Batch
from mdpsolve.readers.kinds.rules.syntax import TABLE, Draw, Formula

# An endless tail is cut where all that is left is below the rounding of a probability.
NEGLIGIBLE = 1e-17
NEAR_THE_CUT = 1e-15
ENDLESS = ("poisson", "geometric")


class Distribution(NamedTuple):
    counts: Ints
    # From rows and the number of a value within each: the values and their probabilities.
    at: Callable[[Ints, Ints], tuple[Numbers, Numbers]]


def distribution(draw: Draw, batch: Batch) -> Distribution:
    if batch.exact and draw.kind in ENDLESS:
        raise draw.node.error(
            f"a {draw.kind} draw has an endless tail, so its model cannot be exact",
            "leave out --exact",
        )
    makers = {
        "poisson": _poisson,
        "binomial": _binomial,
        "bernoulli": _bernoulli,
        "geometric": _geometric,
        "uniform": _uniform,
        TABLE: _table,
    }
    counts, at = makers[draw.kind](draw, batch)
    cause = f"this draw has {{}} values, past the limit of {limits.DRAW_VALUES:,}"
    batch.require(counts <= limits.DRAW_VALUES, draw.node, cause, counts)
    return Distribution(counts.astype(np.int64), at)


def _chance(formula: Formula, batch: Batch) -> Numbers:
    chance = tidied(batch.value(formula))
    batch.require(
        (chance >= 0) & (chance <= 1),
        formula.node,
        "a probability must be between 0 and 1, but is {}",
        chance,
    )
    return chance


def _log_factorials(most: int) -> Numbers:
    return np.array([math.lgamma(n + 1) for n in range(most + 1)])


def _log_power(base: Numbers, exponent: Ints) -> Numbers:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(exponent == 0, 0, exponent * np.log(base))


def _poisson(draw: Draw, batch: Batch) -> Distribution:
    mean = batch.value(draw.arguments[0])
    batch.require(mean >= 0, draw.node, "a mean cannot be negative, but is {}", mean)

    def at(rows: Ints, k: Ints) -> tuple[Numbers, Numbers]:
        rate = mean[rows]
        chance = np.exp(_log_power(rate, k) - rate - _log_factorials(k.max())[k])
        chance[(k > rate + 1) & (chance < NEGLIGIBLE)] = 0
        return k.astype(float), chance

    return Distribution(np.ceil(mean + 9 * np.sqrt(mean) + 12), at)


def _binomial(draw: Draw, batch: Batch) -> Distribution:
    trials, chance = batch.whole(draw.arguments[0], "n"), _chance(draw.arguments[1], batch)
    batch.require(trials >= 0, draw.node, "n cannot be negative, but is {}", trials)
    if batch.exact:
        batch.require(
            trials <= 500, draw.node, "n = {} is past the limit of 500 for exact arithmetic", trials
        )

    def at(rows: Ints, k: Ints) -> tuple[Numbers, Numbers]:
        n, p = trials[rows], chance[rows]
        if batch.exact:
            terms = zip(n.tolist(), k.tolist(), p, strict=True)
            return batch.as_numbers(k), numbers(
                (math.comb(m, j) * x**j * (1 - x) ** (m - j) for m, j, x in terms), True
            )
        logs = _log_factorials(n.max())
        return k.astype(float), np.exp(
            logs[n] - logs[k] - logs[n - k] + _log_power(p, k) + _log_power(1 - p, n - k)
        )

    return Distribution(trials + 1, at)


def _bernoulli(draw: Draw, batch: Batch) -> Distribution:
    chance = _chance(draw.arguments[0], batch)
    return Distribution(
        np.full(batch.count, 2),
        lambda rows, k: (batch.as_numbers(k), np.where(k, chance[rows], 1 - chance[rows])),
    )


def _geometric(draw: Draw, batch: Batch) -> Distribution:
    chance = _chance(draw.arguments[0], batch)
    batch.require(chance > 0, draw.node, "a geometric draw needs p above {}", chance)
    with np.errstate(divide="ignore"):
        counts = np.floor(math.log(NEGLIGIBLE) / np.log1p(-chance)) + 1

    def at(rows: Ints, k: Ints) -> tuple[Numbers, Numbers]:
        return k + 1.0, (1 - chance[rows]) ** k * np.where(k + 1 < counts[rows], chance[rows], 1)

    return Distribution(counts, at)


def _uniform(draw: Draw, batch: Batch) -> Distribution:
    low, high = (batch.whole(end, "an end of uniform") for end in draw.arguments)
    batch.require(low <= high, draw.node, "uniform's low end {} is above its high end", low)
    counts = high - low + 1
    return Distribution(
        counts,
        lambda rows, k: (batch.as_numbers(low[rows] + k), 1 / batch.as_numbers(counts[rows])),
    )


def _table(draw: Draw, batch: Batch) -> Distribution:
    values = np.stack([batch.value(each) for each in draw.arguments[0::2]])
    chances = np.stack([_chance(each, batch) for each in draw.arguments[1::2]])
    totals = chances.sum(axis=0)
    if (row := first_bad_sum(totals)) is not None:
        raise batch.error(
            draw.node, row, f"the probabilities of this draw sum to {float(totals[row]):.8g}, not 1"
        )
    return Distribution(
        np.full(batch.count, len(values)), lambda rows, k: (values[k, rows], chances[k, rows])
    )


def normalised(rows: Ints, chances: Numbers) -> Numbers:
    """`rows` rise from 0. What a cut tail or rounding left out goes back, so nothing is lost."""
    totals = sum_by(rows, chances, int(rows[-1]) + 1)
    return chances / totals[rows]
