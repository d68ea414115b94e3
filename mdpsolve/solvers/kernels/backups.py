"""Bellman backups."""

from typing import Any, NamedTuple

import numpy as np

from mdpsolve.arrays import EPSILON, Ints, Numbers
from mdpsolve.solvers.kernels.structures import Ahead, Matrix, Slack, Standings, Sweep, Table

# Rounding alone may set two Q apart by this share of them.
NOISE = 8 * EPSILON
# A loop that is left less often than this is not trusted to be worth so many repeats.
LEAST_LEAVING = 0.05
# A climb begins with strides of which this many would cross all of a state's pairs.
FIRST_STRIDES = 12
# In rows of this length, on average, each term of a plain sum would wait for the one before.
LONG_ROW = 16

ONE, FOUR = np.uint64(1), np.uint64(4)


def expected_value(rows: Matrix | Table, row: Any, values: Numbers) -> float:
    """The sum of P(s') U(s') over one row."""
    successor, probability = rows.successor, rows.probability
    total = 0.0
    # numba would unroll a `for`, which is slower on short rows.
    at, stop = (
        np.uint64(rows.first_outcome[np.uint64(row)]),
        rows.first_outcome[np.uint64(row) + ONE],
    )
    if len(successor) >= LONG_ROW * len(rows.first_outcome):
        while at + FOUR <= stop:
            part = probability[at] * values[successor[at]]
            for step in range(ONE, FOUR):
                part += probability[at + step] * values[successor[at + step]]
            total, at = total + part, at + FOUR
    while at < stop:
        total += probability[at] * values[successor[at]]
        at += ONE
    return total


def expect(low: int, high: int, rows: Matrix, values: Numbers, expected: Numbers) -> None:
    for row in range(np.uint64(low), np.uint64(high)):
        expected[row] = expected_value(rows, row, values)


def q_of(table: Table, ahead: Ahead | None, pair: Any, values: Numbers) -> Any:
    if ahead is None:
        return table.reward[pair] + table.gamma * expected_value(table, pair, values)
    return table.reward[pair] + table.gamma * ahead.value[ahead.row[pair]]


def chance_among(table: Table, pair: Any, low: int, high: int) -> float:
    chance, outcome = 0.0, np.uint64(table.first_outcome[pair])
    while outcome < table.first_outcome[pair + ONE]:
        chance += table.probability[outcome] * (low <= table.successor[outcome] < high)
        outcome += ONE
    return chance


def rank(
    low: int,
    high: int,
    table: Table,
    ahead: Ahead | None,
    order: Ints | None,
    values: Numbers,
    standings: Standings,
    sweep: Sweep,
) -> tuple[int, float, float, float, float, float]:
    """Fill in the standings, and return a `Summary`.

    If `best` is `values`, the sweep is in place.
    """
    best, choice, gap = standings
    moved, least, greatest, largest, smallest, least_gap = 0, np.inf, -np.inf, 0.0, np.inf, np.inf
    total = 0.0
    for turn in range(np.uint64(low), np.uint64(high)):
        state = np.uint64(low + high - 1) - turn if sweep.downward else turn
        if order is not None:
            state = np.uint64(order[state])
        pair, stop = np.uint64(table.first_pair[state]), np.uint64(table.first_pair[state + ONE])
        if pair == stop:
            best[state], choice[state], gap[state] = 0.0, -1, np.inf
            continue
        held, margin = np.uint64(choice[state]), gap[state] - sweep.drift
        if margin > sweep.doubt:
            winner, top = held, q_of(table, ahead, held, values)
        else:
            winner, top, second, held_q = pair, -np.inf, -np.inf, -np.inf
            while pair < stop:
                q = q_of(table, ahead, pair, values)
                # Written so that the processor has no branch to guess.
                lesser = q if q < top else top
                second = lesser if lesser > second else second
                winner = pair if q > top else winner
                top = q if q > top else top
                held_q = q if pair == held else held_q
                pair += ONE
            margin = top - second
            moves = top - held_q > sweep.negligible + NOISE * abs(top)
            moved += moves
            if sweep.in_place and moves and held_q > -np.inf:
                reach = len(choice) if sweep.extrapolating else 1
                first = int(np.int64(state)) - (reach - 1) * sweep.downward
                staying = table.gamma * chance_among(table, winner, first, first + reach)
                top += (top - held_q) * staying / max(1 - staying, LEAST_LEAVING)
        top -= sweep.gain
        change, size = top - values[state], abs(top)
        best[state], choice[state], gap[state] = top, winner, margin
        least = change if change < least else least
        greatest = change if change > greatest else greatest
        largest = size if size > largest else largest
        size = size if size else np.inf
        smallest = size if size < smallest else smallest
        least_gap = margin if margin < least_gap else least_gap
        total += change
    if total != total:  # the comparisons pass over a NaN
        least, greatest = -np.inf, np.inf
    return moved, least, greatest, largest, smallest, least_gap


