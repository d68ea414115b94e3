"""Strongly connected components, in an order in which they can be solved one after another."""

from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import Ints, distinct, examples, gather, owners
from mdpsolve.model.process import Process
from mdpsolve.solvers.engine.choice import (
    INTERPRETED,
    LOADING_NUMBA,
    runnable,
    uses_numba,
)
from mdpsolve.solvers.graphs.links import glance, remembered, state_links, transposed
from mdpsolve.solvers.kernels import searches
from mdpsolve.solvers.kernels.structures import Links

# A component of up to this many states stays in the cache while it is swept.
SMALL_COMPONENT = 1_000
# Undiscounted, a larger one is still swept in depth-first order if its cycles all pass through no
# more than this share of its states, such as those where a run starts again.
MOST_BACKWARD = 0.2
# With more transitions than this for each state, a pass over them all costs so much more than a
# sweep under one policy that sweeping cycles never pays.
WIDE = 100
# From this many transitions, importing scipy takes less time than Tarjan's search does in Python.
WORTH_SCIPY = LOADING_NUMBA // (80 * INTERPRETED)


class Components(NamedTuple):
    order: Ints  # the states, each component after all those that it leads to
    offsets: Ints  # where each component begins in the order, and where the last ends
    height: Ints  # for each state, the most components on a path from it
    looping: bool  # whether some state may lead straight back to itself

    @property
    def are_single_states(self) -> bool:
        return len(self.offsets) > len(self.order)

    @property
    def acyclic(self) -> bool:
        return self.are_single_states and not self.looping


def small_components(process: Process) -> Components | None:
    """The components, if solving them one after another will be quick.

    The numpy engine has no quick sweeps in place, so it looks only for a process with no cycles.
    """
    if not uses_numba(process):
        return acyclic_layers(process)
    narrow = process.size <= WIDE * process.state_count
    tolerated = searches.Tolerated(
        min(SMALL_COMPONENT, process.state_count // 4) if narrow else 0,
        MOST_BACKWARD if narrow and process.undiscounted else 0.0,
    )
    memo = process.transitions.memo
    if tolerated not in memo:
        memo[tolerated] = by_tarjan(process, tolerated)
    found: Components | None = memo[tolerated]
    return found if found and (narrow or found.are_single_states) else None


def by_tarjan(process: Process, tolerated: searches.Tolerated | None = None) -> Components | None:
    count = process.state_count
    order, (offsets, height) = np.empty(count, np.int32), np.zeros((2, count + 1), np.int32)
    found, looping = runnable(searches.strong_components, process)(
        state_links(process).unsigned(),
        glance(process).upward,
        tolerated or searches.Tolerated(count, 0.0),
        order,
        offsets,
        height,
    )
    return (
        None
        if found == searches.TANGLED
        else Components(order, offsets[: found + 1], height[:-1], looping)
    )


def component_labels(process: Process) -> Ints:
    """A number for each state, which the states of one component share. They rise from 0."""
    count = process.state_count
    if not uses_numba(process) and process.size >= WORTH_SCIPY:
        from scipy.sparse import csgraph, csr_array

        offsets, targets = state_links(process)
        arrays = (np.ones(len(targets)), targets, np.append(offsets, offsets[-1]))
        graph = csr_array(arrays, (count + 1, count + 1), copy=True)
        graph.sum_duplicates()
        label = csgraph.connected_components(graph, connection="strong")[1][:-1]
    else:
        parts, label = by_tarjan(process), np.empty(count, dtype=np.int32)
        assert parts is not None
        label[parts.order] = owners(parts.offsets)
    # Numbered by their first states, they are the same whichever way they were found.
    return distinct(examples(label).take(label))[1]


@remembered
def acyclic_layers(process: Process) -> Components | None:
    return layers_up_to(process, process.state_count)


def layers_up_to(process: Process, most: int) -> Components | None:
    """Kahn's algorithm, a layer at a time: take away the states whose successors are all gone.

    None if there is a cycle, or if there are more than `most` layers.
    """
    count, links = process.state_count, state_links(process)
    going_on = np.append(~process.terminal, False).take(links.items)
    acting = np.flatnonzero(~process.terminal)
    waiting_for = np.zeros(count, np.int64)
    waiting_for[acting] = np.add.reduceat(going_on, links.offsets.take(acting), dtype=np.int32)
    layer = acting[waiting_for.take(acting) == 0]
    if not len(layer):
        return None
    sources: Links = transposed(process, links)
    layers, height = [np.flatnonzero(process.terminal)], np.zeros(count, np.int32)
    while len(layer) and len(layers) <= most:
        height[layer] = len(layers)
        layers.append(layer)
        freed = sources.items.take(gather(sources.offsets, layer)[0])
        np.subtract.at(waiting_for, freed, 1)
        freed = np.sort(freed[waiting_for.take(freed) == 0])
        layer = freed[np.diff(freed, prepend=-1) > 0]
    order = np.concatenate(layers, dtype=np.int32)
    if len(order) < count:
        return None
    found = Components(order, np.arange(count + 1, dtype=np.int32), height, looping=False)
    process.transitions.memo[acyclic_layers] = found
    return found
