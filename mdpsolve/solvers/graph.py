"""What a model's graph decides, whatever its numbers are: who can reach what, and who can stay."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from mdpsolve.arrays import Bools, Ints, mask_of, offsets_of, owners, reduce_segments
from mdpsolve.model import Model
from mdpsolve.solvers import engine
from mdpsolve.solvers import graph_kernels as kernels
from mdpsolve.solvers.backup import WORTH_SCIPY, first_best, outcome_states


class Arrivals(NamedTuple):
    """For each state and for the end, the pairs that may lead there."""

    offsets: Ints
    pairs: Ints


_arrivals: WeakKeyDictionary[Model, Arrivals] = WeakKeyDictionary()


def arrivals(model: Model) -> Arrivals:
    if model not in _arrivals:
        if engine.is_compiled(model):
            counts, pairs = np.zeros(model.end + 1, np.int32), np.empty(model.size, np.int32)
            engine.compiled(kernels.count_arrivals)(model.successor, counts)
            offsets = offsets_of(counts)
            fill = engine.compiled(kernels.list_arrivals)
            fill(model.first_outcome, model.successor, offsets.copy(), pairs)
        else:
            offsets = offsets_of(np.bincount(model.successor, minlength=model.end + 1))
            pairs = owners(model.first_outcome)[np.argsort(model.successor, kind="stable")]
        _arrivals[model] = Arrivals(offsets, pairs)
    return _arrivals[model]


def all_pairs(model: Model) -> Bools:
    return np.ones(model.pair_count, dtype=bool)


def states_of(model: Model, pairs: Bools) -> Bools:
    return reduce_segments(np.logical_or, pairs, model.first_pair, False)


def may_enter(model: Model, states: Bools, end: bool = False) -> Bools:
    """The pairs with an outcome among the states, or at the end if `end`."""
    entering = np.append(states, end).take(model.successor)
    return reduce_segments(np.logical_or, entering, model.first_outcome, False)


def _queue(states: Bools) -> tuple[Ints, int]:
    queue, seeds = np.empty(len(states), dtype=np.int32), np.flatnonzero(states)
    queue[: len(seeds)] = seeds
    return queue, len(seeds)


def distances(model: Model, targets: Bools, allowed: Bools, end: bool = True) -> Ints:
    """The fewest steps in which allowed pairs may reach a target (or the end), or -1."""
    seeds = np.append(targets, end)
    depth = seeds.astype(np.int64) - 1
    search = engine.suited_to(model, kernels.search_backward)
    search(*arrivals(model), model.pair_state, allowed, *_queue(seeds), depth)
    return depth[:-1]


def approach(model: Model, targets: Bools, allowed: Bools, end: bool = True) -> Ints:
    """A choice that may reach a target from wherever that is possible; -1 there and at targets.

    Each state takes the allowed pair that is likeliest to bring it closer. One that merely can
    would get there too, but after exponentially many steps.
    """
    depth = distances(model, targets, allowed, end)
    there = np.append(depth, 0 if end else -1).take(model.successor)
    closer = (there >= 0) & (there < depth[outcome_states(model)])
    chance = reduce_segments(np.add, model.probability * closer, model.first_outcome)
    return np.where(depth > 0, first_best(model, np.where(allowed, chance, -1)), -1)


def avoiding(model: Model, allowed: Bools, end: bool, refuge: Bools | None = None) -> Bools:
    """The allowed pairs with which one never comes to a state that has none, refuges aside."""
    allowed = allowed.copy()
    remaining = reduce_segments(np.add, allowed.astype(np.int32), model.first_pair)
    if refuge is not None:
        remaining += refuge
    doomed = _queue(np.append(remaining == 0, end))
    drop = engine.suited_to(model, kernels.drop_doomed)
    drop(*arrivals(model), model.pair_state, allowed, remaining, *doomed)
    return allowed


def surely_reaching(model: Model, targets: Bools) -> tuple[Bools, Bools]:
    """The states from which a target or the end can be reached for sure, and the pairs to use."""
    allowed, hopeful = all_pairs(model), np.ones(model.end, dtype=bool)
    while True:
        reaching = distances(model, targets, allowed) >= 0
        if (reaching == hopeful).all():
            return reaching, allowed
        allowed = avoiding(model, allowed & reaching[model.pair_state], False, targets)
        hopeful = targets | states_of(model, allowed)


class EndComponents(NamedTuple):
    """The largest sets of states that one can stay in, and move all around, for ever."""

    label: Ints  # for each state; -1 outside them
    inside: Bools  # the pairs that stay within their component

    def holding(self, model: Model, pairs: Bools) -> Bools:
        """The states of the components that have one of these pairs inside."""
        labels = self.label[model.pair_state[pairs & self.inside]]
        return mask_of(labels, model.end)[self.label] & (self.label >= 0)


def end_components(model: Model, allowed: Bools) -> EndComponents:
    """De Alfaro's algorithm: drop the pairs that leave their strong component, and repeat."""
    while allowed.any() and (allowed := avoiding(model, allowed, end=True)).any():
        pairs = np.flatnonzero(allowed)
        part = model.only(pairs)
        label = strong_components(part)
        crossing = label[part.successor] != label[outcome_states(part)]
        if not crossing.any():
            return EndComponents(np.where(part.terminal, -1, label), allowed)
        allowed[pairs[np.logical_or.reduceat(crossing, part.first_outcome[:-1])]] = False
    return EndComponents(np.full(model.end, -1), allowed)


def trapped(chain: Model) -> Bools:
    """The states of a Markov chain from which it never ends."""
    never: Bools = distances(chain, chain.terminal, all_pairs(chain)) < 0
    return never


def strong_components(model: Model) -> Ints:
    """A label for each state of a model in which no outcome ends the episode."""
    offsets = model.first_outcome[model.first_pair]
    if model.size < WORTH_SCIPY:
        return np.array(_tarjan(offsets.tolist(), model.successor.tolist()))
    from scipy.sparse import csgraph, csr_array

    arrays = (np.ones(model.size), model.successor.copy(), offsets)
    links = csr_array(arrays, shape=(model.end, model.end))
    links.sum_duplicates()
    labels: Ints = csgraph.connected_components(links, connection="strong")[1]
    return labels


def _tarjan(offsets: list[int], targets: list[int]) -> list[int]:
    """Tarjan's algorithm without recursion, so that small problems need not import scipy."""
    count = len(offsets) - 1
    label, visit, low, cursor = [-1] * count, [0] * count, [0] * count, offsets[:-1]
    open_states: list[int] = []
    clock = 0
    for root in range(count):
        path = [] if visit[root] else [root]
        while path:
            state = path[-1]
            if not visit[state]:
                visit[state] = low[state] = clock = clock + 1
                open_states.append(state)
            if cursor[state] < offsets[state + 1]:
                target = targets[cursor[state]]
                if not visit[target]:
                    path.append(target)
                    continue
                if label[target] < 0:
                    low[state] = min(low[state], low[target])
                cursor[state] += 1
                continue
            path.pop()
            while low[state] == visit[state] and label[state] < 0:
                label[open_states.pop()] = state
    return label
