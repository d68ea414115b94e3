"""Open a problem of any format, which its extension tells."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from mdpsolve import limits, progress
from mdpsolve.errors import InputError, Place
from mdpsolve.model.model import Model
from mdpsolve.model.python.labels import list_or_mapping
from mdpsolve.readers.keys import top_fields
from mdpsolve.readers.problem import SPREADSHEETS, Problem
from mdpsolve.readers.syntax import text, yaml_tree
from mdpsolve.readers.syntax.nodes import Node, as_node
from mdpsolve.readers.syntax.text import Origin

DICT_NAME = "<dict>"
# Names or positions, or a mapping from names to values.
Terminals: TypeAlias = Iterable[str | int] | Mapping[str, object] | str | int


def load(
    path: str | os.PathLike[str] | Mapping[str, Any],
    /,
    *,
    terminals: Terminals = (),
    fully_observed: bool = False,
    **parameters: Any,
) -> Model:
    """Read a problem file, or a dict shaped like one. `parameters` are what `--set` takes."""
    if isinstance(path, Mapping):
        _refuse_terminals(_terminals_node(terminals))
        fields = top_fields(as_node(path, DICT_NAME, positions=False))
        problem = Problem(Origin(DICT_NAME), fields, fully_observed=fully_observed)
    else:
        problem = open_problem(os.fspath(path), terminals, fully_observed)
    return problem.compile(parameters, exact=False)


def open_problem(path: str, terminals: Terminals = (), fully_observed: bool = False) -> Problem:
    suffix = os.path.splitext(path)[1].lower()
    listed = _terminals_node(terminals)
    fields: dict[str, Node] = {} if listed is None else {"terminals": listed}
    if path != text.STANDARD_INPUT:
        progress.report(f"reading {os.path.basename(path)}")
    if suffix in SPREADSHEETS:
        raise InputError("a spreadsheet cannot be read as it is", "save it as CSV", Place(path))
    if suffix in (".csv", ".tsv"):
        from mdpsolve.readers import table
        from mdpsolve.readers.formats import csv_table

        origin = text.read(path, limits.TABLE_BYTES)
        rows = csv_table.parse(origin)
        return Problem(
            Origin(path),
            fields,
            reader=lambda keys, context: table.build(rows, keys, context),
        )
    if suffix == ".npz":
        from mdpsolve.readers.formats import npz

        arrays = npz.open_arrays(path)
        return Problem(
            Origin(path), fields, reader=lambda keys, context: npz.read(arrays, keys, context)
        )
    if suffix in (".mdp", ".pomdp"):
        from mdpsolve.readers.formats import cassandra

        _refuse_terminals(listed)
        origin = text.read(path, limits.YAML_BYTES)
        return Problem(
            origin, {}, {}, fully_observed, lambda _, context: cassandra.read(origin, context)
        )
    _refuse_terminals(listed)
    return yaml_problem(text.read(path, limits.YAML_BYTES), fully_observed)


def yaml_problem(origin: Origin, fully_observed: bool = False) -> Problem:
    return Problem(origin, top_fields(yaml_tree.parse(origin)), fully_observed=fully_observed)


def _terminals_node(terminals: Terminals) -> Node | None:
    terminals = list_or_mapping(terminals, "terminals")
    if isinstance(terminals, Mapping):
        return as_node(terminals, "--terminal") if terminals else None
    if isinstance(terminals, str) or not isinstance(terminals, Iterable):
        terminals = [terminals]
    listed = list(terminals)
    return as_node(listed, "--terminal") if listed else None


def _refuse_terminals(terminals: Node | None) -> None:
    if terminals is not None:
        raise InputError(
            "--terminal is for .csv, .tsv and .npz files", "other files name their own terminals"
        )
