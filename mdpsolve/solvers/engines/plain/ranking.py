"""From a number for each pair to each state's best, by whatever numpy does fastest."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import Ints, Numbers, pick
from mdpsolve.model.process import Process
from mdpsolve.solvers.engines.kernels.backups import NOISE
from mdpsolve.solvers.engines.rows import Standings, Summary, remembered


def largest(process: Process, by_pair: Numbers) -> Numbers:
    """Each state's largest number, and 0 at terminals."""
    states, starts, width = acting(process)
    if width > 1:
        found = reduce(np.maximum, by_pair.reshape(-1, width).T)
    elif _few_actions(process):
        found = reduce(np.maximum, (by_pair.take(pairs) for pairs in _few_actions(process)))
    else:
        found = np.maximum.reduceat(by_pair, starts)
    if len(states) == process.state_count:
        return found
    by_state = np.zeros(process.state_count, dtype=by_pair.dtype)
    by_state[states] = found
    return by_state


def rank(
    process: Process,
    q: Numbers,
    values: Numbers,
    standings: Standings,
    gain: float,
    negligible: float,
) -> Summary:
    """An engine's `rank`, from the Q of these values. It spoils `q`."""
    best = _best(process, q)
    attaining = np.flatnonzero(q >= np.repeat(best, pair_counts(process)))
    winners = _first_in_each_state(process, attaining)
    states: Ints | slice = acting(process).states
    if len(winners) == process.state_count:
        states = slice(process.state_count)
    top, held = best[states], standings.choice[states]
    moving = np.flatnonzero(winners != held)
    gained = top[moving] - pick(q, held[moving], -np.inf)
    moved = np.count_nonzero(gained > negligible + NOISE * np.abs(top[moving]))
    q[winners] = -np.inf
    lead, top = top - largest(process, q)[states], top - gain
    standings.lead.fill(np.inf)
    standings.best[states], standings.choice[states], standings.lead[states] = top, winners, lead

    change, sizes = top - values[states], np.abs(top)
    least, greatest = change.min(initial=np.inf), change.max(initial=-np.inf)
    if np.isnan(least):
        least, greatest = -np.inf, np.inf
    smallest = sizes.min(initial=np.inf) or np.where(sizes > 0, sizes, np.inf).min()
    least_lead = lead.min(initial=np.inf)
    return Summary(int(moved), least, greatest, sizes.max(initial=0), smallest, least_lead)


def best_and_close(process: Process, q: Numbers, widest: float) -> Standings:
    """With a lead of 0 where another pair is within `widest` of the best, and inf elsewhere."""
    best, states = _best(process, q), acting(process).states
    lead, choice = np.full(len(best), np.inf), np.full(len(best), -1)
    near = np.flatnonzero(q >= np.repeat(best - widest, pair_counts(process)))
    if len(near) > len(states):
        owner = process.pair_state.take(near)
        lead[owner[1:][owner[1:] == owner[:-1]]] = 0
        near = _first_in_each_state(process, near[q.take(near) >= best.take(owner)])
    choice[states if len(states) < len(best) else slice(None)] = near
    return Standings(best, choice, lead)


def _best(process: Process, q: Numbers) -> Numbers:
    best = largest(process, q)
    if np.isnan(best).any():  # inf - inf is never the best
        q[np.isnan(q)] = -np.inf
        best = largest(process, q)
    return best


def _first_in_each_state(process: Process, pairs: Ints) -> Ints:
    """The pairs rise, and each state that acts has at least one."""
    if len(pairs) == len(acting(process).states):
        return pairs
    states = process.pair_state.take(pairs)
    first: Ints = pairs[np.append(True, states[1:] != states[:-1])]
    return first


class Acting(NamedTuple):
    states: Ints
    first_pairs: Ints
    width: int  # the number of actions, if many states all have the same few, and else 0


@remembered
def acting(process: Process) -> Acting:
    states = np.flatnonzero(~process.terminal)
    counts = pair_counts(process)[states]
    few = len(states) >= 1_000 and counts[0] <= 8 and (counts == counts[0]).all()
    return Acting(states, process.first_pair[states].astype(np.intp), int(counts[0]) if few else 0)


@remembered
def _few_actions(process: Process) -> list[Ints]:
    """Each state's first pair, its second or else its last, and so on, if many states have few."""
    states, first_pairs, _ = acting(process)
    counts = pair_counts(process)[states]
    if len(states) < 1_000 or counts.max() > 6:
        return []
    return [first_pairs + np.minimum(place, counts - 1) for place in range(counts.max())]


@remembered
def pair_counts(process: Process) -> Ints:
    return np.diff(process.first_pair).astype(np.intp)
