"""Bellman's equation, in the pieces that every solver is made of.

    look-ahead  Q(s,a) = R(s,a) + gamma * sum of P(s'|s,a) U(s')
    backup      U'(s)  = max over a of Q(s,a), or the min where the rewards are costs
    advantage   A(s,a) = Q(s,a) - U(s)

Each is written here in numpy, for floats and fractions alike. On the numba engine the same work is
handed to `compiled.py`.
"""

from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import (
    EPSILON,
    Bools,
    Ints,
    Numbers,
    first_marked,
    gather,
    is_finite,
    owners,
    padded,
    pick,
    reduce_segments,
)
from mdpsolve.model.process import Process
from mdpsolve.solvers import compiled
from mdpsolve.solvers.engine.choice import runnable, uses_numba
from mdpsolve.solvers.kernels.backups import NOISE
from mdpsolve.solvers.kernels.structures import Slack, Standings, Summary, Sweep, Table

# Two Q tie if they differ by no more than their rounding: this share of the reward,
REWARD_SLACK = 16 * EPSILON
# and this share of the next state's utility, which has the rounding of many steps in it.
UTILITY_SLACK = 1024 * EPSILON
PLAIN_SWEEP = Sweep()


class Ranking(NamedTuple):
    """One backup, with what it shows about each state's actions."""

    standings: Standings
    summary: Summary

    @property
    def best(self) -> Numbers:
        return self.standings.best[:-1]

    @property
    def choice(self) -> Ints:
        return self.standings.choice

    @property
    def gap(self) -> Numbers:
        return self.standings.gap


class Advantages(NamedTuple):
    value: Numbers  # Q(s,a) - U(s)
    rounding: Numbers  # how far floats may have put it from its true value


def expect(process: Process, utilities: Numbers, repeated: bool = False) -> Numbers:
    """For each pair, the expected utility of the next state.

    `repeated` says that it is one of many.
    """
    if uses_numba(process):
        return compiled.expect(process.transitions, padded(utilities))
    with np.errstate(invalid="ignore"):  # inf - inf has no value, and stays NaN
        return process.transitions.times(padded(utilities), repeated)


def look_ahead(process: Process, utilities: Numbers, repeated: bool = False) -> Numbers:
    """Q for each pair."""
    q = expect(process, utilities, repeated)
    with np.errstate(invalid="ignore"):
        q *= process.discount
    q += process.reward
    return q


def best_of(process: Process, q: Numbers) -> Numbers:
    """Each state's largest Q or, where the rewards are costs, its smallest. 0 at terminals."""
    return signed(process, reduce_segments(np.maximum, signed(process, q), process.first_pair))


def backup(process: Process, utilities: Numbers) -> Numbers:
    """One synchronous sweep: the best of the look-ahead."""
    if uses_numba(process):
        return signed(process, rank(process.maximising(), signed(process, utilities)).best)
    return best_of(process, look_ahead(process, utilities, repeated=True))


def backup_in_place(process: Process, utilities: Numbers, order: Ints) -> Numbers:
    """One sweep in this order, in which each new value is used at once. It returns a new table."""
    from mdpsolve.solvers.kernels.in_place import sweep_in_place

    values, table = padded(signed(process, utilities)), Table.of(process.maximising().written_out())
    runnable(sweep_in_place, process)(table, order.astype(np.int32), values)
    return signed(process, values[:-1])


def greedy(process: Process, utilities: Numbers) -> tuple[Numbers, Ints]:
    """The backup, and the first pair of each state that ties for it."""
    if process.exact:
        q = look_ahead(process, utilities)
        return best_of(process, q), first_best(process, signed(process, q))
    maximising, values = process.maximising(), signed(process, utilities)
    ranking = rank(maximising, values)
    choice, _ = first_tied(maximising, values, _magnitudes(utilities), ranking)
    return signed(process, ranking.best), choice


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


def chance_of_ending(process: Process, pairs: Ints) -> Numbers:
    """For each of these pairs, the chance of reaching a terminal or the end."""
    ended = np.append(process.terminal, True).astype(process.reward.dtype)
    return process.transitions.take(pairs).times(ended) if len(pairs) else ended[:0]


def outcome_states(process: Process) -> Ints:
    """The state that each outcome leaves."""
    return owners(process.first_outcome[process.first_pair])


# The rest is for processes that maximise.


def rank(process: Process, values: Numbers) -> Ranking:
    """The backup, the best pairs, and the action gaps."""
    standings = Standings.blank(process.state_count)
    return Ranking(standings, rank_into(process, padded(values), standings))


