"""Models in numpy's .npz archives. Pickles are never loaded."""

import zipfile
import zlib
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mdpsolve import inputs, limits
from mdpsolve.arrays import Numbers
from mdpsolve.errors import InputError, Place, blame, closest, listing, quote, suggest
from mdpsolve.model.model import Model
from mdpsolve.model.names import Names, case_notes, composed
from mdpsolve.model.python import from_arrays
from mdpsolve.model.python.array_checks import Rows, floats, integers
from mdpsolve.model.rescaled import Start, rescaled_start
from mdpsolve.model.terminals import vanishing_initial_value
from mdpsolve.model.validation import checked_gamma, first_bad_sum
from mdpsolve.readers.expressions.context import Context
from mdpsolve.readers.formats.unused import sounds_like_the_model
from mdpsolve.readers.syntax.nodes import Node, WholeNumber
from mdpsolve.readers.syntax.text import unreadable
from mdpsolve.readers.syntax.words import our_word
from mdpsolve.readers.terminals import listed_terminals

PAIRS = ("s_indices", "a_indices")
SPARSE = ("data", "indices", "indptr", "shape")
SETTINGS = ("terminals", "states", "actions", "objective", "horizon", "start", "initial_values")
DISCOUNTS = ("gamma", "beta", "discount")
KNOWN = ("P", "Q", "R", *PAIRS, *SPARSE, "format", *SETTINGS, *DISCOUNTS)
DAMAGE = (OSError, ValueError, EOFError, MemoryError, RuntimeError, zipfile.BadZipFile, zlib.error)


class Archive(NamedTuple):
    arrays: dict[str, Any]
    unknown: list[str]


def open_arrays(path: str) -> Archive:
    try:
        with blame(Place(path)), open(path, "rb") as packed, zipfile.ZipFile(packed) as members:
            inputs.remember(packed)
            return _unpacked(members)
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise unreadable(path, error) from None
    except DAMAGE as error:
        cause = str(error)
        if "pickle" in cause:
            cause = "it holds pickled objects, which are never loaded"
        advice = "write it with numpy.savez, from plain arrays of numbers, as np.stack(P) makes"
        raise InputError(f"this is not a usable .npz file: {cause}", advice, Place(path)) from None


def _unpacked(members: zipfile.ZipFile) -> Archive:
    size = sum(member.file_size for member in members.infolist())
    limits.require(size, limits.ARRAY_BYTES, "bytes of arrays")
    known = {name.lower(): name for name in KNOWN}
    stored = {member.removesuffix(".npy"): member for member in members.namelist()}
    archive = Archive({}, [])
    for spelling, member in stored.items():
        name = known.get(spelling.lower())
        if name is None or name in archive.arrays or (name != spelling and name in stored):
            archive.unknown.append(spelling)
        else:
            with members.open(member) as file:
                archive.arrays[name] = np.lib.format.read_array(file, allow_pickle=False)
    return archive


def read(archive: Archive, fields: dict[str, Node], context: Context) -> Model:
    arrays = dict(archive.arrays)  # each is taken out as it is used
    _refuse_misspelt(archive)
    P = _transitions(arrays)
    rows = from_arrays.pair_rows(P, arrays.pop("R"), *(arrays.pop(name, None) for name in PAIRS))
    states = _names(arrays, "states", rows.state_count, context)
    actions = _names(arrays, "actions", int(rows.action.max()) + 1, context)
    if len(states) != rows.state_count:
        raise InputError(f"states must hold {rows.state_count} different names")
    worths = from_arrays.terminal_states(np.ravel(arrays.pop("terminals", [])), states)
    worths |= _terminals_of_option(fields.get("terminals"), states, context)
    model = Model.build(**from_arrays.build_arguments(rows, worths, states, actions))
    _read_gamma(arrays, context)
    model = replace(
        model,
        minimise=_is_minimising(arrays),
        horizon=_horizon(arrays),
        initial_values=_initial_values(arrays, model),
    ).starting(_start(arrays, model))
    if ignored := [*archive.unknown, *arrays]:
        context.notes.append(
            f"These arrays were ignored: {listing(list(map(quote, ignored)), 100)}."
        )
    return model


def _refuse_misspelt(archive: Archive) -> None:
    absent = [name for name in (*PAIRS, *SETTINGS, "gamma") if name not in archive.arrays]
    for name in archive.unknown:
        meant = our_word(name, absent) or closest(name, absent, likeness=0.75)
        if meant or sounds_like_the_model(name) or name.upper() in ("P", "R"):
            raise InputError(
                f"the array {quote(name)} would be ignored, though it may matter",
                f"did you mean {quote(meant)}?"
                if meant
                else f"remove it, or give it one of the names {listing(KNOWN, len(KNOWN))}",
            )


