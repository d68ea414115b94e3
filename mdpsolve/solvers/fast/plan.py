"""The choice of method, from the structure of a process, with every constant that decides it."""

from collections.abc import Iterator
from enum import Enum

import numpy as np

from mdpsolve.arrays import Numbers
from mdpsolve.model.process import Process
from mdpsolve.solvers import bellman, graph
from mdpsolve.solvers.engines.rows import Components, Margin, remembered
from mdpsolve.solvers.engines.selection import engine_for, is_tiny, numba_is_there
from mdpsolve.solvers.fast import wavefront
from mdpsolve.solvers.fast.estimate import Estimate
from mdpsolve.solvers.fast.modified import MOST_ROUNDS, modified_policy_iteration
from mdpsolve.solvers.fast.rough_improvement import WORTH_CLIMBING

# With more transitions than this for each state, a pass over them all costs so much more than a
# sweep under one policy that only modified policy iteration pays, unless there are no cycles.
WIDE = 100
# About how many of those that method makes: without climbing, and with it.
FULL_PASSES = (6, 3)
# The wavefront needs actions that mostly go where they are meant to, in this share of the pairs.
STEERED = 0.6
# A component of up to this many states stays in the cache while it is swept.
SMALL_COMPONENT = 1_000
# Undiscounted, a larger one is still swept in depth-first order if its cycles all pass through no
# more than this share of its states, such as those where a run starts again.
MOST_BACKWARD = 0.2
# The wavefront keeps each state's transitions as a table of actions by successors, which should
# have no more than this many entries for each transition.
MOST_PADDING = 4
# With fewer layers than this between the ends and the farthest state, there is no wave to ride.
FEWEST_LAYERS = 20
# With fewer states than this in a layer, the process is a corridor, and an LU of it nearly exact.
NARROWEST_LAYERS = 4
# Updates for each state, after which sweeps in place have shown that the values do not flow one
# way. By then linear solves would have been cheaper.
PATIENCE = 300
# Where nothing ends, sweeps converge either at once, by extrapolation, or at the pace of gamma.
CONTINUING_PATIENCE = 25
# Undiscounted, a policy taken from unsettled values may dawdle, which makes its solve slow too.
UNDISCOUNTED_PATIENCE = 1_500
# The same, for each tenfold gain in accuracy, where no bound on the steps to come is known. Linear
# solves may be of no use there, so sweeps get far longer, and more tries if all else fails.
ENCLOSING_PATIENCE = 6_000
MOST_ENCLOSING_ATTEMPTS = 4
# A lake's linear solves cost some 12 updates of each state for each layer. Sweeps get a third.
PATIENCE_FOR_A_LAYER = 4
# The time that a careful policy can take grows exponentially with the width of the plateaus. With
# so many layers, and this share of the states on them, an enclosure is the only hope.
LAYERS_TO_DAWDLE_IN = 40
PLATEAU_SHARE = 0.1


class Method(Enum):
    POLICY_ITERATION = "policy iteration"
    COMPONENTS = "sweeps over the components in order"
    WAVEFRONT = "wavefront sweeps"
    MODIFIED = "modified policy iteration"


# Tests and benchmarks set this, to have one method on any model.
forced: Method | None = None


def choose(process: Process) -> Method:
    if forced:
        return forced
    if is_classroom(process):
        return Method.POLICY_ITERATION
    climbing = process.pair_count >= WORTH_CLIMBING * process.state_count
    engine_for(process, passes=0).share_rows(process, FULL_PASSES[climbing])
    if ordered_components(process):
        return Method.COMPONENTS
    steered = graph.glance(process).steered >= STEERED
    return Method.WAVEFRONT if steered and is_deep(process) else Method.MODIFIED


def repays_a_search(process: Process, method: Method) -> bool:
    """Whether one more pass over the graph is cheap beside what the method will take."""
    if method is Method.POLICY_ITERATION or process.transition_count > WIDE * process.state_count:
        return False
    parts = process.memo.get(Components)
    return not parts or len(parts.ends) < process.state_count


def is_deep(process: Process) -> bool:
    """Whether it is like a maze or a lake: a lattice with many layers between its ends."""
    if forced:
        return forced is Method.WAVEFRONT
    narrow = process.transition_count <= WIDE * process.state_count
    if not (narrow and wavefront.may_be_deep(process) and _actions_share_successors(process)):
        return False
    layers = len(wavefront.layers(process).ends)
    return FEWEST_LAYERS <= layers <= process.state_count / NARROWEST_LAYERS


