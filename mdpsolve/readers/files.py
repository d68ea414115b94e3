"""Open a problem of any format, which its extension tells."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mdpsolve import limits, progress
from mdpsolve.errors import InputError, Place
from mdpsolve.model.model import Model
from mdpsolve.readers.problem import Problem, top_fields
from mdpsolve.readers.syntax import text, yaml_tree
from mdpsolve.readers.syntax.nodes import Items, Node, Text
from mdpsolve.readers.syntax.text import Origin

SPREADSHEETS = (".xls", ".xlsx", ".ods", ".numbers")


def load(
    path: str | os.PathLike[str],
    /,
    *,
    terminals: Sequence[str] = (),
    fully_observed: bool = False,
    **parameters: Any,
) -> Model:
    """Read a problem file. `parameters` are what `--set` takes, `gamma` included."""
    return open_problem(os.fspath(path), terminals, fully_observed).compile(parameters, exact=False)


def open_problem(path: str, terminals: Sequence[str] = (), fully_observed: bool = False) -> Problem:
    suffix = Path(path).suffix.lower()
    listed = Items(
        [Text(str(name), Origin("--terminal")) for name in terminals], Origin("--terminal")
    )
    fields: Mapping[str, Node] = {"terminals": listed} if terminals else {}
    if path != text.STANDARD_INPUT:
        progress.report(f"reading {Path(path).name}")
    if suffix in SPREADSHEETS:
        raise InputError("a spreadsheet cannot be read as it is", "save it as CSV", Place(path))
    if suffix in (".csv", ".tsv"):
        from mdpsolve.readers import table
        from mdpsolve.readers.formats import csv_table

        origin = text.read(path, limits.TABLE_BYTES)
        rows = csv_table.parse(origin)
        return Problem(
            Origin(path),
            dict(fields),
            reader=lambda keys, context: table.build(rows, keys, context),
        )
    if suffix == ".npz":
        from mdpsolve.readers.formats import npz

        arrays = npz.open_arrays(path)
        return Problem(
            Origin(path), dict(fields), reader=lambda keys, context: npz.read(arrays, keys, context)
        )
    if suffix in (".mdp", ".pomdp"):
        from mdpsolve.readers.formats import cassandra

        _refuse_terminals(terminals)
        origin = text.read(path, limits.YAML_BYTES)
        return Problem(
            origin, {}, {}, fully_observed, lambda _, context: cassandra.read(origin, context)
        )
    _refuse_terminals(terminals)
    return yaml_problem(text.read(path, limits.YAML_BYTES), fully_observed)


def yaml_problem(origin: Origin, fully_observed: bool = False) -> Problem:
    return Problem(origin, top_fields(yaml_tree.parse(origin)), fully_observed=fully_observed)


def _refuse_terminals(terminals: Sequence[str]) -> None:
    if terminals:
        raise InputError(
            "--terminal is for .csv, .tsv and .npz files", "other files name their own terminals"
        )
