"""Answers that name no state take it from their position, in a vector or in the grid's shape."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mdpsolve.errors import counted
from mdpsolve.model.layout import GridLayout
from mdpsolve.model.model import Model
from mdpsolve.readers.student.answers.columns import cells_by_spaces
from mdpsolve.readers.student.answers.labels import Label
from mdpsolve.readers.student.answers.lines import Cell, Line
from mdpsolve.readers.student.answers.vocabulary import Vocabulary, Word

WALL = -1
COMPACT_ARROWS = re.compile(r"[\^v<>↑↓←→↖↗↙↘#T?UDLR]{2,}")


class Run(NamedTuple):
    """Cells side by side that name no state."""

    line: Line
    label: Label
    cells: list[Cell]


class Located(NamedTuple):
    run: Run
    state: int  # or WALL
    cell: Cell


def run_of(line: Line, label: Label, words: list[Word], vocabulary: Vocabulary) -> Run:
    """`words` are those of the line that follow its label."""
    grid = vocabulary.model.grid
    if grid and is_compact_row(line, grid):
        words = [vocabulary.word(letter, False) for letter in line.text.strip()]
    elif (
        len(words) == len(line.words) and len(line.cells) > 1 and all(map(_is_one_cell, line.cells))
    ):
        return Run(line, label, line.cells)
    cells = cells_by_spaces(words)
    if grid and len(cells) > grid.frame.columns:
        has_row_label = len(cells) == grid.frame.columns + 1 and cells[0].text.isdecimal()
        if not has_row_label:
            cells = _with_arrows_joined(cells)
    return Run(line, label, cells)


def is_compact_row(line: Line, grid: GridLayout) -> bool:
    """Arrows with no spaces, as in >>>T."""
    text = line.text.strip()
    return len(text) == grid.frame.columns and bool(COMPACT_ARROWS.fullmatch(text))


def _is_one_cell(cell: Cell) -> bool:
    """Whether it holds a value, an action or both, and not a whole row between two bars."""
    if len(cell.words) == 2:
        return bool(cell.words[0].number and cell.words[1].actions)
    return len(cell.words) < 2


def _with_arrows_joined(cells: list[Cell]) -> list[Cell]:
    joined: list[Cell] = []
    for cell in cells:
        if joined and cell.words[0].actions and joined[-1].words[-1].number:
            joined[-1].words.extend(cell.words)
        else:
            joined.append(cell)
    return joined


def tables_in(model: Model, runs: list[Run]) -> Iterator[list[Located]]:
    """The tables that consecutive runs make up."""
    runs = _without_margins(runs, model.grid.frame.columns if model.grid else 1)
    acting = np.flatnonzero(~(model.grid.terminal if model.grid else model.terminal))
    orders = [range(model.state_count), acting]
    if model.grid:
        orders.insert(0, model.grid.state_at.ravel())
        if any(len(run.cells) <= model.grid.frame.columns + 1 for run in runs):
            yield from _grids(model.grid, runs)
            return
    by_length = {len(order): order for order in reversed(orders)}
    if all(len(run.cells) in by_length for run in runs):
        vectors = [[run] for run in runs]
    else:
        vectors = [runs]  # one vector, as a column or wrapped over several lines
    for vector in vectors:
        cells = [(run, cell) for run in vector for cell in run.cells]
        if len(cells) not in by_length:
            misfit = next(run for run in vector if len(run.cells) not in by_length)
            raise misfit.line.error(
                f"no state is named here, and there are {model.state_count} states but "
                f"{counted(len(misfit.cells), 'answer')}",
                f"name the states, as in `{model.states[0]} = 0.5`",
            )
        states = by_length[len(cells)]
        yield [Located(run, int(s), cell) for s, (run, cell) in zip(states, cells, strict=True)]


def _without_margins(runs: list[Run], width: int) -> list[Run]:
    """Without the empty columns that a spreadsheet saves on either side of a table."""
    spare = min(len(run.cells) for run in runs) - width
    right = 0
    while right < spare and not any(run.cells[-1 - right].words for run in runs):
        right += 1
    left = 0
    while left + right < spare and not any(run.cells[left].words for run in runs):
        left += 1
    return [run._replace(cells=run.cells[left : len(run.cells) - right]) for run in runs]


def _grids(grid: GridLayout, runs: list[Run]) -> Iterator[list[Located]]:
    height, width = grid.frame.rows, grid.frame.columns
    axis = [str(grid.frame.column_label(column)) for column in range(width)]
    has_row_labels = any(len(run.cells) == width + 1 for run in runs)
    if len(runs) % height or has_row_labels:
        runs = [run for run in runs if _texts(run) != axis] or runs
    shape = f"the grid has {height} rows of {width}"
    for first in range(0, len(runs), height):
        rows = _by_row_labels(grid, runs[first : first + height])
        for run in rows:
            if len(run.cells) != width:
                raise run.line.error(
                    f"this row of the table has {counted(len(run.cells), 'cell')}, but {shape}",
                    "give every cell, with # for a wall",
                )
        if len(rows) < height:
            raise rows[-1].line.error(f"the table has {len(runs)} rows, but {shape}")
        yield [
            Located(run, state, cell)
            for run, states in zip(rows, grid.state_at.tolist(), strict=True)
            for state, cell in zip(states, run.cells, strict=True)
        ]


def _texts(run: Run) -> list[str]:
    return [word.text.lstrip("+") for cell in run.cells for word in cell.words]


def _by_row_labels(grid: GridLayout, rows: list[Run]) -> list[Run]:
    """Rows that begin with their numbers, put in order and without them."""
    labels = [str(grid.frame.row_label(row)) for row in range(grid.frame.rows)]
    by_label = {run.cells[0].text: run for run in rows if len(run.cells) == grid.frame.columns + 1}
    if by_label.keys() != set(labels):
        return rows
    return [by_label[label]._replace(cells=by_label[label].cells[1:]) for label in labels]
