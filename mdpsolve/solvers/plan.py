"""The plan for a process: which engine it runs on, and which methods are attempted, in order.

The plan follows from the process alone, so solving a model again gives the same digits.
`optimum/core.py` has the loop that runs the attempts, and stops at the first that is proved.
"""

from importlib.util import find_spec
from typing import NamedTuple

from mdpsolve.model.process import Process
from mdpsolve.model.transitions.rows import Rows
from mdpsolve.model.transitions.steps import Steps
from mdpsolve.solvers import bellman, graph
from mdpsolve.solvers.chains.library import DENSE_STATES
from mdpsolve.solvers.engine import choice
from mdpsolve.solvers.engine.choice import LOADING_NUMBA, OVERHEAD, is_classroom, uses_numba
from mdpsolve.solvers.estimates import wavefront
from mdpsolve.solvers.estimates.by_the_clock import time_left
from mdpsolve.solvers.estimates.estimate import Method
from mdpsolve.solvers.graphs.components import WIDE, layers_up_to, small_components
from mdpsolve.solvers.graphs.expansion import expanded, expanded_size
from mdpsolve.solvers.graphs.links import glance
from mdpsolve.solvers.steady_steps import steady_steps

# What the numpy engine needs, in passes over the transitions: for a process with no cycles,
PASSES_IF_ACYCLIC = 30
# for all the improvements of modified policy iteration, and for each dense solve of a small chain.
PASSES_TO_IMPROVE = 60
DENSE_SOLVES = 10
# An error shrinks from the size of the values to their rounding in this many times 1/(1 - gamma)
# sweeps.
SWEEPS_FOR_A_LIFETIME = 30
# Undiscounted, nothing says how long a policy takes. This many steps is a cautious guess.
UNDISCOUNTED_LIFETIME = 300
# A process in steps is expanded, to look for an order, if that gives no more transitions than this.
WORTH_EXPANDING = 20_000_000

# The wavefront needs actions that mostly go where they are meant to, in this share of the pairs.
STEERED = 0.6
# It keeps each state's transitions as a table of actions by successors, which should have no more
# than this many entries for each transition.
MOST_PADDING = 4
# With fewer layers than this between the ends and the farthest state, there is no wave to ride.
FEWEST_LAYERS = 20
# With fewer states than this in a layer, the process is a corridor, and an LU of it nearly exact.
NARROWEST_LAYERS = 4

# Updates of each state, after which sweeps in place have shown that the values do not flow one way.
# By then linear solves would have been cheaper.
PATIENCE = 300
# Where nothing ends, sweeps converge either at once, by extrapolation, or at the pace of gamma.
CONTINUING_PATIENCE = 25
# Undiscounted, a policy taken from unsettled values may be nearly improper, and slow to solve too.
UNDISCOUNTED_PATIENCE = 1_500
# Interval iteration may be the only hope, so it gets this many for each tenfold gain in accuracy.
INTERVAL_PATIENCE = 6_000
# It is given up after so many setbacks.
MOST_SETBACKS = 4
# Linear solves cost some 12 updates of each state for each layer. Sweeps from below get a third.
PATIENCE_FOR_A_LAYER = 4
# The time that a cautious policy can take grows exponentially with the width of the plateaus that
# it can wander on. With fewer layers than this, linear solves can still follow it.
LAYERS_FOR_PLATEAUS = 40


class Attempt(NamedTuple):
    method: Method
    patience: int = 0  # the updates of each state that sweeps may take
    # Whether to stop at the first setback, and spend nothing on slow proofs, since the next attempt
    # is the better hope.
    brief: bool = False


def with_best_engine(process: Process) -> Process:
    """With the engine that should find the optimum first, unless the user has chosen one."""
    if process.engine != "auto" or process.exact:
        return process
    return process.rebuilt(Process, engine=choice.best_engine(process, _work_for_numpy(process)))


def would_gain_from_numba(process: Process) -> bool:
    """Whether numba is the best engine for the process, but is not installed."""
    return find_spec("numba") is None and with_best_engine(process).engine == "numba"


