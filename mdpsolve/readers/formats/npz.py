"""Models in numpy's .npz archives. Pickles are never loaded."""

import zipfile
import zlib
from dataclasses import replace
from typing import Any

import numpy as np

from mdpsolve import inputs, limits
from mdpsolve.errors import InputError, Place, listing, quote
from mdpsolve.model.from_arrays import Rows, floats, integers
from mdpsolve.model.model import Model
from mdpsolve.model.names import Names
from mdpsolve.model.validation import first_bad_sum
from mdpsolve.readers.expressions.context import Context
from mdpsolve.readers.syntax.nodes import Node
from mdpsolve.readers.syntax.text import blame, unreadable

PAIR_ROWS = ("s_indices", "a_indices", "R", "data", "indices", "indptr", "shape")
OPTIONAL = (
    "gamma",
    "terminals",
    "states",
    "actions",
    "objective",
    "horizon",
    "start",
    "initial_values",
)


def open_arrays(path: str) -> dict[str, Any]:
    wanted = {name.lower(): name for name in ("P", *PAIR_ROWS, *OPTIONAL)}
    arrays = {}
    try:
        with blame(Place(path)), open(path, "rb") as packed, zipfile.ZipFile(packed) as archive:
            inputs.remember(packed)
            members = archive.infolist()
            limits.require(
                sum(each.file_size for each in members), limits.ARRAY_BYTES, "bytes of arrays"
            )
            for member in members:
                if name := wanted.get(member.filename.removesuffix(".npy").lower()):
                    with archive.open(member) as file:
                        arrays[name] = np.lib.format.read_array(file, allow_pickle=False)
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise unreadable(path, error) from None
    except (
        OSError,
        ValueError,
        EOFError,
        MemoryError,
        RuntimeError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        cause = (
            "it holds pickled objects, which are never loaded"
            if "pickle" in str(error)
            else str(error)
        )
        advice = "write it with numpy.savez, from plain arrays of numbers"
        raise InputError(f"this is not a usable .npz file: {cause}", advice, Place(path)) from None
    return arrays


def read(arrays: dict[str, Any], fields: dict[str, Node], context: Context) -> Model:
    needed = (
        ("P", "R") if "P" in arrays or not arrays.keys() & set(PAIR_ROWS) - {"R"} else PAIR_ROWS
    )
    if missing := [name for name in needed if name not in arrays]:
        raise InputError(
            f"the archive has no array named {listing(missing)}",
            f"a model needs P and R, or {listing(PAIR_ROWS)}",
        )
    terminals = np.ravel(arrays.get("terminals", []))
    if terminals.dtype == bool:
        terminals = np.flatnonzero(terminals)
    for node in fields["terminals"].as_list("states") if "terminals" in fields else []:
        if not (name := node.as_text("a state")).isdecimal():
            raise node.error(f"{quote(name)} is not the number of a state")
        terminals = np.append(terminals, float(name))
    model = Model.from_arrays(
        arrays["P"] if "P" in arrays else _sparse_rows(arrays),
        arrays["R"],
        _gamma(arrays),
        terminals=terminals,
        s_indices=arrays.get("s_indices"),
        a_indices=arrays.get("a_indices"),
    )
    if "gamma" in arrays:
        context.file_gamma = model.gamma
    return replace(model, **_extras(arrays, model))


def _gamma(arrays: dict[str, Any]) -> Any:
    gamma = np.ravel(arrays.get("gamma", 1))
    if gamma.size != 1 or gamma.dtype.kind not in "iuf":
        raise InputError("gamma must be one number")
    return float(str(gamma[0]))  # by way of its digits, so that a float32 0.9 is 0.9


def _sparse_rows(arrays: dict[str, Any]) -> Rows:
    shape = integers(arrays["shape"], "shape", limits.TRANSITIONS + 1)
    if shape.shape != (2,):
        raise InputError("shape must hold two numbers: the pairs and the states")
    data = floats(arrays["data"], "data")
    indices = integers(arrays["indices"], "indices", shape[1])
    indptr = integers(arrays["indptr"], "indptr", data.size + 1)
    sizes_agree = data.ndim == 1 and indices.shape == data.shape and indptr.shape == (shape[0] + 1,)
    if not sizes_agree or indptr[0] != 0 or indptr[-1] != data.size or (np.diff(indptr) < 0).any():
        raise InputError("data, indices, indptr and shape do not make a CSR matrix")
    return Rows(data, indices, indptr, int(shape[1]))


def _extras(arrays: dict[str, Any], model: Model) -> dict[str, Any]:
    extras: dict[str, Any] = {}
    for key, least in (("states", model.state_count), ("actions", len(model.actions))):
        if key in arrays and arrays[key].dtype.kind == "U":
            names = arrays[key].ravel().tolist()
            if (
                len(set(names)) != len(names)
                or len(names) < least
                or (key == "states" and len(names) > least)
            ):
                raise InputError(f"{key} must hold {least} different names")
            extras[key] = Names.listed(names)
    if "objective" in arrays:
        if str(arrays["objective"]) not in ("max", "min"):
            raise InputError("objective must be 'max' or 'min'")
        extras["minimise"] = str(arrays["objective"]) == "min"
    if "horizon" in arrays:
        horizon = integers(arrays["horizon"], "horizon", limits.SWEEPS + 1)
        if horizon.size != 1 or not horizon.all():
            raise InputError("horizon must be one number, 1 or more")
        extras["horizon"] = horizon.item()
    for key in arrays.keys() & {"start", "initial_values"}:
        extras[key] = values = floats(arrays[key], key)
        if values.shape != (model.state_count,) or not np.isfinite(values).all():
            raise InputError(
                f"{key} must hold a finite number for each of the {model.state_count} states"
            )
        if key == "initial_values":
            extras[key] = np.where(model.terminal, 0, values)
        elif (values < 0).any() or first_bad_sum(values.sum(keepdims=True)) is not None:
            raise InputError("start must hold probabilities that sum to 1")
    return extras
