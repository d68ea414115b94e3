"""What a model's graph decides, whatever its numbers are: who can reach what, and who can stay."""

from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import Bools, Ints, gather, mask_of, offsets_of, owners, reduce_segments
from mdpsolve.model.process import Process
from mdpsolve.solvers.bellman import WORTH_SCIPY, first_best, outcome_states
from mdpsolve.solvers.engines import engine
from mdpsolve.solvers.engines import graph_kernels as kernels


class Links(NamedTuple):
    """Lists of states or pairs, end to end."""

    offsets: Ints
    items: Ints


class Neighbours(NamedTuple):
    """For each state, the others that it may lead to, and those that may lead to it."""

    targets: Links
    sources: Links


def _transposed(model: Process, links: Links) -> Links:
    """For each state and for the end, the lists that hold it."""
    if not engine.is_compiled(model):
        offsets = offsets_of(np.bincount(links.items, minlength=model.state_count + 1))
        return Links(offsets, owners(links.offsets)[np.argsort(links.items, kind="stable")])
    offsets, items = np.zeros(model.state_count + 3, np.int32), np.empty(len(links.items), np.int32)
    engine.compiled(kernels.transpose)(*links, offsets, items)
    return Links(offsets[:-1], items)


@engine.once_per_model
def neighbours(model: Process) -> Neighbours:
    return _neighbours_under(model, None)


def _neighbours_under(model: Process, allowed: Bools | None) -> Neighbours:
    """Under the allowed pairs, or all. Only with numba is each neighbour listed just once."""
    if engine.is_compiled(model):
        offsets, items = (
            np.zeros(model.state_count + 1, np.int32),
            np.empty(model.transition_count + 1, np.int32),
        )
        usable, last_seen = all_pairs(model) if allowed is None else allowed, np.zeros_like(offsets)
        list_targets = engine.compiled(kernels.list_targets)
        list_targets(*engine.dynamics(model)[:3], usable, last_seen, offsets, items)
        targets = Links(offsets, items[: offsets[-1]])
    else:
        part = model if allowed is None else model.only(np.flatnonzero(allowed))
        targets = Links(part.first_outcome[part.first_pair], part.successor)
    return Neighbours(targets, _transposed(model, targets))


def all_pairs(model: Process) -> Bools:
    return np.ones(model.pair_count, dtype=bool)


def states_of(model: Process, pairs: Bools) -> Bools:
    return reduce_segments(np.logical_or, pairs, model.first_pair, False)


def may_enter(model: Process, states: Bools, end: bool = False) -> Bools:
    """The pairs with an outcome among the states, or at the end if `end`."""
    entering = np.append(states, end).take(model.successor)
    return reduce_segments(np.logical_or, entering, model.first_outcome, False)


def search(model: Process, sources: Links, seeds: Ints, delays: Ints) -> tuple[Ints, Ints]:
    """The states in the order that a search backward from the seeds meets them, and each depth."""
    queue, depth = np.empty(model.state_count + 1, np.int32), np.full(model.state_count + 1, -1)
    reached = engine.suited_to(model, kernels.search_backward)(
        *sources, seeds, delays, queue, depth
    )
    return queue[:reached], depth[:-1]


def distances(
    model: Process, targets: Bools, allowed: Bools | None = None, end: bool = True
) -> Ints:
    """The fewest steps in which allowed pairs may reach a target (or the end), or -1."""
    seeds = np.flatnonzero(np.append(targets, end))
    links = neighbours(model) if allowed is None else _neighbours_under(model, allowed)
    return search(model, links.sources, seeds, np.zeros_like(seeds))[1]


def approach(
    model: Process, targets: Bools, allowed: Bools | None = None, end: bool = True
) -> Ints:
    """A choice that may reach a target from wherever that is possible; -1 there and at targets.

    Each state takes the allowed pair that is likeliest to bring it closer. One that merely can
    would get there too, but after exponentially many steps.
    """
    depth = distances(model, targets, allowed, end)
    there = np.append(depth, 0 if end else -1).take(model.successor)
    closer = (there >= 0) & (there < depth[outcome_states(model)])
    chance = reduce_segments(np.add, model.probability * closer, model.first_outcome)
    chance = chance if allowed is None else np.where(allowed, chance, -1)
    return np.where(depth > 0, first_best(model, chance), -1)


