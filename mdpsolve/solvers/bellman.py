"""Bellman's equation, in the pieces that every solver is made of.

    look-ahead  Q(s,a) = R(s,a) + gamma * sum of P(s'|s,a) U(s')
    backup      U'(s)  = max over a of Q(s,a), or the min where the rewards are costs
    advantage   A(s,a) = Q(s,a) - U(s)

An engine runs the sums. `engines/numpy_engine.py` has them in their plainest form.
"""

import numpy as np

from mdpsolve.arrays import (
    EPSILON,
    Bools,
    Ints,
    Numbers,
    first_marked,
    is_finite,
    owners,
    pick,
    reduce_segments,
)
from mdpsolve.model.process import Process
from mdpsolve.solvers.engines.rows import (
    Advantages,
    Ranking,
    Shortcuts,
    Slacks,
    Standings,
    Summary,
    padded,
    remembered,
)
from mdpsolve.solvers.engines.selection import IN_PLACE, engine_for

__all__ = ["Advantages", "Ranking", "Summary", "padded"]

# Two Q tie if they differ by no more than their rounding: this share of the reward,
REWARD_SLACK = 16 * EPSILON
# and this share of the next state's utility, which has the rounding of many steps in it.
UTILITY_SLACK = 256 * EPSILON


def expect(process: Process, utilities: Numbers) -> Numbers:
    """For each pair, the expected utility of the next state."""
    with np.errstate(invalid="ignore"):  # inf - inf has no value, and stays NaN
        return engine_for(process).expect(process, utilities)


def look_ahead(process: Process, utilities: Numbers) -> Numbers:
    """Q for each pair."""
    q: Numbers = process.reward + process.discount * expect(process, utilities)
    return q


def best_of(process: Process, q: Numbers) -> Numbers:
    """Each state's largest Q or, where the rewards are costs, its smallest. 0 at terminals."""
    best = engine_for(process, passes=0).largest(process, signed(process, q))
    return signed(process, best)


def backup(process: Process, utilities: Numbers) -> Numbers:
    """One synchronous sweep: the best of the look-ahead, in one pass."""
    best = engine_for(process).backup(process.maximising(), signed(process, utilities))
    return signed(process, best)


def backup_in_place(process: Process, utilities: Numbers, order: Ints) -> Numbers:
    """One sweep in this order, in which each new value is used at once. It returns a new table."""
    engine = engine_for(process, passes=IN_PLACE)
    best = engine.sweep_in_place(process.maximising(), signed(process, utilities), order)
    return signed(process, best)


def greedy(process: Process, utilities: Numbers) -> tuple[Numbers, Ints]:
    """The backup, and the first pair of each state that ties for it."""
    if process.exact:
        q = look_ahead(process, utilities)
        return best_of(process, q), first_best(process, signed(process, q))
    gross = np.abs(utilities)
    if not gross.max() < np.inf:
        gross = _magnitudes(utilities)
    widest, engine = widest_tie(process, float(gross.max())), engine_for(process, passes=2)
    best, choice = engine.greedy(
        process.maximising(), signed(process, utilities), gross, slacks(process), widest
    )
    return signed(process, best), choice


def best_pairs(process: Process, q: Numbers, utilities: Numbers) -> Bools:
    """The pairs whose Q, computed from `utilities`, is their state's best, ties included."""
    with np.errstate(invalid="ignore"):
        q = np.where(q == q, signed(process, q), -np.inf)  # inf - inf is never the best
    return tied_with(process, q, _magnitudes(utilities), first_best(process, q))


def signed(process: Process, values: Numbers) -> Numbers:
    """Costs as rewards, or back. Subtracting from 0 never makes a -0."""
    return 0 - values if process.minimise else values


def _magnitudes(utilities: Numbers) -> Numbers:
    return np.where(is_finite(utilities), np.abs(utilities), 0)


# The rest is for processes that maximise.


def rank(process: Process, values: Numbers) -> Ranking:
    """The backup, the best pairs, and their leads."""
    best, choice, lead = standings = Standings.blank(process.state_count)
    summary = engine_for(process, 2).rank(process, padded(values), standings, 0.0, Shortcuts())
    return Ranking(best[:-1], choice, lead, summary)


@remembered
def longest_row(process: Process) -> int:
    return engine_for(process, passes=0).longest_row(process)


def rounding_of_q(process: Process, largest_value: float) -> float:
    """How far floats may put any Q, or its difference from a value, from the truth."""
    terms = 8 + longest_row(process)
    return terms * EPSILON * (process.largest_reward + 2 * largest_value)


def widest_tie(process: Process, largest_gross: float) -> float:
    return 2 * (REWARD_SLACK * process.largest_reward + UTILITY_SLACK * largest_gross)


def first_tied(
    process: Process, values: Numbers, gross: Numbers, ranking: Ranking
) -> tuple[Ints, float]:
    """Each state's first pair that ties with its best, and the most Q that a state gave up.

    `gross` is the size of each value before anything cancelled in it.
    """
    widest = widest_tie(process, float(gross.max()))
    if ranking.summary.least_lead > widest:
        return ranking.choice, 0.0
    found = Standings(*ranking[:3])
    return engine_for(process).first_tied(process, values, gross, found, slacks(process), widest)


def slacks(process: Process) -> Slacks:
    return Slacks(REWARD_SLACK, UTILITY_SLACK * process.discount)


def tied_with(process: Process, q: Numbers, gross: Numbers, choice: Ints) -> Bools:
    """The pairs whose Q is as high as the choice's, up to rounding."""
    floor = pick(q, choice)
    if not process.exact:
        slack = REWARD_SLACK * process.reward_magnitude
        slack += UTILITY_SLACK * process.discount * expect(process, gross)
        floor, q = floor - pick(slack, choice), q + slack
    return q >= np.repeat(floor, np.diff(process.first_pair))


def advantages(process: Process, values: Numbers) -> Advantages:
    """A(s,a) for finite values, with a bound on its rounding.

    It is summed over differences U(s') - U(s). That treats the probabilities as summing to exactly
    1, and keeps the rounding in proportion to the differences rather than to the values.
    """
    return engine_for(process, passes=3).advantages(process, values)


def first_best(process: Process, score: Numbers) -> Ints:
    """Each state's first pair with the highest score."""
    highest = reduce_segments(np.maximum, score, process.first_pair)
    attained = score >= np.repeat(highest, np.diff(process.first_pair))
    return first_marked(attained, process.first_pair)


def chance_of_ending(process: Process, pairs: Ints) -> Numbers:
    """For each of these pairs, the chance of reaching a terminal or the end."""
    return engine_for(process, passes=0).chance_of_ending(process, pairs)


def outcome_states(process: Process) -> Ints:
    """The state that each outcome leaves."""
    return owners(process.first_outcome[process.first_pair])
