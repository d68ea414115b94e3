"""The choice of method, from the structure of a process, with every constant that decides it."""

from collections.abc import Iterator
from enum import Enum

from mdpsolve.arrays import Numbers
from mdpsolve.model.process import Process
from mdpsolve.solvers import graph
from mdpsolve.solvers.engines.rows import Components, Margin, remembered
from mdpsolve.solvers.engines.selection import engine_for, is_tiny, numba_is_there
from mdpsolve.solvers.fast import wavefront
from mdpsolve.solvers.fast.estimate import Estimate
from mdpsolve.solvers.fast.modified import modified_policy_iteration

# With more transitions than this for each state, a pass over them all costs so much more than a
# sweep under one policy that only modified policy iteration pays, unless there are no cycles.
WIDE = 100
# A component of up to this many states stays in the cache while it is swept.
SMALL_COMPONENT = 1_000
# A larger one is still swept in depth-first order if its cycles all pass through no more than this
# share of its states, such as those where a run starts again. In a lattice, they are everywhere.
MOST_BACKWARD = 0.2
# The wavefront keeps each state's transitions as a table of actions by successors, which should
# have no more than this many entries for each transition.
MOST_PADDING = 3.5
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
    if ordered_components(process):
        return Method.COMPONENTS
    if not (_suits_sweeps(process) and _actions_share_successors(process)):
        return Method.MODIFIED
    layers = len(wavefront.layers(process).ends)
    if FEWEST_LAYERS <= layers <= process.state_count / NARROWEST_LAYERS:
        return Method.WAVEFRONT
    return Method.MODIFIED


def _actions_share_successors(process: Process) -> bool:
    """By a sample, whether a small table of actions by successors holds a state's transitions."""
    paddings = []
    for state in range(0, process.state_count, 1 + process.state_count // 9):
        first, last = process.first_pair[state : state + 2].tolist()
        successors = process.successor[process.first_outcome[first] : process.first_outcome[last]]
        if len(successors):
            paddings.append((last - first) * len(set(successors.tolist())) / len(successors))
    return not paddings or sorted(paddings)[len(paddings) // 2] <= MOST_PADDING


def choose_for_gain(process: Process) -> Method:
    """For the long-run average, which sweeps in place cannot find."""
    if forced is Method.POLICY_ITERATION or (is_classroom(process) and not forced):
        return Method.POLICY_ITERATION
    return Method.MODIFIED


def is_classroom(process: Process) -> bool:
    """Whether a round of exact policy iteration takes about a millisecond, or is the only way."""
    return process.exact or is_tiny(process)


def _suits_sweeps(process: Process) -> bool:
    """Where nothing ends, a sweep in place shrinks the error by little more than gamma."""
    return process.transition_count <= WIDE * process.state_count and graph.may_end(process)


@remembered
def ordered_components(process: Process) -> Components | None:
    """The strongly connected components, if solving them one after another will be quick."""
    # Without numba the search is a loop in Python, which only gamma = 1 is slow enough to repay.
    searching_pays = numba_is_there() or process.gamma == 1
    if searching_pays and process.transition_count <= WIDE * process.state_count:
        small = min(SMALL_COMPONENT, process.state_count // 4)
        return graph.components(process, small, MOST_BACKWARD)
    parts = graph.components(process, most_open=0, most_backward=0.0)
    return parts if parts and len(parts.ends) == process.state_count else None


def estimates(
    process: Process, method: Method, tolerance: float, start: Numbers | None = None
) -> Iterator[tuple[Method, Estimate]]:
    """Values whose backup changes them by no more than `tolerance`, then values at rounding.

    Sweeps in place that run out of patience hand over to modified policy iteration.
    """
    at_rest, patience = False, PATIENCE
    if process.gamma == 1 and not process.has_no_choices:
        patience = UNDISCOUNTED_PATIENCE
    elif not graph.may_end(process):
        patience = CONTINUING_PATIENCE
    if method is Method.COMPONENTS:
        parts = ordered_components(process) or graph.components(process, process.state_count, 1.0)
        assert parts is not None
        first = process.zeros() if start is None else start
        passes = 3 if len(parts.ends) == process.state_count else min(patience, PATIENCE)
        engine = engine_for(process, passes)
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
    for estimate in modified_policy_iteration(process, tolerance, start):
        yield Method.MODIFIED, estimate
