"""Validate the arrays of pymdptoolbox and QuantEcon, and lay them out as a model's pair rows."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple, TypedDict

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import Bools, Ints, Numbers, gather, mask_of, offsets_of, owners, sum_by
from mdpsolve.errors import InputError, quote
from mdpsolve.model.names import Names, pair_name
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
from mdpsolve.model.rescaled import RescaledRows, rescaled_rows
from mdpsolve.model.terminals import (
    EXIT,
    exit_rewards,
    ignored_rows_notes,
    require_a_state_that_acts,
    vanishing_reward,
)
from mdpsolve.model.validation import check_size, first_bad_sum, sum_error

FROM_MATLAB = "for MATLAB's shape (S,S,A), write {}.transpose(2, 0, 1)"


class BuildArguments(TypedDict):
    """What `Model.build` takes."""

    states: Names
    actions: Names
    pair_state: Ints
    pair_action: Ints
    first_outcome: Ints
    successor: Ints
    probability: Numbers
    outcome_reward: Numbers | None
    pair_reward: Numbers | None
    rescaled: RescaledRows | None
    notes: list[str]


class PairRows(NamedTuple):
    """A row of P for each state-action pair, in any order."""

    matrix: Rows
    state: Ints
    action: Ints
    reward: Numbers
    by_outcome: bool  # whether there is a reward for each entry of the matrix, or for each row
    single_precision: bool
    notes: list[str]

    @property
    def state_count(self) -> int:
        return self.matrix.columns


def read_arrays(
    arrays: tuple[Any, Any, Any, Any],
    terminals: Any,
    states: Iterable[Hashable] | None,
    actions: Iterable[Hashable] | None,
) -> BuildArguments:
    """From the arguments of `Model.from_arrays`. `arrays` are P, R, s_indices and a_indices."""
    labels = Labels(states, actions)
    rows = pair_rows(*labels.arrays(*arrays))
    rows.notes.extend(labels.notes)
    names = labels.counted("state", rows.state_count)
    action_names = labels.counted("action", int(rows.action.max()) + 1)
    return build_arguments(rows, terminal_states(terminals, names), names, action_names)


def pair_rows(P: Any, R: Any, s_indices: Any, a_indices: Any) -> PairRows:
    if (s_indices is None) != (a_indices is None):
        raise InputError("s_indices and a_indices go together")
    notes: list[str] = []
    if s_indices is None:
        matrix, state, action = _stacked(P)
        reward, by_outcome = _rewards(R, matrix, state, action, notes)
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
    check_size(matrix.columns, len(matrix.data))
    if not len(state):
        raise InputError("P is empty")
    return PairRows(matrix, state, action, reward, by_outcome, is_single_precision(P), notes)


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
    if isinstance(terminal, tuple):
        terminal = name_of(terminal)
    if not isinstance(terminal, str):
        return terminal
    if (state := states.find(terminal)) is None:
        raise InputError(f"there is no state {quote(terminal)} to make a terminal")
    return state


def build_arguments(
    rows: PairRows, worths: Mapping[int, float | None], states: Names, actions: Names | None = None
) -> BuildArguments:
    """`worths` has the terminals, each with its own value or None."""
    terminal = mask_of(np.array(list(worths), dtype=np.int64), len(states))
    require_a_state_that_acts(terminal)
    notes = rows.notes + _judge_terminals(rows, terminal, states)
    legal = ~terminal[rows.state]
    if not rows.by_outcome:
        legal &= rows.reward != -np.inf  # QuantEcon's mark for an action that a state lacks
    actions = actions or Names.numbered(int(rows.action.max()) + 1)
    if exits := {state: worth for state, worth in worths.items() if worth is not None}:
        actions = Names.listed(list(dict.fromkeys((*actions, EXIT))))
        rows = _with_exits(rows, exits, actions.index(EXIT))
        legal = np.append(legal, [True] * len(exits))

    def whose(row: int) -> str:
        return pair_name(states[rows.state[row]], actions[rows.action[row]])

    keys = rows.state * len(actions) + rows.action
    pairs = np.flatnonzero(legal)
    pairs = pairs[np.argsort(keys[pairs], kind="stable")]
    twice = pairs[1:][np.diff(keys[pairs]) == 0]
    if len(twice):
        raise InputError(f"{whose(twice[0])} has two rows")
    stuck = np.flatnonzero(~terminal & ~mask_of(rows.state[pairs], len(states)))
    if len(stuck):
        raise InputError(
            f"state {states[stuck[0]]} has no action", "give it one, or list it under terminals"
        )
    outcomes, first_outcome = gather(rows.matrix.indptr, pairs)
    probability = rows.matrix.data[outcomes]
    reward = rows.reward[outcomes if rows.by_outcome else pairs]
    if not (np.abs(reward) <= 10.0**limits.DECIMAL_EXPONENT).all():
        raise InputError(
            f"R must hold finite numbers, within the limit 1e{limits.DECIMAL_EXPONENT}"
        )

    pair_of = owners(first_outcome)
    negative = np.flatnonzero(~(probability >= 0))
    if len(negative):
        raise InputError(
            f"{whose(pairs[pair_of[negative[0]]])} has the probability "
            f"{probability[negative[0]]:g}, which is not between 0 and 1"
        )
    if (pair := first_bad_sum(probability, first_outcome)) is not None:
        raise sum_error(
            whose(pairs[pair]),
            probability[first_outcome[pair] : first_outcome[pair + 1]].tolist(),
            "each row of P holds the chances of the next states, for one state and action",
        )
    totals = sum_by(pair_of, probability, len(pairs))
    return BuildArguments(
        states=states,
        actions=actions,
        pair_state=rows.state[pairs],
        pair_action=rows.action[pairs],
        first_outcome=first_outcome,
        successor=rows.matrix.indices[outcomes],
        probability=probability,
        outcome_reward=reward if rows.by_outcome else None,
        pair_reward=None if rows.by_outcome else reward,
        rescaled=rescaled_rows(totals, first_outcome, single_precision=rows.single_precision),
        notes=notes,
    )


def _judge_terminals(rows: PairRows, terminal: Bools, states: Names) -> list[str]:
    """Their rows are ignored, with a note, unless they hold a reward for ending."""
    ignored = np.flatnonzero(terminal[rows.state])
    entries, offsets = gather(rows.matrix.indptr, ignored)
    row = ignored[owners(offsets)]
    possible = rows.matrix.data[entries] != 0
    entries, row = entries[possible], row[possible]
    state, successor = rows.state[row], rows.matrix.indices[entries]
    reward = rows.reward[entries if rows.by_outcome else row]
    if not rows.by_outcome:  # a row of zeros leads nowhere, but may have a reward
        empty = np.setdiff1d(ignored, row)
        state, successor = (np.append(each, rows.state[empty]) for each in (state, successor))
        reward = np.append(reward, rows.reward[empty])
    pays = np.isfinite(reward) & (reward != 0)
    lost = np.flatnonzero(exit_rewards(terminal, state, successor, pays))
    if len(lost):
        raise vanishing_reward(states[state[lost[0]]], reward[lost[0]])
    return ignored_rows_notes(states, state, successor, pays)


def _with_exits(rows: PairRows, worths: dict[int, float], action: int) -> PairRows:
    """With a row for each of these terminals, which pays its value and ends the episode."""
    matrix, count = rows.matrix, len(worths)
    episode_end = rows.state_count
    return rows._replace(
        matrix=matrix._replace(
            data=np.append(matrix.data, np.ones(count)),
            indices=np.append(matrix.indices, np.full(count, episode_end)),
            indptr=np.append(matrix.indptr, matrix.indptr[-1] + 1 + np.arange(count)),
        ),
        state=np.append(rows.state, list(worths)),
        action=np.append(rows.action, np.full(count, action)),
        reward=np.append(rows.reward, list(worths.values())),
    )


def _stacked(P: Any) -> tuple[Rows, Ints, Ints]:
    """One matrix for each action, stacked, with the state and action of each row."""
    if is_sparse(P) or isinstance(P, Rows):
        raise InputError("one sparse matrix P needs s_indices and a_indices to name its rows")
    if not is_sparse_list(P):
        P = floats(P, "P")
        if P.ndim != 3 or P.shape[1] != P.shape[2] or not P.size:
            raise InputError(
                f"P must have the shape (A,S,S), not {P.shape}",
                _shape_advice(P.shape),
            )
        is_cube = len(P) == P.shape[1]
        if (
            is_cube
            and first_bad_sum(P[0]) is not None
            and first_bad_sum(P.transpose(2, 0, 1)) is None
        ):
            raise InputError(
                "P sums to 1 along its second axis, and not along its last",
                FROM_MATLAB.format("P")
                + "; if the columns of each matrix sum to 1, write P.transpose(0, 2, 1)",
            )
    blocks = [sparse_rows(matrix, "P") for matrix in P]
    count = blocks[0].columns
    if any(block.columns != count or len(block.indptr) != count + 1 for block in blocks):
        raise InputError(f"every matrix in P must have the shape ({count}, {count})")
    matrix = Rows(
        np.concatenate([block.data for block in blocks]),
        np.concatenate([block.indices for block in blocks]),
        offsets_of(np.concatenate([np.diff(block.indptr) for block in blocks])),
        count,
    )
    action, state = np.divmod(np.arange(len(blocks) * count), count)
    return matrix, state, action


def _shape_advice(shape: tuple[int, ...]) -> str:
    if len(shape) == 2 and shape[0] == shape[1]:
        return "for one matrix, as in a chain, write [P]"
    if len(shape) == 3 and shape[0] == shape[1]:
        return FROM_MATLAB.format("P")
    if len(shape) == 3 and shape[0] == shape[2]:
        return "QuantEcon's Q, of shape (S,A,S), becomes P with Q.transpose(1, 0, 2)"
    return "give a square matrix for each action, or name each row with s_indices and a_indices"


def _rewards(
    R: Any, matrix: Rows, state: Ints, action: Ints, notes: list[str]
) -> tuple[Numbers, bool]:
    """The reward of each row or, where the second result is true, of each outcome."""
    states, actions = matrix.columns, int(action[-1]) + 1
    shape: tuple[int, ...]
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
        if shape == (actions, states, states):
            return table.reshape(-1, states)[owners(matrix.indptr), matrix.indices], True
    raise InputError(
        f"R has the shape {shape}, but P calls for (S,) = ({states},), "
        f"(S,A) = ({states}, {actions}) or (A,S,S) = ({actions}, {states}, {states})",
        {(actions, states): "transpose it", (states, states, actions): FROM_MATLAB.format("R")}.get(
            shape, ""
        ),
    )
