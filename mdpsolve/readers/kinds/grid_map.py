"""What stands in each cell of a grid, from a map or from coordinates."""

from collections import Counter
from itertools import chain
from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import Ints
from mdpsolve.errors import InputError, blame, listing, quote
from mdpsolve.model.layout import COORDINATES, CellKind, Frame
from mdpsolve.model.validation import check_size
from mdpsolve.readers.expressions.context import Context, is_number, number
from mdpsolve.readers.syntax import cell_text
from mdpsolve.readers.syntax.cell_text import Row
from mdpsolve.readers.syntax.nodes import NOTHING, Items, Node, Text
from mdpsolve.readers.syntax.yaml_traps import MAP_NEEDS_BAR

BUILT_IN = {
    ".": CellKind("."),
    "#": CellKind("#", wall=True),
    "S": CellKind("S"),
    "T": CellKind("T", terminal=True),
}
BY_COORDINATES = ("columns", "rows", "walls", "terminals")
FREE, WALL = 0, 1  # the first two kinds of cell in a grid given by coordinates


class Cells(NamedTuple):
    frame: Frame
    kinds: list[CellKind]
    kind_of_cell: Ints


def read_cells(grid: Node, fields: dict[str, Node], context: Context) -> Cells:
    coordinates = fields["coordinates"].as_word(COORDINATES) if "coordinates" in fields else "xy"
    if "map" in fields:
        for key in BY_COORDINATES:
            if key in fields:
                raise fields[key].error(
                    f"a grid with a map takes no {quote(key)}",
                    "draw it on the map, or remove the map",
                )
        return _from_map(fields, coordinates, context)
    if "columns" not in fields or "rows" not in fields:
        raise grid.error("a grid needs a `map`, or `columns` and `rows`")
    if "cells" in fields:
        raise fields["cells"].error(
            "`cells` defines the symbols of a map, and this grid has no map"
        )
    return _from_coordinates(fields, coordinates, context)


def _from_coordinates(fields: dict[str, Node], coordinates: str, context: Context) -> Cells:
    rows, columns = (context.integer(fields[key], key, 1) for key in ("rows", "columns"))
    frame = Frame(rows, columns, coordinates)
    with fields["columns"].blamed():
        check_size(frame.rows * frame.columns, 0)
    kinds = [BUILT_IN["."], BUILT_IN["#"]]
    kind_of_cell = np.zeros(frame.rows * frame.columns, np.int32)

    def mark(node: Node, kind: int) -> None:
        with node.blamed():
            cell = frame.cell(_cell_name(node, context))
        repeated_wall = kind == kind_of_cell[cell] == WALL
        if kind_of_cell[cell] != FREE and not repeated_wall:
            raise node.error(f"{frame.name(cell)} is already a wall or a terminal")
        kind_of_cell[cell] = kind

    for wall in fields.get("walls", NOTHING).as_list("a list of cells, such as [[2, 2]]"):
        mark(wall, WALL)
    for terminal in fields.get("terminals", NOTHING).as_list("a list of terminals"):
        entry = {"at": terminal}
        if not isinstance(terminal, Items | Text):
            entry = terminal.as_mapping("a terminal").fields(
                "a terminal", ("at", "reward"), ("at",)
            )
        reward = context.reward(entry["reward"]) if "reward" in entry else None
        kinds.append(CellKind("T", terminal=True, reward=reward))
        mark(entry["at"], len(kinds) - 1)
    return Cells(frame, kinds, kind_of_cell)


def _cell_name(node: Node, context: Context) -> str:
    if isinstance(node, Items):
        return (
            "(" + ",".join(str(context.integer(part, "a coordinate")) for part in node.items) + ")"
        )
    return node.as_text("a cell")


