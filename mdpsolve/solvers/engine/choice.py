"""Which engine a process runs on. Nothing but the process and the installation decides that."""

import os
from dataclasses import replace
from importlib.util import find_spec

from mdpsolve.errors import InputError, keyword, missing_extra
from mdpsolve.model.process import AnyProcess, Engine, Process
from mdpsolve.solvers.engine import loading
from mdpsolve.solvers.engine.loading import Kernel

# Work is counted in the transitions that numpy goes over, at about three nanoseconds each.
# Loading numba takes as long as this much,
LOADING_NUMBA = 150_000_000
# and numpy's calls add this much to every pass over the transitions.
OVERHEAD = 3_000
# A pass by a loop in Python takes as long as this many by numpy.
INTERPRETED = 40
# A model of classroom size is solved in a few milliseconds by any method.
CLASSROOM_STATES = 200
CLASSROOM_TRANSITIONS = 3_000
# The passes to expect of a caller that does not say: a graph search or two.
USUAL_PASSES = 2 * INTERPRETED


def is_classroom(process: Process) -> bool:
    """Whether exact policy iteration is quick, or is the only way."""
    small = process.state_count <= CLASSROOM_STATES and process.size <= CLASSROOM_TRANSITIONS
    return process.exact or small


def best_engine(process: Process, work: float) -> Engine:
    """The engine that is expected to finish first, if numpy would have this much work."""
    if is_classroom(process) or work < LOADING_NUMBA or os.environ.get("MDPSOLVE_NO_NUMBA"):
        return "numpy"
    return "numba"


def work_of(process: Process, passes: float) -> float:
    return passes * (OVERHEAD + process.transitions.work)


def ready_for(process: AnyProcess, passes: float) -> AnyProcess:
    """With the engine settled for so many passes, unless the user has chosen one."""
    if process.engine != "auto":
        return process
    return replace(process, engine=best_engine(process, work_of(process, passes)))


def with_engine(process: AnyProcess, engine: str) -> AnyProcess:
    """With the engine that a user asked for."""
    if engine == "auto" or engine == process.engine:
        return process
    if engine == "numpy":
        return replace(process, engine="numpy")
    if engine != "numba":
        raise InputError(f"{keyword('engine')} is auto, numpy or numba, not {engine!r}")
    if find_spec("numba") is None:
        raise missing_extra("the numba engine", "fast")
    return replace(process, engine="numba")


def uses_numba(process: Process) -> bool:
    """Fractions need numpy, and numpy also stands in for a numba that does not work."""
    engine = process.engine
    if engine == "auto":
        engine = best_engine(process, work_of(process, USUAL_PASSES))
    return engine == "numba" and not process.exact and loading.numba_works()


def runnable(kernel: Kernel, process: Process) -> Kernel:
    """For the loops that numpy has no quick form of: compiled, or else run by Python."""
    return loading.compiled(kernel) if uses_numba(process) else loading.interpreted(kernel)