def climb(
    low: int, high: int, table: Table, values: Numbers, standings: Standings, sweep: Sweep
) -> int:
    """Improve each choice by strides through its state's pairs, which halve when they gain no more.

    Where the actions are amounts, Q mostly has one peak, or is highest at an end. Returns how many
    states moved.
    """
    moved = 0
    for state in range(np.uint32(low), np.uint32(high)):
        first, stop = np.int64(table.first_pair[state]), np.int64(table.first_pair[state + 1])
        if first == stop:
            standings.best[state] = 0.0
            continue
        winner = standings.choice[state]
        top = held_q = q_of(table, None, np.uint64(winner), values)
        for end in (first, stop - 1):
            q = q_of(table, None, np.uint64(end), values)
            if q > top:
                winner, top = end, q
        stride = max(int(stop - first) // FIRST_STRIDES, 1)
        while stride:
            start = winner
            for step in (stride, -stride):
                while first <= winner + step < stop:
                    q = q_of(table, None, np.uint64(winner + step), values)
                    if not q > top:
                        break
                    winner, top = winner + step, q
                if winner != start:
                    break
            stride //= 2
        moved += top - held_q > sweep.negligible + NOISE * abs(top)
        standings.best[state], standings.choice[state] = top - sweep.gain, winner
    return moved


class Following(NamedTuple):
    """A sweep under one policy."""

    choice: Ints
    changes: Numbers  # to be filled in
    gain: float
    floor: float  # the least rounding that a value has; 0 if the unrest is not wanted
    ignored: float  # a change within this share of its rounding counts as 0


def follow(
    low: int, high: int, table: Table, ahead: Ahead | None, values: Numbers, sweep: Following
) -> tuple[float, float, float]:
    """What the sweep would change. Returns a `Change`."""
    least, greatest, unrest = np.inf, -np.inf, 0.0
    for state in range(np.uint64(low), np.uint64(high)):
        change = 0.0
        if sweep.choice[state] >= 0:
            pair = np.uint64(sweep.choice[state])
            change = q_of(table, ahead, pair, values) - sweep.gain - values[state]
            if sweep.floor:
                rounding = sweep.floor + NOISE / 2 * (abs(values[state]) + abs(table.reward[pair]))
                ratio = abs(change) / rounding
                unrest = unrest if ratio < unrest else ratio
                change = change if ratio > sweep.ignored else 0.0
        sweep.changes[state] = change
        least = change if change < least else least
        greatest = change if change > greatest else greatest
    return least, greatest, unrest


def slack_of(
    table: Table, rows: Matrix | Table, row: Any, pair: Any, gross: Numbers, slack: Slack
) -> Any:
    size = 0.0
    for outcome in range(rows.first_outcome[row], rows.first_outcome[row + 1]):
        size += rows.probability[outcome] * abs(gross[rows.successor[outcome]])
    return slack.of_the_reward * table.reward_magnitude[pair] + slack.of_the_next_value * size


def row_of(ahead: Ahead | None, pair: Any) -> Any:
    return np.int64(pair) if ahead is None else np.int64(ahead.row[pair])


def first_tied(
    low: int,
    high: int,
    table: Table,
    rows: Matrix,
    ahead: Ahead | None,
    values: Numbers,
    gross: Numbers,
    standings: Standings,
    slack: Slack,
) -> float:
    """Move each state from its best pair to the first that ties with it.

    `gross` has the size of each value. Returns the most Q that a state gave up.
    """
    given_up = 0.0
    for state in range(np.uint32(low), np.uint32(high)):
        if standings.gap[state] > slack.widest:
            continue
        winner, top = standings.choice[state], standings.best[state]
        for pair in range(np.int64(table.first_pair[state]), winner):
            shortfall = top - q_of(table, ahead, np.uint64(pair), values)
            if shortfall <= 0 or (
                shortfall <= slack.widest
                and shortfall
                <= slack_of(table, rows, row_of(ahead, pair), pair, gross, slack)
                + slack_of(table, rows, row_of(ahead, winner), winner, gross, slack)
            ):
                standings.choice[state], given_up = pair, max(given_up, shortfall)
                break
    return given_up


class Stages(NamedTuple):
    """Backward induction's arrays. Stage k writes row k % 2 of the values, and reads the other."""

    values: Numbers
    choice: Ints
    gap: Numbers
    places: Ints  # for each stage, each choice as its place among the state's pairs
    sizes: Numbers  # for each stage, the size of the largest value that it read
    slack: Slack  # `widest` is the part of that which comes from the rewards
    rounding: float  # of a Q, as a share of the largest reward and value
    largest_reward: float
    may_end: bool


class Run(NamedTuple):
    """The stages from `first` down to `stop`, and what the stage before them found."""

    first: int
    stop: int
    span: float  # of the changes in the values
    largest: float  # of the values, in size


def back_up_stages(
    low: int, high: int, table: Table, rows: Matrix, ahead: Ahead | None, stages: Stages, run: Run
) -> tuple[float, float, float]:
    """Returns the least and the greatest change in the last stage, and the size of its values.

    An action gap shrinks by no more than the span of the last stage's changes (Hastings, 1976). So
    a state whose gap must still be open reads only its best row.
    """
    least, greatest, span, largest = 0.0, 0.0, run.span, run.largest
    of_the_reward, of_the_next_value, widest_in_rewards = stages.slack
    for stage in range(run.first, run.stop, -1):
        later, stages.sizes[stage] = stages.values[(stage + 1) % 2], largest
        standings = Standings(stages.values[stage % 2], stages.choice, stages.gap)
        widest = widest_in_rewards + 2 * of_the_next_value * largest
        drift = span + 4 * stages.rounding * (stages.largest_reward + 2 * (largest + span))
        if ahead is not None:  # noqa: SIM102 (numba drops only a branch that tests None alone)
            if stage < run.first:
                expect(0, len(ahead.value), rows, later, ahead.value)
        sweep = Sweep(0.0, 0.0, False, False, False, drift, widest)
        _, least, greatest, largest, _, least_gap = rank(
            low, high, table, ahead, None, later, standings, sweep
        )
        if not least_gap > widest:
            slack = Slack(of_the_reward, of_the_next_value, widest)
            first_tied(low, high, table, rows, ahead, later, later, standings, slack)
        for state in range(np.uint32(low), np.uint32(high)):
            place = stages.choice[state] - np.int64(table.first_pair[state])
            stages.places[stage, state] = max(place, 0)
        if stages.may_end:
            least, greatest = min(least, 0.0), max(greatest, 0.0)
        span = greatest - least
    return least, greatest, largest


HELPERS = (expected_value, q_of, chance_among, slack_of, row_of)
SUBROUTINES = (expect, rank, first_tied)