def _map_rows(node: Node) -> list[Row]:
    for text in node.items if isinstance(node, Items) else [node]:
        if isinstance(text, Text) and text.style != "|":
            rest = text.origin.line(text.line)[text.column :].strip()
            unquoted = (
                not text.style
                and rest != text.text
                and not rest.startswith((text.text + ",", text.text + "]"))
            )
            if text.style == ">" or unquoted or not text.text:
                raise text.error(*MAP_NEEDS_BAR)
    rows = cell_text.rows_of(node)
    if not rows:
        raise node.error("the map is empty")
    first = rows[0].text
    fewest_columns = len(first.split()) if " " in first.strip() else len(first) // 2
    with node.blamed():
        check_size(len(rows) * fewest_columns, 0)
    rows = cell_text.split(rows, compact=True)
    width = Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    for row in rows:
        if len(row.cells) != width:
            raise row.error(
                f"this row of the map has {len(row.cells)} cells, but others have {width}",
                "give every row the same number of cells, with spaces between them; # is a wall, "
                "so a map cannot hold comments",
            )
    return rows


def _from_map(fields: dict[str, Node], coordinates: str, context: Context) -> Cells:
    rows = _map_rows(fields["map"])
    frame = Frame(len(rows), len(rows[0].cells), coordinates)
    with fields["map"].blamed():
        check_size(frame.rows * frame.columns, 0)
    cells = list(chain.from_iterable(row.cells for row in rows))
    codes = {symbol: code for code, symbol in enumerate(dict.fromkeys(cells))}
    kind_of_cell = np.fromiter(map(codes.__getitem__, cells), np.int32, len(cells))
    kinds = {symbol: BUILT_IN[symbol] for symbol in codes if symbol in BUILT_IN}
    landings: list[tuple[Node, int]] = []

    def destination(node: Node) -> int:
        name = _cell_name(node, context)
        if name in codes and not (is_number(name) and coordinates == "index"):
            if (count := cells.count(name)) > 1:
                raise node.error(f"{quote(name)} stands {count} times on the map", "name one cell")
            if not is_number(name):
                kinds.setdefault(name, CellKind(name))
            cell = cells.index(name)
        else:
            with node.blamed():
                cell = frame.cell(name)
        landings.append((node, cell))
        return cell

    for key, value in fields.get("cells", NOTHING).as_mapping("a mapping of symbols").pairs:
        if key.text in ("#", "."):
            raise key.error(f"{quote(key.text)} has a fixed meaning", "use a letter for this cell")
        entry = value.as_mapping("a mapping such as {reward: 5}").fields(
            f"the cell {quote(key.text)}", ("reward", "terminal", "jump", "send")
        )
        kind = CellKind(
            key.text,
            terminal=entry["terminal"].as_flag() if "terminal" in entry else key.text == "T",
            reward=context.reward(entry["reward"]) if "reward" in entry else None,
            jump=destination(entry["jump"]) if "jump" in entry else None,
            send=destination(entry["send"]) if "send" in entry else None,
        )
        if [kind.terminal, kind.jump is not None, kind.send is not None].count(True) > 1:
            raise value.error("a cell can be only one of terminal, jump and send")
        kinds[key.text] = kind
    for symbol in codes:
        if symbol not in kinds:
            try:
                kinds[symbol] = _numbered_terminal(symbol)
            except InputError:
                row, column = divmod(cells.index(symbol), frame.columns)
                with blame(rows[row].place(column)):
                    raise
    if unused := [quote(symbol) for symbol in kinds if symbol not in codes]:
        context.notes.append(f"These `cells` are not on the map: {listing(unused, 100)}.")
    for node, cell in landings:
        if kinds[cells[cell]].wall or kinds[cells[cell]].send is not None:
            raise node.error(
                f"{frame.name(cell)} is a wall or sends the agent on, so nothing can land there"
            )
    return Cells(frame, [kinds[symbol] for symbol in codes], kind_of_cell)


def _numbered_terminal(symbol: str) -> CellKind:
    if symbol.upper() in BUILT_IN:
        return BUILT_IN[symbol.upper()]
    if not symbol.lstrip("+-−–.")[:1].isdigit():
        raise InputError(
            f"the symbol {quote(symbol)} is not defined",
            f"define it under `cells`, as in cells: {{{symbol}: {{reward: -1}}}}, or "
            "write . (free), "
            "# (wall), S (start), T or a number (terminal); numbers need spaces between the cells",
        )
    reward = number(symbol)
    if reward == 0 and symbol[0] not in "+-−":
        raise InputError(
            "a bare 0 could be a free cell or a terminal",
            "write . for a free cell, or +0 for a terminal that pays nothing",
        )
    return CellKind(symbol, terminal=True, reward=reward)
