"""An approximate inverse of I - gamma P by BiCGSTAB, for chains too large to factor cheaply.

With numba it is preconditioned by a modified incomplete LU, which keeps the row sums and so deals
with the slow, smooth errors of chains that diffuse.
"""

import numpy as np

from mdpsolve.arrays import Ints, Numbers
from mdpsolve.model.process import Process
from mdpsolve.solvers.chains.linear import IllConditioned, Inverse, sparse_system
from mdpsolve.solvers.engines import engine
from mdpsolve.solvers.engines import krylov_kernels as kernels


def krylov_inverse(model: Process, choice: Ints, reduction: float, least: float) -> Inverse:
    """It aims to cut a residual by `reduction`, and raises IllConditioned short of `least`."""
    patience = 50 + int(np.sqrt(model.state_count))
    make = _preconditioned if engine.is_compiled(model) else _plain
    solve = make(model, choice, reduction, least, patience)

    def inverse(right_side: Numbers) -> Numbers:
        scale = np.abs(right_side).max()
        if not scale:
            return right_side
        with np.errstate(all="ignore"):
            solution: Numbers = solve(right_side / scale) * scale
        if not np.isfinite(solution).all():
            raise IllConditioned
        return solution

    return inverse


def _plain(model: Process, choice: Ints, reduction: float, least: float, patience: int) -> Inverse:
    from scipy.sparse.linalg import bicgstab

    matrix = sparse_system(model.following(choice))

    def solve(right_side: Numbers) -> Numbers:
        solution: Numbers = bicgstab(matrix, right_side, rtol=reduction, maxiter=patience)[0]
        if not np.linalg.norm(right_side - matrix @ solution) <= least * np.linalg.norm(right_side):
            raise IllConditioned
        return solution

    return solve


def _preconditioned(
    model: Process, choice: Ints, reduction: float, least: float, patience: int
) -> Inverse:
    count, used = model.state_count, choice[choice >= 0]
    room = int((model.first_outcome[used + 1] - model.first_outcome[used]).sum())
    lower, upper = (
        (np.zeros(count), np.zeros(count + 1, np.int32), np.empty(room, np.int32), np.empty(room))
        for _ in range(2)
    )
    pivots, excess = np.empty(count), np.empty(count)
    engine.compiled(kernels.factor)(
        choice,
        *engine.dynamics(model)[1:],
        model.discount,
        model.one_minus_gamma,
        *lower,
        *upper,
        pivots,
        excess,
    )
    forward, backward = engine.compiled(kernels.forward), engine.compiled(kernels.backward)
    advance, turn = engine.compiled(kernels.advance), engine.compiled(kernels.turn)
    scratch, zeros = np.empty((2, count)), np.zeros(count)

    def apply(vector: Numbers, product: Numbers, other: Numbers) -> tuple[float, float]:
        """Eisenstat's product, at the cost of the two substitutions alone."""
        backward(*upper, vector, scratch[0])
        return forward(*lower, excess, vector, scratch[0], scratch[1], product, other)

    def solve(right_side: Numbers) -> Numbers:
        residual, solution, product, second = (
            np.empty(count),
            np.zeros(count),
            *np.empty((2, count)),
        )
        forward(*lower, zeros, right_side * pivots, zeros, scratch[1], residual, zeros)
        shadow, direction = residual.copy(), residual.copy()
        alignment = size = first_size = advance(0.0, zeros, zeros, solution, residual, shadow)[0]
        for _ in range(patience):
            step = np.float64(alignment) / apply(direction, product, shadow)[0]
            size, _ = advance(step, direction, product, solution, residual, shadow)
            if not size > reduction**2 * first_size:
                break
            overlap, length = apply(residual, second, residual)
            smoothing, previous = np.float64(overlap) / length, alignment
            size, alignment = advance(smoothing, residual, second, solution, residual, shadow)
            if not size > reduction**2 * first_size:
                break
            turn(step / smoothing * alignment / previous, smoothing, residual, product, direction)
        if not size <= least**2 * first_size:
            raise IllConditioned
        backward(*upper, solution, product)
        return product

    return solve
