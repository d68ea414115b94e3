"""Linear solvers for I - gamma P of a Markov chain, by numpy and scipy."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mdpsolve.arrays import Ints, Numbers, padded, sum_by
from mdpsolve.model.process import Process
from mdpsolve.model.transitions.steps import Steps
from mdpsolve.solvers import bellman, graph

# From a right side, a solution whose residual is smaller by at least the factor that is given.
Solver = Callable[[Numbers, float], Numbers]

# Up to this many states, a dense inverse takes less time than importing scipy for a sparse LU.
DENSE_STATES = 1_000
# Up to this many, a sparse LU of a chain with short rows is quick, whatever its fill.
DIRECT_STATES = 2_500
# Steps are applied to all the columns of a matrix at once if that takes no more products than this.
MOST_DENSE_PRODUCTS = 3_000_000
# An iterative solve that cuts the residual by less than this has failed.
LEAST_REDUCTION = 0.5


class IllConditioned(Exception):
    """A chain that a solver cannot solve."""


class Entries(NamedTuple):
    rows: Ints
    columns: Ints
    values: Numbers


def most_krylov_steps(states: int) -> int:
    """The steps grow with a chain's width, which for a lattice is the root of its size."""
    return 100 + 2 * int(np.sqrt(states))


def direct_solver(chain: Process, damping: float = 0.0) -> Solver:
    """For (1 + damping) I - gamma P, as all the solvers are."""
    count = chain.state_count
    try:
        if count <= DENSE_STATES:
            solve = np.linalg.inv(_dense(chain, damping)).dot
        else:
            from scipy.sparse import csc_array
            from scipy.sparse.linalg import splu

            rows, columns, values = _entries(chain, damping)
            # An M-matrix needs no pivoting, which leaves the order free to keep the fill low.
            solve = splu(
                csc_array((values, (rows, columns)), shape=(count, count)),
                permc_spec="MMD_AT_PLUS_A" if count > DIRECT_STATES else "COLAMD",
                diag_pivot_thresh=0,
                options={"SymmetricMode": True},
            ).solve
    except (np.linalg.LinAlgError, RuntimeError):
        raise IllConditioned from None
    return lambda right_side, _: finite(solve(right_side))


def krylov_solver(chain: Process, damping: float = 0.0) -> Solver:
    """BiCGSTAB. It needs only expected values, so a chain in steps is not multiplied out.

    Where nothing ends, the slowest part of a solution is a constant. Adding the mean of x to each
    equation makes that part as quick as any, and it is put back at the end (deflation).
    """
    from scipy.sparse.linalg import LinearOperator, bicgstab

    count, acting = chain.state_count, np.flatnonzero(~chain.terminal)
    deflated = not graph.may_end(chain)
    matrix = None if chain.in_steps else chain.rows.as_scipy(count + 1)

    def times(x: Numbers) -> Numbers:
        product = (1 + damping) * x + (x.mean() if deflated else 0)
        ahead = bellman.expect(chain, x, repeated=True) if matrix is None else matrix @ padded(x)
        product[acting] -= chain.discount * ahead
        return product

    operator: Any = LinearOperator((count, count), times, dtype=float)

    @np.errstate(all="ignore")
    def solve(right_side: Numbers, reduction: float) -> Numbers:
        scale = np.abs(right_side).max() or 1.0  # tiny right sides would underflow when squared
        scaled = right_side / scale
        # A right side that is 0 nearly everywhere makes BiCGSTAB break down, unless it has a start.
        start = np.where(chain.terminal, 0, np.sin(np.arange(count))) * np.abs(scaled).mean() / 100
        x, _ = bicgstab(
            operator, scaled, x0=start, rtol=reduction, maxiter=most_krylov_steps(count)
        )
        if not np.linalg.norm(scaled - times(x)) <= max(reduction, 1e-3) * 2 * np.linalg.norm(
            scaled
        ):
            raise IllConditioned
        return finite(
            scale * (x + (x.mean() / (chain.one_minus_gamma + damping) if deflated else 0))
        )

    return solve


def finite(solution: Numbers) -> Numbers:
    if not np.isfinite(solution).all():
        raise IllConditioned
    return solution


def _dense(chain: Process, damping: float) -> Numbers:
    """The matrix of `_entries`. Steps give it soonest by being applied to an identity matrix."""
    count, steps = chain.state_count, chain.transitions
    if not isinstance(steps, Steps) or steps.size * count > MOST_DENSE_PRODUCTS:
        rows, columns, values = _entries(chain, damping)
        return sum_by(rows * count + columns, values, count**2).reshape(count, count)
    moves = np.zeros((count, count + 1))
    moves[~chain.terminal] = chain.discount * steps.times(np.identity(count + 1))
    np.fill_diagonal(moves, 0)
    leaving = chain.one_minus_gamma + damping + moves.sum(axis=1)
    matrix: Numbers = -moves[:, :count] * ~chain.terminal
    np.fill_diagonal(matrix, np.where(chain.terminal, 1, leaving))
    return matrix


def _entries(chain: Process, damping: float) -> Entries:
    """Each diagonal entry is a sum of chances of leaving, so that nothing cancels in it."""
    source, states = bellman.outcome_states(chain), np.arange(chain.state_count, dtype=np.int32)
    chance, moving = chain.discount * chain.probability, chain.successor != source
    leaving = np.bincount(source, chance * moving, chain.state_count)
    diagonal = np.where(chain.terminal, 1, chain.one_minus_gamma + damping + leaving)
    moving &= ~np.append(chain.terminal, True)[chain.successor]
    return Entries(
        np.concatenate((states, source[moving])),
        np.concatenate((states, chain.successor[moving])),
        np.concatenate((diagonal, -chance[moving])),
    )
