"""Models in numpy's .npz archives. Pickles are never loaded."""

import zipfile
import zlib
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mdpsolve import inputs, limits
from mdpsolve.arrays import Numbers
from mdpsolve.errors import InputError, Place, blame, closest, listing, quote
from mdpsolve.model.model import Model
from mdpsolve.model.names import Names, case_notes, composed
from mdpsolve.model.python import from_arrays
from mdpsolve.model.python.array_checks import Rows, floats, integers
from mdpsolve.model.python.labels import Labels
from mdpsolve.model.rescaled import checked_start
from mdpsolve.readers.expressions.context import Context
from mdpsolve.readers.sheets.frames import as_cell
from mdpsolve.readers.sheets.headings import MODEL_WORDS, has_word
from mdpsolve.readers.syntax.nodes import Node, as_node
from mdpsolve.readers.syntax.text import unreadable
from mdpsolve.readers.syntax.words import our_word
from mdpsolve.readers.table import NO_REWARDS
from mdpsolve.readers.terminals import OPTION, find_terminals

PAIRS = ("s_indices", "a_indices")
SPARSE = ("data", "indices", "indptr", "shape")
SETTINGS = ("terminals", "states", "actions", "objective", "horizon", "start", "initial_values")
DISCOUNTS = ("gamma", "beta", "discount")
KNOWN = ("P", "Q", "R", *PAIRS, *SPARSE, "format", *SETTINGS, *DISCOUNTS)
DAMAGE = (OSError, ValueError, EOFError, MemoryError, RuntimeError, zipfile.BadZipFile, zlib.error)


class Archive(NamedTuple):
    arrays: dict[str, Any]
    unknown: list[str]
    fields: dict[str, Node]  # the settings, as the keys of a problem file


def open_arrays(path: str) -> Archive:
    try:
        with blame(Place(path)), open(path, "rb") as packed, zipfile.ZipFile(packed) as members:
            inputs.remember(packed)
            return _unpacked(members, path)
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise unreadable(path, error) from None
    except DAMAGE as error:
        cause = str(error)
        if "pickle" in cause:
            cause = "it holds pickled objects, which are never loaded"
        advice = "write it with numpy.savez, from plain arrays of numbers, as np.stack(P) makes"
        raise InputError(f"this is not a usable .npz file: {cause}", advice, Place(path)) from None


def _unpacked(members: zipfile.ZipFile, path: str) -> Archive:
    size = sum(member.file_size for member in members.infolist())
    limits.require(size, limits.ARRAY_BYTES, "bytes of arrays")
    known = {name.lower(): name for name in KNOWN}
    stored = {member.removesuffix(".npy"): member for member in members.namelist()}
    archive = Archive({}, [], {})
    for spelling, member in stored.items():
        name = known.get(spelling.lower())
        if name is None or name in archive.arrays or (name != spelling and name in stored):
            archive.unknown.append(spelling)
        else:
            with members.open(member) as file:
                archive.arrays[name] = np.lib.format.read_array(file, allow_pickle=False)
    _refuse_misspelt(archive)
    settings: dict[str, Any] = {}
    for name in filter(archive.arrays.__contains__, ("objective", "horizon", *DISCOUNTS)):
        array = np.ravel(archive.arrays.pop(name))
        if array.size != 1:
            raise InputError(f"{name} must be one value")
        value = as_cell(array[0])
        if settings.setdefault("gamma" if name in DISCOUNTS else name, value) != value:
            raise InputError(f"{name} gives a second discount, unlike the first", "keep one")
    return archive._replace(fields={key: as_node(each, path) for key, each in settings.items()})


def read(archive: Archive, fields: dict[str, Node], context: Context) -> Model:
    arrays = dict(archive.arrays)  # each is taken out as it is used
    P = _transitions(arrays)
    notes = [] if "R" in arrays else [NO_REWARDS]
    R, s_indices, a_indices = (arrays.pop(name, None) for name in ("R", *PAIRS))
    rows = from_arrays.pair_rows(P, R, s_indices, a_indices, Labels(None, None))
    states = _names(arrays, "states", rows.states, notes)
    actions = _names(arrays, "actions", rows.actions, notes)
    if len(states) != len(rows.states):
        raise InputError(f"states must hold {len(rows.states)} different names")
    rows = replace(rows, states=states, actions=actions, notes=[*rows.notes, *notes])
    worths = from_arrays.terminal_states(np.ravel(arrays.pop("terminals", [])), states)
    option = find_terminals(fields.get(OPTION), states, context)
    model = Model.build(**rows.checked(worths | option, option if rows.is_chain else ()))
    if "start" in arrays:
        model = model.starting(checked_start(_by_state(arrays, "start", model)))
    if "initial_values" in arrays:
        model = replace(model, initial_values=_by_state(arrays, "initial_values", model))
    if ignored := [*archive.unknown, *arrays]:
        context.notes.append(
            f"These arrays were ignored: {listing(list(map(quote, ignored)), 100)}."
        )
    return model


def _refuse_misspelt(archive: Archive) -> None:
    absent = [name for name in (*PAIRS, *SETTINGS, "gamma") if name not in archive.arrays]
    for name in archive.unknown:
        meant = our_word(name, absent) or closest(name, absent, likeness=0.75)
        if meant or has_word(name, MODEL_WORDS) or name.upper() in ("P", "R"):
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
    needed: tuple[str, ...] = ("Q", "R") if "Q" in arrays and "P" not in arrays else ("P",)
    if sparse or not arrays.keys() & {"P", "Q"} and arrays.keys() & set(PAIRS):
        needed = (*PAIRS, "R", *SPARSE)
    if missing := [name for name in needed if name not in arrays]:
        raise InputError(
            f"the archive has no array named {listing(missing)}",
            f"a model needs P, or Q and R, or {listing([*PAIRS, 'R', *SPARSE])}",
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


def _names(arrays: dict[str, Any], key: str, numbered: Names, notes: list[str]) -> Names:
    array, fewest = arrays.pop(key, np.array(len(numbered))), len(numbered)
    if array.size == 1 and array.dtype.kind in "iu" and array.item() == fewest:
        return numbered  # it only says how many there are
    if array.dtype.kind == "S":
        array = np.char.decode(array, errors="replace")
    if array.ndim == 2 and len(array) >= fewest and array.shape[1] > 1:
        names = [f"({','.join(map(str, row))})" for row in array.tolist()]
    else:
        names = list(map(str, array.ravel().tolist()))
    names = list(map(composed, names))
    if len(set(names)) != len(names) or len(names) < fewest:
        raise InputError(f"{key} must hold {fewest} different names")
    notes += case_notes(names, key)
    return Names.listed(names)


def _by_state(arrays: dict[str, Any], key: str, model: Model) -> Numbers:
    values = floats(arrays.pop(key), key)
    if values.shape != (model.state_count,) or not np.isfinite(values).all():
        raise InputError(f"{key} must hold a finite number for each of {model.state_count} states")
    return values
