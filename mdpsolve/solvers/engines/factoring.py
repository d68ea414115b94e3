"""Inverses of I - gamma P for a Markov chain, by numpy and scipy."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mdpsolve.arrays import Ints, Numbers, owners
from mdpsolve.model.process import MarkovChain
from mdpsolve.solvers.engines.rows import IllConditioned

# A solution for a right side, whose residual is smaller by at least the factor given.
Inverse = Callable[[Numbers, float], Numbers]

# Up to this many states, a dense inverse takes less time than importing scipy for a sparse one.
DENSE_STATES = 1_000
# Up to this many, a sparse LU of a chain with short rows is quick, whatever its fill.
DIRECT_STATES = 2_500
# A chain flows one way if fewer than this share of its links can be walked back.
ONE_WAY = 0.02
# An iterative solve that cuts the residual by less than this has failed.
LEAST_REDUCTION = 0.5


class Entries(NamedTuple):
    rows: Ints
    columns: Ints
    values: Numbers


def most_krylov_steps(states: int) -> int:
    """Steps grow with a chain's width, which for a lattice is the root of its size."""
    return 50 + int(np.sqrt(states))


def direct_inverse(chain: MarkovChain, dense: bool) -> Inverse:
    count = chain.state_count
    try:
        if dense:
            rows, columns, values = _entries(chain)
            matrix = np.bincount(rows * count + columns, values, count**2).reshape(count, count)
            solve = np.linalg.inv(matrix).dot
        else:
            from scipy.sparse.linalg import splu

            # An M-matrix needs no pivoting, which leaves the order free to keep the fill low.
            solve = splu(
                _sparse_system(chain).tocsc(),
                permc_spec="MMD_AT_PLUS_A" if count > DIRECT_STATES else "COLAMD",
                diag_pivot_thresh=0,
                options={"SymmetricMode": True},
            ).solve
    except (np.linalg.LinAlgError, RuntimeError):
        raise IllConditioned from None
    return lambda right_side, _: _finite(solve(right_side))


def krylov_inverse(chain: MarkovChain) -> Inverse:
    """BiCGSTAB. Sweeps in place pay as its preconditioner if the chain flows one way."""
    from scipy.sparse.linalg import bicgstab

    matrix, steps = _sparse_system(chain), 3 * most_krylov_steps(chain.state_count)
    two_way_links = matrix.multiply(matrix.T).nnz - chain.state_count
    flows_one_way = two_way_links < ONE_WAY * (matrix.nnz - chain.state_count)
    preconditioner = _there_and_back(matrix) if flows_one_way else None

    def inverse(right_side: Numbers, reduction: float) -> Numbers:
        scale = np.abs(right_side).max() or 1.0  # tiny right sides would underflow when squared
        scaled = right_side / scale
        with np.errstate(all="ignore"):
            solution, _ = bicgstab(matrix, scaled, rtol=reduction, maxiter=steps, M=preconditioner)
            left = np.linalg.norm(scaled - matrix @ solution)
        if not left <= LEAST_REDUCTION * np.linalg.norm(scaled):
            raise IllConditioned
        return _finite(solution * scale)

    return inverse


def _there_and_back(matrix: Any) -> Any:
    """A sweep up the numbering and one down it. SuperLU does each, as a triangle has no fill."""
    from scipy.sparse import tril, triu
    from scipy.sparse.linalg import LinearOperator, splu

    try:
        lower, upper = (
            splu(part(matrix, format="csc"), "NATURAL", diag_pivot_thresh=0, relax=1, panel_size=1)
            for part in (tril, triu)
        )
    except RuntimeError:
        raise IllConditioned from None
    diagonal = matrix.diagonal()
    return LinearOperator(
        matrix.shape, lambda b: upper.solve(diagonal * lower.solve(b)), dtype=float
    )


def _finite(solution: Numbers) -> Numbers:
    if not np.isfinite(solution).all():
        raise IllConditioned
    return solution


def _sparse_system(chain: MarkovChain) -> Any:
    from scipy.sparse import coo_array

    rows, columns, values = _entries(chain)
    return coo_array((values, (rows, columns)), shape=(chain.state_count,) * 2).tocsr()


def _entries(chain: MarkovChain) -> Entries:
    """Each diagonal entry is a sum of chances of leaving, so that nothing cancels in it."""
    source = owners(chain.first_outcome[chain.first_pair])
    states = np.arange(chain.state_count, dtype=np.int32)
    chance, moving = chain.discount * chain.probability, chain.successor != source
    leaving = np.bincount(source, chance * moving, chain.state_count)
    diagonal = np.where(chain.terminal, 1, chain.one_minus_gamma + leaving)
    moving &= ~np.append(chain.terminal, True)[chain.successor]
    return Entries(
        np.concatenate((states, source[moving])),
        np.concatenate((states, chain.successor[moving])),
        np.concatenate((diagonal, -chance[moving])),
    )
