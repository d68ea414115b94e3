"""Where a Markov chain ends up, from a given start, with a proved error for every chance.

It either ends, or enters a closed class and stays there. A class's long-run shares are the visits
on a round trip from one of its states, divided by the trip's length, which is right for periodic
classes too.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import EPSILON, Bools, Ints, Number, Numbers, mask_of, offsets_of, pick, sum_by
from mdpsolve.errors import NoAnswer
from mdpsolve.model.process import MarkovChain
from mdpsolve.model.transitions.rows import Rows
from mdpsolve.solvers import graph
from mdpsolve.solvers.bellman import outcome_states
from mdpsolve.solvers.chains.linear import Bounded, LinearSystem
from mdpsolve.solvers.chains.long_run import busiest_states, hubs_of


class Fate(NamedTuple):
    """Each array has an entry for each state."""

    endings: Bounded  # the chance that the episode ends there
    shares: Bounded  # the long-run share of time spent there by episodes that never end
    visits: Bounded | None  # the expected steps from there outside the classes, if it needed them
    closed_class: Ints  # numbered from 0; -1 outside them


class Wait(NamedTuple):
    """The steps that a chain takes before it settles."""

    steps: Number  # expected
    steps_error: float  # infinite where `steps` is only a lower bound
    shares: Bounded  # of those steps, by state


def fate(chain: MarkovChain, start: Numbers, place: Ints, careful: bool = False) -> Fate:
    """`place` has the state that each outcome is counted in: for most, simply its successor.

    The start must reach every state that has a row. `careful` is as for `LinearSystem.visits`.
    """
    chain = chain.rebuilt(MarkovChain, gamma=Fraction(1))
    label = graph.closed_classes(chain)
    recurrent = label >= 0
    classes = int(label.max()) + 1
    nothing = Bounded(chain.zeros(), np.zeros(chain.state_count))
    ends = np.append(chain.terminal, True)[chain.successor]
    ended_at_once = np.where(chain.terminal, start, chain.zeros())
    if classes == 1 and not ends.any() and not ended_at_once.any():
        return Fate(nothing, _stationary(chain, label, careful), None, label)

    transient = chain.only(np.flatnonzero(~recurrent[chain.pair_state]))
    visits = LinearSystem(transient).visits(start, careful)
    endings = _arrivals(chain, visits, ended_at_once, np.where(ends, place, -1))
    if not classes:
        return Fate(endings, nothing, visits, label)
    class_entered = np.append(label, -1)[chain.successor]
    began_in_class = sum_by(label[recurrent], start[recurrent], classes)
    entered = _arrivals(chain, visits, began_in_class, class_entered)
    chance, chance_error = pick(entered.values, label), pick(entered.errors, label)
    within = _stationary(chain, label, careful)
    errors = chance_error * (within.values + within.errors) + chance * within.errors
    return Fate(endings, Bounded(chance * within.values, errors.astype(float)), visits, label)


def wait_in(
    unsettled: Bools, chain: MarkovChain, start: Numbers, visits: Bounded | None, careful: bool
) -> Wait:
    """The time in some states that are left for good. `visits` are those of its `fate`."""
    chain = chain.rebuilt(MarkovChain, gamma=Fraction(1))
    try:
        if visits is None:
            waiting = chain.only(np.flatnonzero(unsettled[chain.pair_state]))
            visits = LinearSystem(waiting).visits(start, careful)
    except NoAnswer:
        if unsettled.all():
            raise
        return _by_starting_again(unsettled, chain, start, careful)
    return _wait_of(chain, unsettled, visits)


def in_the_first(count: int, chain: MarkovChain, wait: Wait) -> Wait:
    """The part of a wait that is spent in the first so many states."""
    if count == chain.state_count:
        return wait
    share, error, shares = _wait_of(chain, np.arange(chain.state_count) < count, wait.shares)
    steps_error = wait.steps_error + wait.steps * error
    return Wait(wait.steps * share, steps_error, Bounded(*(each[:count] for each in shares)))


def _wait_of(chain: MarkovChain, unsettled: Bools, visits: Bounded) -> Wait:
    counts = np.where(unsettled, visits.values, chain.zeros())
    errors = np.where(unsettled, visits.errors, 0)
    total = counts.sum()
    if chain.exact:
        return Wait(total, 0.0, Bounded(counts / total, errors))
    total_error = float(errors.sum() + _rounding(chain) * total)
    if not total_error < total:
        raise NoAnswer("the steps before the long run are so few that rounding hides them")
    shares = counts / total
    errors = (errors + shares * total_error) / (total - total_error) + EPSILON * shares
    return Wait(total, total_error, Bounded(shares, errors))


def _by_starting_again(unsettled: Bools, chain: MarkovChain, start: Numbers, careful: bool) -> Wait:
    """For a wait too long to count.

    Let the chain start again whenever it settles. Its stationary distribution is then in
    proportion to the visits of one wait, in which the one settled state is visited once.
    """
    settled = int(np.argmin(unsettled))
    waiting = chain.only(np.flatnonzero(unsettled[chain.pair_state]))
    firsts = np.flatnonzero(unsettled & (start > 0))
    chance = start[firsts].sum()
    source = np.append(outcome_states(waiting), np.full(len(firsts), settled))
    goes_on = np.append(unsettled, False)[waiting.successor]
    successor = np.append(np.where(goes_on, waiting.successor, settled), firsts)
    order, counts = np.argsort(source, kind="stable"), np.bincount(source, minlength=len(start))
    chances = np.append(waiting.probability, start[firsts] / chance)[order]
    nothing = np.zeros(np.count_nonzero(counts))
    again = chain.rebuilt(
        MarkovChain,
        first_pair=offsets_of(counts > 0),
        transitions=Rows(
            offsets_of(counts[counts > 0]), successor[order].astype(np.int32), chances
        ),
        reward=nothing,
        reward_magnitude=nothing,
    )
    stationary = _stationary(again, np.where(counts > 0, 0, -1), careful)
    total, total_error, shares = _wait_of(again, unsettled, stationary)
    # The share of the settled state may be too small to tell from 0, or even to be a float.
    once = stationary.values[settled] + stationary.errors[settled] + np.finfo(float).tiny
    return Wait(chance * (total - total_error) / once * (1 - _rounding(again)), np.inf, shares)


def _arrivals(chain: MarkovChain, visits: Bounded, at_once: Numbers, group: Ints) -> Bounded:
    """How often the outcomes of each group happen. Those of group -1 are not counted."""
    counted = group >= 0
    source, chance = outcome_states(chain)[counted], chain.probability[counted]
    totals = at_once + sum_by(group[counted], visits.values[source] * chance, len(at_once))
    if chain.exact:
        return Bounded(totals, np.zeros(len(totals)))
    errors = sum_by(group[counted], visits.errors[source] * chance, len(totals))
    return Bounded(totals, errors + _rounding(chain) * totals)


def _stationary(chain: MarkovChain, label: Ints, careful: bool) -> Bounded:
    """The stationary distribution of each closed class, all in one array."""
    hubs = hubs_of(chain, label)
    try:
        return _by_round_trips(chain, label, hubs, careful)
    except NoAnswer:
        busier = busiest_states(chain, label, hubs)
        if set(busier.tolist()) == set(hubs.tolist()):
            raise
        return _by_round_trips(chain, label, busier, careful)


def _by_round_trips(chain: MarkovChain, label: Ints, hubs: Ints, careful: bool) -> Bounded:
    count, recurrent = chain.state_count, label >= 0
    is_hub = mask_of(hubs, count)
    from_hub = is_hub[outcome_states(chain)]
    first_step = sum_by(chain.successor[from_hub], chain.probability[from_hub], count)
    away = chain.only(np.flatnonzero((recurrent & ~is_hub)[chain.pair_state]))
    visits, errors = LinearSystem(away).visits(first_step, careful)
    visits[is_hub] = chain.number(1)

    def class_total(by_state: Numbers) -> Numbers:
        return pick(sum_by(label[recurrent], by_state[recurrent], count), label, 1)

    trip_length = class_total(visits)
    shares = visits / trip_length
    if chain.exact:
        return Bounded(shares, errors)
    length_error = np.where(recurrent, class_total(errors), 0)
    shortest = np.maximum(trip_length - length_error, 1)  # the step from the hub is certain
    return Bounded(shares, (errors + shares * length_error) / shortest + _rounding(chain) * shares)


def _rounding(chain: MarkovChain) -> float:
    """The relative error of any sum over the chain's outcomes whose terms are not negative."""
    return EPSILON * (chain.transition_count + 4)