def _work_for_numpy(process: Process) -> float:
    if is_classroom(process) or time_left(process) is not None:
        return 0
    steps, count = process.transitions, process.state_count
    if isinstance(steps, Steps):
        # On either engine, a repeated or a dense table is left to numpy's matrix products.
        if not all(isinstance(step, Rows) for step in steps.steps):
            return 0
        a_sweep: float = OVERHEAD + steps.sparse_size
        a_pass = a_sweep + process.pair_count
    else:
        a_sweep = OVERHEAD + process.size * count / max(process.pair_count, 1)
        a_pass = OVERHEAD + process.size
    lifetime = 1 / max(process.one_minus_gamma, 1 / UNDISCOUNTED_LIFETIME)
    evaluating = SWEEPS_FOR_A_LIFETIME * lifetime * a_sweep
    if count <= DENSE_STATES:
        evaluating = min(evaluating, DENSE_SOLVES * count**3 / 40)
    work = PASSES_TO_IMPROVE * a_pass + evaluating
    if process.undiscounted and not process.in_steps:  # the graph's searches are loops in Python
        work += 10 * choice.INTERPRETED * a_pass
        if work < LOADING_NUMBA and may_be_nearly_improper(process) and _is_deep(process):
            # A lake may come to interval iteration, and use up its patience at every setback.
            work += MOST_SETBACKS * INTERVAL_PATIENCE * a_pass
    if work >= LOADING_NUMBA > PASSES_IF_ACYCLIC * a_pass and not process.in_steps:
        most_layers = LOADING_NUMBA // (10 * OVERHEAD)
        if layers_up_to(process.rebuilt(Process, engine="numpy"), most_layers):
            return PASSES_IF_ACYCLIC * a_pass
    return work


def attempts_for(core: Process) -> list[Attempt]:
    """The core is what is left of a process once its infinite values are set aside."""
    careful = [Attempt(Method.POLICY_ITERATION), Attempt(Method.ELIMINATION)]
    by_intervals = [Attempt(Method.INTERVAL_ITERATION, INTERVAL_PATIENCE)] * may_be_nearly_improper(
        core
    )
    if is_classroom(core):
        return [*careful, *by_intervals]
    modified = Attempt(Method.MODIFIED)
    if time_left(core) is not None:
        return [Attempt(Method.CLOCK), modified, *careful]
    if has_an_order(core):
        return [Attempt(Method.COMPONENTS, _patience(core)), modified, *careful, *by_intervals]
    if by_intervals and _is_deep(core):
        patience = _patience_from_below(core)
        from_below = [Attempt(Method.INTERVAL_ITERATION, patience, brief=True)] * bool(patience)
        return [*from_below, modified._replace(brief=True), *by_intervals, *careful]
    if not core.in_steps and glance(core).steered >= STEERED and _is_deep(core):
        return [Attempt(Method.WAVEFRONT, _patience(core)), modified, *careful]
    return [modified, *careful, *by_intervals]


def may_be_nearly_improper(core: Process) -> bool:
    """Whether nothing keeps a policy from taking astronomically long to end."""
    if not core.undiscounted or core.has_no_choices:
        return False
    parts = None if core.in_steps or is_classroom(core) else small_components(core)
    if time_left(core) is not None or (parts and parts.acyclic):
        return False
    return not steady_steps(core)


def has_room_for_plateaus(core: Process) -> bool:
    return len(wavefront.layers(core).ends) >= LAYERS_FOR_PLATEAUS


def has_an_order(core: Process) -> bool:
    """Whether its components are small or, for one in steps, whether it has no cycles."""
    if not isinstance(core.transitions, Steps):
        return small_components(core) is not None
    if not graph.may_end(core) or expanded_size(core.transitions) > WORTH_EXPANDING:
        return False
    going_on = bellman.expect(core, (~core.terminal).astype(float)) > 0
    has_a_last_stage = (~graph.states_of(core, going_on) & ~core.terminal).any()
    return bool(has_a_last_stage) and small_components(expanded(core)) is not None


def _is_deep(core: Process) -> bool:
    """Whether it is a lattice with many layers between its ends, as a maze is."""
    if core.size > WIDE * core.state_count or not wavefront.may_be_deep(core):
        return False
    if uses_numba(core) and not _actions_share_successors(core):
        return False
    return FEWEST_LAYERS <= len(wavefront.layers(core).ends) <= core.state_count / NARROWEST_LAYERS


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


def _patience(core: Process) -> int:
    if may_be_nearly_improper(core):
        return UNDISCOUNTED_PATIENCE
    return PATIENCE if graph.may_end(core) else CONTINUING_PATIENCE


def _patience_from_below(core: Process) -> int:
    if glance(core).steered >= STEERED:
        return UNDISCOUNTED_PATIENCE
    if not has_room_for_plateaus(core):
        return 0
    return max(PATIENCE, PATIENCE_FOR_A_LAYER * len(wavefront.layers(core).ends))
