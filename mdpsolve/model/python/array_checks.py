"""Arrays from other programs, checked and converted to the few kinds that we work with."""

from typing import Any, NamedTuple

import numpy as np

from mdpsolve.arrays import Ints, Numbers, offsets_of
from mdpsolve.errors import InputError


class Rows(NamedTuple):
    """A matrix in compressed sparse rows."""

    data: Numbers
    indices: Ints
    indptr: Ints
    columns: int


def floats(values: Any, name: str) -> Numbers:
    _refuse_masked(values, name)
    if is_object_array(values):  # pymdptoolbox keeps one matrix in each entry
        values = list(values)
    try:
        if not np.iscomplexobj(values):
            return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError):
        pass
    raise InputError(f"{name} must be a rectangular array of real numbers")


def integers(values: Any, name: str, bound: int) -> Ints:
    _refuse_masked(values, name)
    array = np.asarray(values)
    numeric = array.dtype.kind in "iuf"
    if not numeric or not ((array >= 0) & (array < bound) & (array == np.floor(array))).all():
        raise InputError(f"{name} must hold whole numbers from 0 to {bound - 1}")
    return array.astype(np.int64)


def is_object_array(values: Any) -> bool:
    return isinstance(values, np.ndarray) and values.dtype == object and values.ndim > 0


def is_sparse(matrix: Any) -> bool:
    return hasattr(matrix, "tocsr")


def is_sparse_list(matrices: Any) -> bool:
    listed = isinstance(matrices, list | tuple) or is_object_array(matrices)
    return listed and any(map(is_sparse, matrices))


def is_single_precision(P: Any) -> bool:
    if isinstance(P, Rows):
        P = P.data
    if isinstance(P, list | tuple) or is_object_array(P):
        return len(P) > 0 and is_single_precision(P[0])
    return bool(getattr(P, "dtype", None) == np.dtype(np.float32))


def sparse_rows(matrix: Any, name: str) -> Rows:
    if isinstance(matrix, Rows):
        return matrix._replace(data=floats(matrix.data, name))
    if is_sparse(matrix):
        sparse = matrix.tocsr()
        return Rows(floats(sparse.data, name), sparse.indices, sparse.indptr, sparse.shape[1])
    dense = floats(matrix, name)
    if dense.ndim != 2:
        raise InputError(f"{name} must be a matrix here, but has the shape {dense.shape}")
    row, column = np.nonzero(dense)
    offsets = offsets_of(np.bincount(row, minlength=len(dense)))
    return Rows(dense[row, column], column, offsets, dense.shape[1])


def _refuse_masked(values: Any, name: str) -> None:
    """numpy drops a mask in converting, which would bring the hidden numbers back."""
    if isinstance(values, list | tuple) or is_object_array(values):
        if len(values) and not isinstance(values[0], int | float):
            for part in values:
                _refuse_masked(part, name)
    elif np.any(getattr(values, "mask", False) if isinstance(values, np.ndarray) else False):
        raise InputError(
            f"{name} is a masked array, and the mask would be ignored",
            "say what it means: R.filled(-np.inf) forbids the masked actions, and .filled(0) "
            "makes the masked entries 0",
        )
