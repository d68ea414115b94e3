"""Choose the engine. Both give the same answers, so this decides only how soon they come.

Loading numba costs as much as a good deal of work in numpy. So it is loaded once the work done, and
the work about to be done, would have paid for it. That is never worse than twice the best choice.
"""

import os
import sys
from functools import cache
from importlib import import_module
from importlib.util import find_spec

from mdpsolve.model.process import Process
from mdpsolve.solvers.engines.numpy_engine import NumpyEngine

# Work is counted in transitions that numpy goes over, at about three nanoseconds each.
LOADING_NUMBA = 150_000_000
LOADING_SCIPY = 50_000_000
# How many such passes one interpreted loop over the transitions is worth.
INTERPRETED = 40
# And one sweep in place, which is seldom the only one.
IN_PLACE = 20
# With no more than these, calling compiled code saves nothing.
FEW_STATES = 200
FEW_TRANSITIONS = 3_000

_work_done = 0
_solved_before = False
# Tests set this to "numpy", "scipy" or "numba", to have that engine on any model.
forced: str | None = None


def engine_for(process: Process, passes: float = 1, also: float = 0) -> NumpyEngine:
    """The engine for what would take numpy this many passes over the transitions, `also` more."""
    global _work_done
    if process.exact or forced in ("numpy", "scipy"):
        return _numpy_engine(forced == "scipy" and not process.exact)
    if forced is None:
        if is_tiny(process):
            return _numpy_engine(False)
        if _work_done < LOADING_NUMBA:
            _work_done += int(also + passes * NumpyEngine.work_of_a_pass(process))
            if _work_done < LOADING_NUMBA and "numba" not in sys.modules:
                return _numpy_engine(_work_done >= LOADING_SCIPY and not numba_is_there())
    return _compiled_engine()


def solver_pays(process: Process, sweeps_to_go: float) -> bool:
    """Whether so many more sweeps under a policy would cost more than a linear solver."""
    work_of_a_sweep = NumpyEngine.work_of_a_sweep(process)
    work = sweeps_to_go * work_of_a_sweep
    if work > engine_for(process, 0, work_of_a_sweep).work_of_an_inverse(process):
        return True
    # So much work may be worth a faster engine, whose solver is cheap.
    return work > LOADING_NUMBA and work > engine_for(process, 0, work).work_of_an_inverse(process)


def note_a_solve(process: Process) -> None:
    """A program that solves a second sizeable model is likely to go on, which repays numba."""
    global _work_done, _solved_before
    if not is_tiny(process):
        if _solved_before:
            _work_done = LOADING_NUMBA
        _solved_before = True


def is_tiny(process: Process) -> bool:
    return process.state_count <= FEW_STATES and process.transition_count <= FEW_TRANSITIONS


@cache
def numba_is_there() -> bool:
    return not os.environ.get("MDPSOLVE_NO_NUMBA") and find_spec("numba") is not None


@cache
def _numpy_engine(with_scipy: bool) -> NumpyEngine:
    return NumpyEngine(with_scipy)


@cache
def _compiled_engine() -> NumpyEngine:
    if not numba_is_there():
        return _numpy_engine(True)
    try:
        import_module("numba")
    except (ImportError, RuntimeError):  # the second, once Python has begun to shut down
        return _numpy_engine(True)
    from mdpsolve.solvers.engines.compiled.engine import CompiledEngine

    return CompiledEngine()
