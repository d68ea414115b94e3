"""Validate the arrays of pymdptoolbox and QuantEcon, and lay them out as a model's pair rows."""

from typing import Any, NamedTuple

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import Ints, Numbers, gather, mask_of, offsets_of, owners
from mdpsolve.errors import InputError
from mdpsolve.model.names import Names
from mdpsolve.model.validation import check_size, checked_gamma, first_bad_sum, sum_error


class Rows(NamedTuple):
    """A matrix in compressed sparse rows."""

    data: Numbers
    indices: Ints
    indptr: Ints
    columns: int


def model_parts(
    P: Any, R: Any, gamma: Any, terminals: Any, s_indices: Any, a_indices: Any
) -> dict[str, Any]:
    """The arguments of `Model.build`."""
    if (s_indices is None) != (a_indices is None):
        raise InputError("s_indices and a_indices go together")
    if s_indices is None:
        rows, state, action = _stacked(P)
        rewards, by_outcome = _rewards(R, rows, state, action)
    else:
        rows, by_outcome = _rows(P, "P"), False
        state = integers(s_indices, "s_indices", rows.columns)
        action = integers(a_indices, "a_indices", limits.TRANSITIONS)
        rewards = floats(R, "R")
        if not state.shape == action.shape == rewards.shape == (len(rows.indptr) - 1,):
            raise InputError(
                f"P has {len(rows.indptr) - 1} rows, so s_indices, a_indices and R need one number "
                f"for each; their shapes are {state.shape}, {action.shape} and {rewards.shape}"
            )
    size = rows.columns
    check_size(size, len(rows.data))
    if not len(state):
        raise InputError("P is empty")
    terminal = mask_of(integers(terminals, "terminals", size).ravel(), size)
    legal = ~terminal[state]
    if not by_outcome:
        legal &= rewards != -np.inf  # QuantEcon's mark for an action that a state lacks
    actions = int(action.max()) + 1
    keys = state * actions + action
    pairs = np.flatnonzero(legal)
    pairs = pairs[np.argsort(keys[pairs], kind="stable")]
    if len(twice := pairs[1:][np.diff(keys[pairs]) == 0]):
        raise InputError(f"state {state[twice[0]]}, action {action[twice[0]]} has two rows")
    if len(stuck := np.flatnonzero(~terminal & ~mask_of(state[pairs], size))):
        raise InputError(
            f"state {stuck[0]} has no action", "give it one, or list it under terminals"
        )
    outcomes, first_outcome = gather(rows.indptr, pairs)
    probability = rows.data[outcomes]
    rewards = rewards[outcomes if by_outcome else pairs]
    if not (np.abs(rewards) <= 10.0**limits.DECIMAL_EXPONENT).all():
        raise InputError(
            f"R must hold finite numbers, within the limit 1e{limits.DECIMAL_EXPONENT}"
        )
    _check_probabilities(probability, first_outcome, state[pairs], action[pairs])
    return {
        "states": Names.numbered(size),
        "actions": Names.numbered(actions),
        "pair_state": state[pairs],
        "pair_action": action[pairs],
        "first_outcome": first_outcome,
        "successor": rows.indices[outcomes],
        "probability": probability,
        "outcome_reward" if by_outcome else "pair_reward": rewards,
        "gamma": checked_gamma(gamma),
    }


def floats(values: Any, name: str) -> Numbers:
    try:
        if not np.iscomplexobj(values):
            return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError):
        pass
    raise InputError(f"{name} must be a rectangular array of real numbers")


def integers(values: Any, name: str, bound: int) -> Ints:
    array = np.asarray(values)
    if array.dtype.kind not in "iuf" or not (
        (array >= 0) & (array < bound) & (array == np.floor(array))
    ).all():  # fmt: skip
        raise InputError(f"{name} must hold whole numbers from 0 to {bound - 1}")
    return array.astype(np.int64)


