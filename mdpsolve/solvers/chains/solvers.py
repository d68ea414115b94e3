"""Choose a linear solver for a policy's chain.

No solver is trusted: its callers check residuals.
"""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from mdpsolve.arrays import Ints, Numbers
from mdpsolve.model.process import Process
from mdpsolve.model.transitions.steps import Steps
from mdpsolve.solvers import graph
from mdpsolve.solvers.bellman import outcome_states
from mdpsolve.solvers.chains import library
from mdpsolve.solvers.chains.library import IllConditioned, Solver
from mdpsolve.solvers.engine.choice import CLASSROOM_STATES, uses_numba
from mdpsolve.solvers.graphs.links import glance
from mdpsolve.solvers.kernels.structures import Matrix, System

if TYPE_CHECKING:
    from mdpsolve.solvers.chains.preconditioned import PreconditionedSolver

# A chain in steps is multiplied out if that gives no more transitions than this many times the work
# of going through its steps. Rows allow a preconditioner, and an LU.
WORTH_WRITING_OUT = 8
# If no transition jumps over more states than this, as in a queue, an LU has hardly any fill.
NARROW_BAND = 30
# An LU that is nearly dense is not tried on more states than this.
LARGEST_DENSE_LU = 10_000


class PolicySolver:
    """Solvers of (1 + damping) I - gamma P for one policy after another.

    It learns as it goes: a way that has failed is not tried for the later policies.
    """

    def __init__(self, process: Process) -> None:
        self._process = process
        self._krylov_has_failed = False
        self._preconditioned: PreconditionedSolver | None = None

    def of(self, choice: Ints, damping: float = 0.0, values: Numbers | None = None) -> Solver:
        """Undamped, the choice must be discounted or sure to end. The values are only a hint."""
        process = self._process
        if uses_numba(process) and (
            whole := with_rows_in_place(process, choice, WORTH_WRITING_OUT)
        ):
            return self._compiled(whole, choice, damping, values)
        chain = process.following(choice)
        if self._is_for_krylov(chain):
            return self._by_krylov(chain, damping, lambda: self.of(choice, damping, values))
        if uses_numba(process):
            return self._compiled(chain.written_out(), chain.first_choice(), damping, values)
        if _is_too_tangled(chain):
            return library.krylov_solver(chain, damping)
        return library.direct_solver(chain, damping)

    def _is_for_krylov(self, chain: Process) -> bool:
        steps = chain.transitions
        if self._krylov_has_failed or chain.state_count <= CLASSROOM_STATES:
            return False
        if not uses_numba(chain) and chain.state_count <= library.DENSE_STATES:
            return False
        if isinstance(steps, Steps) and steps.likely_transitions > WORTH_WRITING_OUT * steps.work:
            return True
        if uses_numba(chain) or chain.state_count <= library.DIRECT_STATES:
            return False
        if chain.in_steps:
            return True
        moving = chain.successor != chain.episode_end
        jumps = np.abs(chain.successor - outcome_states(chain))
        return bool(jumps.max(initial=0, where=moving) > NARROW_BAND)

    def _by_krylov(self, chain: Process, damping: float, otherwise: Callable[[], Solver]) -> Solver:
        solver = library.krylov_solver(with_cheapest_sweeps(chain), damping)

        def solve(right_side: Numbers, reduction: float) -> Numbers:
            nonlocal solver
            try:
                return solver(right_side, reduction)
            except IllConditioned:
                if self._krylov_has_failed:
                    raise
                self._krylov_has_failed = True
                solver = otherwise()
                return solver(right_side, reduction)

        return solve

    def _compiled(
        self, process: Process, choice: Ints, damping: float, values: Numbers | None
    ) -> Solver:
        from mdpsolve.solvers.chains.preconditioned import PreconditionedSolver

        if self._preconditioned is None:
            self._preconditioned = PreconditionedSolver(
                process.state_count, glance(process).shuffled
            )
        row_sum = process.one_minus_gamma + damping
        return self._preconditioned.of(
            System(Matrix.of(process.rows), choice, process.discount, row_sum), values
        )


def with_rows_in_place(process: Process, choice: Ints, leeway: float) -> Process | None:
    """The process with a row for each pair, if it has those already and they are not too long.

    A kernel reads a policy's rows where they lie. That beats going through the steps unless those
    rows are more than `leeway` times the steps' work.
    """
    steps = process.transitions
    if not isinstance(steps, Steps):
        return process
    if steps.known_rows is None:
        return None
    ends = steps.known_rows.first_outcome
    size = (ends.take(choice + 1) - ends.take(choice, mode="clip")).sum()
    work = steps.work - steps.row_count + process.state_count
    return process.written_out() if size <= leeway * work else None


def with_cheapest_sweeps(chain: Process) -> Process:
    """One policy may use so few of the steps' rows that its own rows are less to read."""
    steps = chain.transitions
    if isinstance(steps, Steps) and len(steps.steps) ** 2 * steps.likely_transitions < steps.work:
        return chain.written_out()
    return chain


def solvers_for(chain: Process, hint: Numbers | None = None) -> Iterator[Callable[[], Solver]]:
    """Ways to make a solver for one chain, in the order in which to try them."""
    if chain.state_count > CLASSROOM_STATES:
        yield lambda: PolicySolver(chain).of(chain.first_choice(), values=hint)
    if not _is_too_tangled(chain):
        yield lambda: library.direct_solver(chain)
    else:
        yield lambda: library.krylov_solver(chain)


def _is_too_tangled(chain: Process) -> bool:
    """Whether most states lie a few steps from any one, which makes an LU nearly dense."""
    if chain.pair_count <= LARGEST_DENSE_LU:
        return False
    middle = chain.pair_state[chain.pair_count // 2 :][:1]
    depth = graph.steps_to_reach(chain, middle)[chain.pair_state]
    near = (depth >= 0) & (depth <= 1.5 * np.log2(chain.pair_count))
    return bool(np.count_nonzero(near) > chain.pair_count / 2)