def avoiding(model: Process, allowed: Bools, end: bool, refuge: Bools | None = None) -> Bools:
    """The allowed pairs with which one never comes to a state that has none, refuges aside."""
    if refuge is None and engine.is_compiled(model):
        # Often one pass shows that there is no way to stay, and saves listing every arrival.
        doomed = np.append(model.terminal, end)
        engine.compiled(kernels.mark_doomed)(*engine.dynamics(model)[:3], allowed, doomed)
        if doomed[:-1].all():
            return np.zeros_like(allowed)
    allowed = allowed.copy()
    remaining = reduce_segments(np.add, allowed.astype(np.int32), model.first_pair)
    if refuge is not None:
        remaining += refuge
    queue, seeds = (
        np.empty(model.state_count + 1, np.int32),
        np.flatnonzero(np.append(remaining == 0, end)),
    )
    queue[: len(seeds)] = seeds
    arrivals = _transposed(model, Links(model.first_outcome, model.successor))
    drop = engine.suited_to(model, kernels.drop_doomed)
    drop(*arrivals, model.pair_state, allowed, remaining, queue, len(seeds))
    return allowed


def surely_reaching(model: Process, targets: Bools) -> tuple[Bools, Bools]:
    """The states from which a target or the end can be reached for sure, and the pairs to use."""
    allowed, hopeful = all_pairs(model), np.ones(model.state_count, dtype=bool)
    reaching = distances(model, targets) >= 0
    offsets, sources = neighbours(model).sources
    if not reaching[sources[gather(offsets, np.flatnonzero(~reaching))[0]]].any():
        return reaching, np.repeat(reaching, np.diff(model.first_pair))  # sealed off, like pockets
    while (reaching != hopeful).any():
        allowed = avoiding(model, allowed & reaching[model.pair_state], False, targets)
        hopeful = targets | states_of(model, allowed)
        reaching = distances(model, targets, allowed) >= 0
    return reaching, allowed


class EndComponents(NamedTuple):
    """The largest sets of states that one can stay in, and move all around, for ever."""

    label: Ints  # for each state; -1 outside them
    inside: Bools  # the pairs that stay within their component

    def holding(self, model: Process, pairs: Bools) -> Bools:
        """The states of the components that have one of these pairs inside."""
        labels = self.label[model.pair_state[pairs & self.inside]]
        return mask_of(labels, model.state_count)[self.label] & (self.label >= 0)


def end_components(model: Process, allowed: Bools) -> EndComponents:
    """De Alfaro's algorithm: drop the pairs that leave their strong component, and repeat."""
    while allowed.any() and (allowed := avoiding(model, allowed, end=True)).any():
        pairs = np.flatnonzero(allowed)
        part = model.only(pairs)
        label = strong_components(part)
        crossing = label[part.successor] != label[outcome_states(part)]
        if not crossing.any():
            return EndComponents(np.where(part.terminal, -1, label), allowed)
        allowed[pairs[np.logical_or.reduceat(crossing, part.first_outcome[:-1])]] = False
    return EndComponents(np.full(model.state_count, -1), allowed)


def trapped(chain: Process) -> Bools:
    """The states of a Markov chain from which it never ends."""
    never: Bools = distances(chain, chain.terminal) < 0
    return never


def strong_components(model: Process) -> Ints:
    """A label for each state of a model in which no outcome ends the episode."""
    offsets = model.first_outcome[model.first_pair]
    if model.transition_count + model.state_count < WORTH_SCIPY:
        return np.array(_tarjan(offsets.tolist(), model.successor.tolist()))
    from scipy.sparse import csgraph, csr_array

    arrays = (np.ones(model.transition_count), model.successor.copy(), offsets)
    links = csr_array(arrays, shape=(model.state_count, model.state_count))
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