def _transitions(arrays: dict[str, Any]) -> Any:
    """pymdptoolbox's P, QuantEcon's Q, or a sparse matrix with a row for each pair."""
    sparse = bool(arrays.keys() & set(SPARSE[1:3]))
    if sparse and "P" in arrays:
        raise InputError("the archive has both P and a sparse matrix", "keep one of the two")
    if sparse or not arrays.keys() & {"P", "Q"} and arrays.keys() & set(PAIRS):
        needed: tuple[str, ...] = (*PAIRS, "R", *SPARSE)
    else:
        needed = ("Q" if "Q" in arrays and "P" not in arrays else "P", "R")
    if missing := [name for name in needed if name not in arrays]:
        raise InputError(
            f"the archive has no array named {listing(missing)}",
            f"a model needs P and R, or Q and R, or {listing([*PAIRS, 'R', *SPARSE])}",
        )
    if sparse:
        return _sparse_rows(arrays)
    matrices = arrays.pop(needed[0])
    if needed[0] == "P" or "s_indices" in arrays:
        return matrices
    if matrices.ndim != 3 or matrices.shape[0] != matrices.shape[2]:
        raise InputError(f"Q must have QuantEcon's shape (S,A,S), not {matrices.shape}")
    if arrays["R"].ndim == 3:
        arrays["R"] = arrays["R"].transpose(1, 0, 2)
    return matrices.transpose(1, 0, 2)


def _sparse_rows(arrays: dict[str, Any]) -> Rows:
    if np.ravel(arrays.pop("format", "csr")).astype(str).tolist() != ["csr"]:
        raise InputError("the sparse matrix must be in CSR format", "convert it with .tocsr()")
    shape = integers(arrays.pop("shape"), "shape", limits.TRANSITIONS + 1)
    if shape.shape != (2,):
        raise InputError("shape must hold two numbers: the pairs and the states")
    data = arrays.pop("data")
    indices = integers(arrays.pop("indices"), "indices", shape[1])
    indptr = integers(arrays.pop("indptr"), "indptr", data.size + 1)
    sizes_agree = data.ndim == 1 and indices.shape == data.shape and indptr.shape == (shape[0] + 1,)
    if not sizes_agree or indptr[0] != 0 or indptr[-1] != data.size or (np.diff(indptr) < 0).any():
        raise InputError("data, indices, indptr and shape do not make a CSR matrix")
    return Rows(data, indices, indptr, int(shape[1]))


def _names(arrays: dict[str, Any], key: str, fewest: int, context: Context) -> Names:
    if key not in arrays:
        return Names.numbered(fewest)
    array = arrays.pop(key)
    if array.size == 1 and array.dtype.kind in "iu" and array.item() == fewest:
        return Names.numbered(fewest)  # it only says how many there are
    if array.dtype.kind == "S":
        array = np.char.decode(array, errors="replace")
    if array.ndim == 2 and len(array) >= fewest and array.shape[1] > 1:
        names = [f"({','.join(map(str, row))})" for row in array.tolist()]
    else:
        names = list(map(str, array.ravel().tolist()))
    names = list(map(composed, names))
    if len(set(names)) != len(names) or len(names) < fewest:
        raise InputError(f"{key} must hold {fewest} different names")
    context.notes += case_notes(names, key)
    return Names.listed(names)


def _terminals_of_option(
    node: Node | None, states: Names, context: Context
) -> dict[int, float | None]:
    worths: dict[int, float | None] = {}
    for terminal in listed_terminals(node, lambda name: states.find(name) is not None):
        with terminal.node.blamed():
            if isinstance(terminal.node, WholeNumber):
                state: int | None = states.checked_position(int(terminal.name))
            else:
                state = states.find(terminal.name)
            if state is None:
                cause = f"there is no state {quote(terminal.name)}"
                raise InputError(cause, suggest(terminal.name, states))
        worths[state] = None if terminal.worth is None else float(context.reward(terminal.worth))
    return worths


def _read_gamma(arrays: dict[str, Any], context: Context) -> None:
    for name in DISCOUNTS:
        if name in arrays:
            array = np.ravel(arrays.pop(name))
            if array.size != 1 or array.dtype.kind not in "iuf":
                raise InputError(f"{name} must be one number")
            # By way of its digits, so that a float32 0.9 is 0.9.
            gamma = checked_gamma(float(str(array[0])))
            if context.file_gamma not in (None, gamma):
                raise InputError(f"{name} gives a second discount, unlike the first", "keep one")
            context.file_gamma = gamma


def _is_minimising(arrays: dict[str, Any]) -> bool:
    objective = str(arrays.pop("objective", "max"))
    if objective not in ("max", "min"):
        raise InputError("objective must be 'max' or 'min'")
    return objective == "min"


def _horizon(arrays: dict[str, Any]) -> int | None:
    if "horizon" not in arrays:
        return None
    horizon = integers(arrays.pop("horizon"), "horizon", limits.SWEEPS + 1)
    if horizon.size != 1 or not horizon.all():
        raise InputError("horizon must be one number, 1 or more")
    return int(horizon.item())


def _by_state(array: Any, key: str, model: Model) -> Numbers:
    values = floats(array, key)
    if values.shape != (model.state_count,) or not np.isfinite(values).all():
        raise InputError(
            f"{key} must hold a finite number for each of the {model.state_count} states"
        )
    return values


def _start(arrays: dict[str, Any], model: Model) -> Start | None:
    if "start" not in arrays:
        return None
    start = _by_state(arrays.pop("start"), "start", model)
    if (start < 0).any() or first_bad_sum(start) is not None:
        raise InputError("start must hold probabilities that sum to 1")
    return rescaled_start(start)


def _initial_values(arrays: dict[str, Any], model: Model) -> Numbers | None:
    if "initial_values" not in arrays:
        return None
    values = _by_state(arrays.pop("initial_values"), "initial_values", model)
    lost = np.flatnonzero(model.terminal & (values != 0))
    if len(lost):
        raise vanishing_initial_value(model.states[lost[0]])
    return values
