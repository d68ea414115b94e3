"""Arithmetic on several numbers at once, which processors have single instructions for.

These functions say what each one means. `vector_instructions.py` tells numba the instructions.
"""

from typing import Any

import numpy as np

from mdpsolve.arrays import Array, Ints, Numbers

LANES = 8


def load(array: Numbers, at: Any) -> Numbers:
    return array[at : at + LANES].copy()


def load_four(array: Numbers, at: Any) -> Numbers:
    return array[at : at + 4].copy()


def store(array: Array[Any], at: Any, lanes: Numbers) -> None:
    """The array may hold floats or unsigned integers."""
    array[at : at + LANES] = lanes


def spread(number: float) -> Numbers:
    return np.full(LANES, number)


def add_product(total: Numbers, left: Numbers, right: Numbers | float) -> Numbers:
    return total + left * right


def minus(left: Numbers, right: Numbers) -> Numbers:
    return left - right


def magnitude(lanes: Numbers) -> Numbers:
    return np.abs(lanes)


def if_above(left: Numbers, right: Numbers, then: Numbers, otherwise: Numbers) -> Numbers:
    return np.where(left > right, then, otherwise)


def any_above(left: Numbers, right: Numbers) -> bool:
    return bool((left > right).any())


def highest(lanes: Numbers) -> float:
    return float(lanes.max())


def added_up(lanes: Numbers) -> float:
    return float(lanes.sum())


def is_run(array: Ints, at: Any) -> bool:
    """Whether each of the LANES entries from this place on is one more than the one before."""
    return bool((np.diff(array[at : at + LANES]) == 1).all())


def same_bits(left: Array[Any], left_at: Any, right: Array[Any], right_at: Any) -> bool:
    """Whether two arrays of integers agree in the LANES entries from these places on."""
    return bool((left[left_at : left_at + LANES] == right[right_at : right_at + LANES]).all())


def prefetch(array: Array[Any], at: Any) -> None:
    """Ask the processor to bring this entry into its cache. It need not exist."""