def _rows(matrix: Any, name: str) -> Rows:
    if isinstance(matrix, Rows):
        return matrix
    if hasattr(matrix, "tocsr"):
        sparse = matrix.tocsr()
        return Rows(floats(sparse.data, name), sparse.indices, sparse.indptr, sparse.shape[1])
    dense = floats(matrix, name)
    if dense.ndim != 2:
        raise InputError(f"{name} must be a matrix here, but has the shape {dense.shape}")
    row, column = np.nonzero(dense)
    offsets = offsets_of(np.bincount(row, minlength=len(dense)))
    return Rows(dense[row, column], column, offsets, dense.shape[1])


def _is_sparse_list(matrices: Any) -> bool:
    listed = isinstance(matrices, list | tuple) or getattr(matrices, "dtype", None) == np.dtype("O")
    return listed and any(hasattr(matrix, "tocsr") for matrix in matrices)


def _stacked(P: Any) -> tuple[Rows, Ints, Ints]:
    """One matrix for each action, stacked, with the state and action of each row."""
    if hasattr(P, "tocsr"):
        raise InputError("one sparse matrix P needs s_indices and a_indices to name its rows")
    if not _is_sparse_list(P):
        P = floats(P, "P")
        if P.ndim != 3 or P.shape[1] != P.shape[2] or not P.size:
            raise InputError(
                f"P must have the shape (A,S,S), not {P.shape}",
                "QuantEcon's Q, of shape (S,A,S), becomes P with Q.transpose(1, 0, 2)",
            )
    blocks = [_rows(matrix, "P") for matrix in P]
    size = blocks[0].columns
    if any(block.columns != size or len(block.indptr) != size + 1 for block in blocks):
        raise InputError(f"every matrix in P must have the shape ({size}, {size})")
    rows = Rows(
        np.concatenate([block.data for block in blocks]),
        np.concatenate([block.indices for block in blocks]),
        offsets_of(np.concatenate([np.diff(block.indptr) for block in blocks])),
        size,
    )
    action, state = np.divmod(np.arange(len(blocks) * size), size)
    return rows, state, action


def _rewards(R: Any, rows: Rows, state: Ints, action: Ints) -> tuple[Numbers, bool]:
    """The reward of each row or, where the second result is true, of each outcome."""
    size, actions = rows.columns, int(action[-1]) + 1
    shape: tuple[int, ...]
    if _is_sparse_list(R):
        shape = (len(R), *R[0].shape)
        if shape == (actions, size, size) and all(each.shape == shape[1:] for each in R):
            from scipy import sparse

            stacked = sparse.csr_array(sparse.vstack(list(R)))
            return floats(stacked[owners(rows.indptr), rows.indices], "R"), True
    else:
        table = floats(R.toarray() if hasattr(R, "tocsr") else R, "R")
        shape = table.shape
        if shape == (size,):
            return table[state], False
        if shape == (size, actions):
            return table[state, action], False
        if shape == (actions, size, size):
            return table.reshape(-1, size)[owners(rows.indptr), rows.indices], True
    raise InputError(
        f"R has the shape {shape}, but P calls for (S,) = ({size},), (S,A) = ({size}, {actions}) "
        f"or (A,S,S) = ({actions}, {size}, {size})",
        "transpose it" if shape == (actions, size) else "",
    )


def _check_probabilities(chances: Numbers, offsets: Ints, state: Ints, action: Ints) -> None:
    pair_of = owners(offsets)
    if len(bad := np.flatnonzero(~(chances >= 0))):
        pair = pair_of[bad[0]]
        raise InputError(
            f"state {state[pair]}, action {action[pair]} has the probability {chances[bad[0]]:g}, "
            "which is not between 0 and 1"
        )
    if (pair := first_bad_sum(np.bincount(pair_of, chances, len(state)))) is not None:
        raise sum_error(
            f"state {state[pair]}, action {action[pair]}",
            chances[offsets[pair] : offsets[pair + 1]].tolist(),
            "each row of P holds the chances of the next states, for one state and action",
        )
