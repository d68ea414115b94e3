"""Open a problem of any format, which its extension tells."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from mdpsolve import limits, progress
from mdpsolve.model.model import Model
from mdpsolve.model.python.labels import is_pandas, list_or_mapping
from mdpsolve.readers.expressions.context import Context
from mdpsolve.readers.keys import KEYS, top_fields
from mdpsolve.readers.kinds.cut_off import with_option
from mdpsolve.readers.problem import Problem
from mdpsolve.readers.syntax import text, yaml_tree
from mdpsolve.readers.syntax.nodes import Node, as_node
from mdpsolve.readers.syntax.text import Origin
from mdpsolve.readers.terminals import OPTION

if TYPE_CHECKING:
    from mdpsolve.readers.sheets.sheet import Sheet
    from mdpsolve.readers.table import TransitionRows

DICT_NAME, FRAME_NAME = "<dict>", "frame"
SHEETS = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".numbers")
# Names or positions, or a mapping from names to values.
Terminals: TypeAlias = Iterable[str | int] | Mapping[str, object] | str | int


def open_problem(source: Any, terminals: Terminals = (), fully_observed: bool = False) -> Problem:
    """From a file, a dict shaped like one, Gymnasium's P[s][a], or a frame."""
    option = _option(terminals)
    if is_pandas(source, "DataFrame"):
        from mdpsolve.readers.sheets.frames import columns_of, sheet_of

        return _sheet_problem(sheet_of(columns_of(source), Origin(FRAME_NAME)), option)
    if isinstance(source, Mapping):
        from mdpsolve.readers.kinds import gym

        if gym.is_table(source) and not any(str(key).lower() in KEYS for key in source):
            return _table_problem(Origin("P"), *gym.table_of(source), option)
        fields = top_fields(as_node(source, DICT_NAME, positions=False))
        return Problem(Origin(DICT_NAME), fields | option, fully_observed=fully_observed)
    path = os.fspath(source)
    suffix = os.path.splitext(path)[1].lower()
    if path != text.STANDARD_INPUT:
        progress.report(f"reading {os.path.basename(path)}")
    if suffix in SHEETS:
        from mdpsolve.readers.sheets import open_sheet

        return _sheet_problem(open_sheet(path, limits.TABLE_BYTES), option)
    if suffix == ".npz":
        from mdpsolve.readers.formats import npz

        archive = npz.open_arrays(path)
        return Problem(Origin(path), archive.fields | option, reader=partial(npz.read, archive))
    origin = text.read(path, limits.YAML_BYTES)
    if origin.text[:1_000].lower().split()[:1] == ["numstates"]:
        from mdpsolve.readers.formats import num_states

        return _table_problem(origin, *num_states.read(origin), option)
    if suffix in (".mdp", ".pomdp"):
        return Problem(origin, option, {}, fully_observed, partial(_read_cassandra, origin))
    problem = yaml_problem(origin, fully_observed)
    return replace(problem, fields=problem.fields | option)


def yaml_problem(origin: Origin, fully_observed: bool = False) -> Problem:
    return Problem(origin, top_fields(yaml_tree.parse(origin)), fully_observed=fully_observed)


def _read_cassandra(origin: Origin, fields: dict[str, Node], context: Context) -> Model:
    from mdpsolve.readers.formats import cassandra

    return with_option(cassandra.read(origin, context), fields, context)


def _sheet_problem(sheet: "Sheet", option: dict[str, Node]) -> Problem:
    from mdpsolve.readers.formats import transition_sheet

    rows = transition_sheet.read(sheet)
    if option and not rows.is_chain:  # such a table has no other way to name its own terminals
        option = {"terminals": option[OPTION]}
    return _table_problem(Origin(sheet.origin.name), {}, rows, option)


def _table_problem(
    origin: Origin, fields: dict[str, Node], rows: "TransitionRows", option: dict[str, Node]
) -> Problem:
    from mdpsolve.readers import table

    return Problem(origin, fields | option, reader=partial(table.build, rows))


def _option(terminals: Terminals) -> dict[str, Node]:
    terminals = list_or_mapping(terminals, "terminals")
    if isinstance(terminals, str) or not isinstance(terminals, Iterable):
        terminals = [terminals]
    given = terminals if isinstance(terminals, Mapping) else list(terminals)
    return {OPTION: as_node(given, OPTION)} if given else {}