@np.errstate(invalid="ignore")
def rank_into(
    process: Process, values: Numbers, standings: Standings, sweep: Sweep = PLAIN_SWEEP
) -> Summary:
    """The same, into standings that hold the choice so far. `values` has a last 0, for the end."""
    if uses_numba(process):
        return compiled.rank(process, values, standings, sweep)
    q, acting = look_ahead(process, values[:-1]), np.flatnonzero(~process.terminal)
    starts, held = process.first_pair.take(acting), standings.choice.take(acting)
    top = np.maximum.reduceat(q, starts)
    if np.isnan(top).any():  # inf - inf is never the best
        top = np.maximum.reduceat(np.fmax(q, -np.inf, out=q), starts)
    attaining = np.flatnonzero(q >= np.repeat(top, np.diff(starts, append=len(q))))
    winners = (
        attaining if len(attaining) == len(acting) else attaining[attaining.searchsorted(starts)]
    )
    moved = np.count_nonzero(top - pick(q, held, -np.inf) > sweep.negligible + NOISE * np.abs(top))
    q[winners] = -np.inf
    gap, top = top - np.maximum.reduceat(q, starts), top - sweep.gain
    change, sizes = top - values.take(acting), np.abs(top)
    standings.gap.fill(np.inf)
    standings.best[acting], standings.choice[acting], standings.gap[acting] = top, winners, gap
    least, greatest = change.min(initial=np.inf), change.max(initial=-np.inf)
    if np.isnan(least):
        least, greatest = -np.inf, np.inf
    smallest = sizes.min(initial=np.inf, where=sizes > 0)
    return Summary(
        int(moved), least, greatest, sizes.max(initial=0), smallest, gap.min(initial=np.inf)
    )


def rounding_of_q(process: Process, largest_value: float) -> float:
    """How far floats may put any Q, or its difference from a value, from the truth."""
    terms = 8 + process.transitions.longest
    return terms * EPSILON * (process.largest_reward + 2 * largest_value)


def slack_of(process: Process, largest_gross: float) -> Slack:
    widest = 2 * (REWARD_SLACK * process.largest_reward + UTILITY_SLACK * largest_gross)
    return Slack(REWARD_SLACK, UTILITY_SLACK * process.discount, widest)


@np.errstate(invalid="ignore")
def first_tied(
    process: Process, values: Numbers, gross: Numbers, ranking: Ranking
) -> tuple[Ints, float]:
    """Each state's first pair that ties with its best, and the most Q that a state gave up.

    `gross` is the size of each value before anything cancelled in it.
    """
    slack = slack_of(process, float(gross.max()))
    if ranking.summary.least_gap > slack.widest:
        return ranking.choice, 0.0
    if uses_numba(process) and compiled.has_one_step(process):
        return compiled.first_tied(process, padded(values), padded(gross), ranking.standings, slack)
    close = np.flatnonzero(~(ranking.gap > slack.widest))
    pairs, offsets = gather(process.first_pair, close)
    part, winners = process.only(pairs), np.full(process.state_count, -1)
    winners[close] = ranking.choice[close] - process.first_pair[close] + offsets[:-1]
    q = np.fmax(look_ahead(part, values), -np.inf)
    first = first_marked(tied_with(part, q, gross, winners), offsets)
    choice = ranking.choice.copy()
    choice[close] = pairs[first]
    return choice, float(np.fmax.reduce(q[winners[close]] - q[first], initial=0))


def tied_with(process: Process, q: Numbers, gross: Numbers, choice: Ints) -> Bools:
    """The pairs whose Q is as high as the choice's, up to rounding."""
    floor = pick(q, choice)
    if not process.exact:
        slack = REWARD_SLACK * process.reward_magnitude
        slack += UTILITY_SLACK * process.discount * expect(process, gross)
        floor, q = floor - pick(slack, choice), q + slack
    return q >= np.repeat(floor, np.diff(process.first_pair))


@np.errstate(invalid="ignore")
def advantages(process: Process, values: Numbers) -> Advantages:
    """A(s,a) for finite values, with a bound on its rounding.

    Rows are summed over the differences U(s') - U(s). That treats the probabilities as summing to
    exactly 1, and keeps the rounding in proportion to the differences rather than to the values.
    Steps cannot be summed so, since they do not know which state they began in.
    """
    if uses_numba(process) and not process.in_steps:
        return Advantages(*compiled.advantages(process, padded(values)))
    here = values[process.pair_state]
    if process.in_steps:
        size = process.reward_magnitude + expect(process, np.abs(values)) + np.abs(here)
        rounding = (8 + process.transitions.longest) * EPSILON * size
        return Advantages(look_ahead(process, values) - here, rounding)
    starts, counts = process.first_outcome[:-1], process.rows.lengths
    terms = padded(values).take(process.successor)
    terms -= np.repeat(here, counts)
    terms *= process.probability
    found = process.reward + process.discount * np.add.reduceat(terms, starts)
    found -= process.one_minus_gamma * here
    if process.exact:
        return Advantages(found, np.zeros(len(found), dtype=object))
    size = process.discount * np.add.reduceat(np.abs(terms, out=terms), starts)
    size += process.reward_magnitude + process.one_minus_gamma * np.abs(here)
    return Advantages(found, (8 + counts) * EPSILON * size)


def first_best(process: Process, score: Numbers) -> Ints:
    """Each state's first pair with the highest score."""
    highest = reduce_segments(np.maximum, score, process.first_pair)
    attained = score >= np.repeat(highest, np.diff(process.first_pair))
    return first_marked(attained, process.first_pair)