def patience_from_below(process: Process) -> int:
    """The updates of each state that a lake's sweeps get before linear solves are tried."""
    if forced or graph.glance(process).steered >= STEERED:
        return UNDISCOUNTED_PATIENCE
    layers = len(wavefront.layers(process).ends)
    return max(PATIENCE, PATIENCE_FOR_A_LAYER * layers) if _is_very_deep(process) else 0


def _is_very_deep(process: Process) -> bool:
    return len(wavefront.layers(process).ends) >= LAYERS_TO_DAWDLE_IN


def has_plateaus(process: Process, estimate: Estimate, residual: float) -> bool:
    """Whether many states of a deep process can put off the end at almost no loss."""
    if forced:
        return True
    ranking = estimate.ranking or bellman.rank(process, estimate.values)
    lead, worth_reaching = ranking.lead, np.abs(estimate.values) > 1e4 * residual
    level = int(np.count_nonzero((lead > 0) & (lead < 10 * residual) & worth_reaching))
    return _is_very_deep(process) and level > PLATEAU_SHARE * process.state_count


def _actions_share_successors(process: Process) -> bool:
    """By a sample, whether a small table of actions by successors holds a state's transitions."""
    paddings = []
    for state in range(0, process.state_count, 1 + process.state_count // 9):
        first, last = process.first_pair[state : state + 2].tolist()
        successors = process.successor[process.first_outcome[first] : process.first_outcome[last]]
        if len(successors):
            actions, targets = last - first, len(set(successors.tolist()) - {state})
            paddings.append(max(actions, 4) * max(targets, 4) / len(successors))
    return not paddings or sorted(paddings)[len(paddings) // 2] <= MOST_PADDING


def choose_for_gain(process: Process) -> Method:
    """For the long-run average, which sweeps in place cannot find."""
    if forced is Method.POLICY_ITERATION or (is_classroom(process) and not forced):
        return Method.POLICY_ITERATION
    return Method.MODIFIED


def is_classroom(process: Process) -> bool:
    """Whether a round of exact policy iteration takes about a millisecond, or is the only way."""
    return process.exact or is_tiny(process)


@remembered
def ordered_components(process: Process) -> Components | None:
    """The strongly connected components, if solving them one after another will be quick."""
    # Without numba the search is a loop in Python, which only gamma = 1 is slow enough to repay.
    searching_pays = numba_is_there() or process.undiscounted
    if searching_pays and process.transition_count <= WIDE * process.state_count:
        small = min(SMALL_COMPONENT, process.state_count // 4)
        return graph.components(process, small, MOST_BACKWARD if process.undiscounted else 0.0)
    parts = graph.components(process, most_open=0)
    return parts if parts and len(parts.ends) == process.state_count else None


def estimates(
    process: Process,
    method: Method,
    tolerance: float,
    start: Numbers | None = None,
    most_rounds: int = MOST_ROUNDS,
) -> Iterator[tuple[Method, Estimate]]:
    """Values whose backup changes them by no more than `tolerance`, then values at rounding.

    Sweeps in place that run out of patience hand over to modified policy iteration.
    """
    at_rest, patience = False, PATIENCE
    if process.undiscounted and not process.has_no_choices:
        patience = UNDISCOUNTED_PATIENCE
    elif not graph.may_end(process):
        patience = CONTINUING_PATIENCE
    if method is Method.COMPONENTS:
        parts = ordered_components(process) or graph.components(process, process.state_count)
        assert parts is not None
        first = process.zeros() if start is None else start
        passes = 3 if len(parts.ends) == process.state_count else min(patience, PATIENCE)
        engine = engine_for(process, passes)
        if parts.acyclic and (ranking := engine.in_one_pass(process, parts)):
            yield method, Estimate(ranking.best, ranking, rounds=1, at_rounding=True)
            return
        start, at_rest = engine.settle(process, parts, first, tolerance, patience)
    elif method is Method.WAVEFRONT:
        window = wavefront.window(process, start)
        at_rest = window.slide(Margin(tolerance), None, patience)
        start = window.values()
    if at_rest:
        assert start is not None
        yield method, Estimate(start, None, rounds=1, at_rounding=not tolerance)
        if not tolerance:
            return
        tolerance = 0.0
    for estimate in modified_policy_iteration(process, tolerance, start, most_rounds):
        yield Method.MODIFIED, estimate
