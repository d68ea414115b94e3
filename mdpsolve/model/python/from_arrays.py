"""Lay out the arrays of pymdptoolbox and QuantEcon as a row for each state-action pair."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import Ints, Numbers, offsets_of, owners
from mdpsolve.errors import InputError, quote
from mdpsolve.model.names import CHAIN_ACTION, Names
from mdpsolve.model.python.array_checks import (
    Rows,
    floats,
    integers,
    is_single_precision,
    is_sparse,
    is_sparse_list,
    sparse_rows,
)
from mdpsolve.model.python.labels import Labels, in_order, is_default, is_pandas, list_or_mapping
from mdpsolve.model.python.objects import name_of
from mdpsolve.model.python.pair_rows import PairRows

FROM_MATLAB = "for MATLAB's shape (S,S,A), write {}.transpose(2, 0, 1)"


def pair_rows(P: Any, R: Any, s_indices: Any, a_indices: Any, labels: Labels) -> PairRows:
    """One square matrix P with no indices is a chain."""
    if (s_indices is None) != (a_indices is None):
        raise InputError("s_indices and a_indices go together")
    P, R, s_indices, a_indices = labels.arrays(P, R, s_indices, a_indices)
    single_precision, is_chain = is_single_precision(P), False
    if s_indices is None:
        matrices, is_chain = _matrices(P)
        matrix = _stacked(matrices)
        action, state = np.divmod(np.arange(len(matrices) * matrix.columns), matrix.columns)
        reward, by_outcome = _rewards(R, matrix, state, action, labels.notes)
    else:
        matrix, by_outcome = sparse_rows(P, "P"), False
        state = integers(s_indices, "s_indices", matrix.columns)
        action = integers(a_indices, "a_indices", limits.TRANSITIONS)
        reward, count = floats(R, "R"), len(matrix.indptr) - 1
        if not state.shape == action.shape == reward.shape == (count,):
            raise InputError(
                f"P has {count} rows, so s_indices, a_indices and R need one number "
                f"for each; their shapes are {state.shape}, {action.shape} and {reward.shape}"
            )
    if not len(state):
        raise InputError("P is empty")
    if is_chain:
        labels.names.setdefault("action", Names.listed([CHAIN_ACTION]))
    return PairRows(
        states=labels.counted("state", matrix.columns),
        actions=labels.counted("action", int(action.max()) + 1),
        state=state,
        action=action,
        first_outcome=matrix.indptr,
        successor=matrix.indices,
        probability=matrix.data,
        reward=reward,
        by_outcome=by_outcome,
        how_to_transpose="write P.T"
        if is_chain
        else f"write P.transpose(0, 2, 1); or, {FROM_MATLAB.format('P')}",
        single_precision=single_precision,
        is_chain=is_chain,
        notes=labels.notes,
    )


def terminal_states(terminals: Any, states: Names) -> dict[int, float | None]:
    """Each terminal and its own value, if any, from positions, names, a mask or a mapping."""
    if is_pandas(terminals, "Series") and is_default(terminals.index) and terminals.dtype == bool:
        terminals = in_order(terminals, "terminals", ["state"], {"state": states})
    keys_are_labels = is_pandas(terminals)
    terminals = list_or_mapping(terminals, "terminals")
    if isinstance(terminals, Mapping):
        worths = floats(list(terminals.values()), "the terminals' values").tolist()
        # A key is a name. A whole number that names no state is a position.
        keys = [
            name_of(key) if keys_are_labels or states.find(name_of(key)) is not None else key
            for key in terminals
        ]
        return dict(zip(terminal_states(keys, states), worths, strict=True))
    if isinstance(terminals, str) or not isinstance(terminals, Iterable):
        terminals = [] if terminals is None else [terminals]
    if not isinstance(terminals, np.ndarray) or terminals.dtype.kind == "U":
        terminals = [_position(each, states) for each in terminals]
    given = np.ravel(terminals)
    if given.dtype == bool:
        if len(given) != len(states):
            raise InputError(
                f"as a mask, terminals needs an entry for each of {len(states)} states"
            )
        return dict.fromkeys(np.flatnonzero(given).tolist())
    if len(given) == len(states) > 1 and np.isin(given, (0, 1)).all():
        raise InputError(
            "terminals could be a mask of 0 and 1, or the numbers of states",
            "give a mask as True and False",
        )
    return dict.fromkeys(integers(given, "terminals", len(states)).tolist())


def _position(terminal: Any, states: Names) -> Any:
    if not isinstance(terminal, str | tuple):
        return terminal
    if (state := states.find(name_of(terminal))) is None:
        raise InputError(f"there is no state {quote(name_of(terminal))} to make a terminal")
    return state


def _matrices(P: Any) -> tuple[list[Rows], bool]:
    """One for each action, and whether P is a chain's only matrix."""
    if is_sparse(P) or isinstance(P, Rows):
        matrix = sparse_rows(P, "P")
        if len(matrix.indptr) - 1 != matrix.columns:
            raise InputError("a sparse P that is not square needs s_indices and a_indices")
        return [matrix], True
    if not is_sparse_list(P):
        P = floats(P, "P")
        if P.ndim not in (2, 3) or P.shape[-1] != P.shape[-2] or not P.size:
            cause = f"P must have the shape (A,S,S), or (S,S) for a chain, not {P.shape}"
            raise InputError(cause, _shape_advice(P.shape))
        if P.ndim == 2:
            return [sparse_rows(P, "P")], True
    return [sparse_rows(matrix, "P") for matrix in P], False


