"""An amount for each state, such as its share of time, in a few tables however many states."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mdpsolve.analysis.markov_chain.results import Analysis
from mdpsolve.arrays import Numbers, sum_by
from mdpsolve.display.columns import Column
from mdpsolve.errors import counted
from mdpsolve.model.columns import is_numeric, state_columns, value_name
from mdpsolve.model.model import Model
from mdpsolve.model.variables import domains

MOST_ROWS = 32
# Of more than that, this many are kept, or they are merged into this many ranges.
FEWER_ROWS = 16
# Ranges are spread over all but this share of the whole, and the outer two take the rest.
TAIL = 1e-4


class Spread(NamedTuple):
    """Nothing is left out: each policy's amounts still add up to their total."""

    heading: str
    labels: list[str]
    amounts: Numbers  # a row for each label, and a column for each policy


def spreads(model: Model, by_policy: Mapping[str, Numbers], in_full: bool) -> list[Spread]:
    """By state where that is short, and else by each variable. Rows of zeros are dropped."""
    amounts = np.column_stack(list(by_policy.values()))
    variables = state_columns(model)
    used = np.flatnonzero(amounts.any(axis=1))
    if in_full or len(used) <= MOST_ROWS:
        heading = ",".join(variables) or "state"
        return [Spread(heading, [model.states[state] for state in used], amounts[used])]
    if not variables:
        return [_largest("state", model.states, amounts)]
    return [_by_variable(name, column[used], amounts[used]) for name, column in variables.items()]


def side_by_side(analyses: Mapping[str, Analysis]) -> list[tuple[Column, dict[str, Numbers]]]:
    """Each column that people get, with its cells under each policy, or zeros where it has none."""
    tables = {name: each.table().columns for name, each in analyses.items()}
    titled = {column.name: column for table in tables.values() for column in table if column.title}
    if "long_run" in titled:
        titled.pop("visits", None)  # a policy that never ends has none to compare
    zeros = next(iter(analyses.values())).model.zeros()
    cells = {name: {column.name: column.cells for column in each} for name, each in tables.items()}
    return [
        (column, {name: own.get(key, zeros) for name, own in cells.items()})
        for key, column in titled.items()
    ]


def _by_variable(name: str, column: domains.Column, amounts: Numbers) -> Spread:
    values, codes = np.unique(column, return_inverse=True)
    amounts = np.column_stack([sum_by(codes, each, len(values)) for each in amounts.T])
    labels = [value_name(value) for value in values.tolist()]
    if len(values) <= MOST_ROWS:
        return Spread(name, labels, amounts)
    if not is_numeric(column):
        return _largest(name, labels, amounts)
    low, high = bulk(amounts)
    low, high = max(low, 1), min(high, len(values) - 1)  # people ask about empty, and about full
    width = -(-(high - low) // FEWER_ROWS) if high - low > MOST_ROWS - 2 else 1
    firsts = sorted({0, *range(low, high, width), high})
    ranges = [
        labels[first] if after == first + 1 else f"{labels[first]}..{labels[after - 1]}"
        for first, after in pairwise([*firsts, len(values)])
    ]
    return Spread(name, ranges, np.add.reduceat(amounts, firsts))


def bulk(amounts: Numbers) -> tuple[int, int]:
    """The slice of rows that holds all but the tails."""
    running = np.cumsum(amounts.astype(float).sum(axis=1))
    low, high = np.searchsorted(running, [TAIL * running[-1], (1 - TAIL) * running[-1]])
    return int(low), int(high) + 1


def _largest(heading: str, names: Sequence[str], amounts: Numbers) -> Spread:
    order = np.argsort(-amounts.astype(float).max(axis=1), kind="stable")
    kept, rest = order[:FEWER_ROWS], order[FEWER_ROWS:]
    others = counted(int(amounts[rest].any(axis=1).sum()), "other")
    labels = [*(names[row] for row in kept), f"({others})"]
    return Spread(heading, labels, np.vstack([amounts[kept], amounts[rest].sum(axis=0)]))