def _stacked(matrices: list[Rows]) -> Rows:
    count = matrices[0].columns
    if any(each.columns != count or len(each.indptr) != count + 1 for each in matrices):
        raise InputError(f"every matrix in P must have the shape ({count}, {count})")
    return Rows(
        np.concatenate([each.data for each in matrices]),
        np.concatenate([each.indices for each in matrices]),
        offsets_of(np.concatenate([np.diff(each.indptr) for each in matrices])),
        count,
    )


def _shape_advice(shape: tuple[int, ...]) -> str:
    if len(shape) == 3 and shape[0] == shape[1]:
        return FROM_MATLAB.format("P")
    if len(shape) == 3 and shape[0] == shape[2]:
        return "QuantEcon's Q, of shape (S,A,S), becomes P with Q.transpose(1, 0, 2)"
    return "give a square matrix for each action, or name each row with s_indices and a_indices"


def _rewards(
    R: Any, matrix: Rows, state: Ints, action: Ints, notes: list[str]
) -> tuple[Numbers, bool]:
    """The reward of each row or, where the second result is true, of each outcome."""
    states, actions = matrix.columns, len(action) // max(matrix.columns, 1)
    shape: tuple[int, ...]
    if R is None:
        return np.zeros(len(state)), False
    if is_sparse_list(R):
        shape = (len(R), *np.shape(R[0]))
        if shape == (actions, states, states) and all(np.shape(each) == shape[1:] for each in R):
            from scipy import sparse

            stacked = sparse.csr_array(sparse.vstack([sparse.csr_array(each) for each in R]))
            return floats(stacked[owners(matrix.indptr), matrix.indices], "R"), True
    else:
        table = floats(R.toarray() if is_sparse(R) else R, "R")
        shape = table.shape
        if shape == (states,):
            return table[state], False
        if shape == (states, actions):
            if states == actions and not np.array_equal(table, table.T):
                notes.append("R is square, and was read with a row for each state.")
            return table[state, action], False
        if shape == (actions, states, states) or (actions, *shape) == (1, states, states):
            return table.reshape(-1, states)[owners(matrix.indptr), matrix.indices], True
    raise InputError(
        f"R has the shape {shape}, but P calls for (S,) = ({states},), "
        f"(S,A) = ({states}, {actions}) or (A,S,S) = ({actions}, {states}, {states})",
        {(actions, states): "transpose it", (states, states, actions): FROM_MATLAB.format("R")}.get(
            shape, ""
        ),
    )
