"""Search for a short rule that gives a policy's very action in every state.

The action is first tried as a function of one quantity, in pieces that are constant or straight.
Failing that, the states are split by one variable, and each part is tried in the same way.
"""

from collections.abc import Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from mdpsolve.analysis.policy_rule.clauses import Clause, Columns, Condition, Formula, Quantity
from mdpsolve.arrays import Bools, Ints, spread_sample
from mdpsolve.model.columns import (
    action_columns,
    is_numeric,
    state_columns,
    value_name,
    whole_numbers,
)
from mdpsolve.model.model import Model
from mdpsolve.model.variables.domains import LABEL_DIGITS, Column

MOST_CLAUSES = 12
# Fewer states are read as easily from the table, and so is a rule nearly as long as the table.
FEWEST_STATES = 10
STATES_FOR_EACH_CLAUSE = 3
# Any two points lie on a line, so it takes more to be called one.
SHORTEST_LINE = 3
MOST_SPLITS = 2
# The search gives up after trying this many quantities on parts of the states.
MOST_TRIES = 3_000
# Most quantities fail on a sample of this many states already.
SAMPLE = 300
# From this many states, the whole search is tried on a sample first.
LARGE = 30_000


def rule_of(model: Model, choice: Ints) -> list[Clause] | None:
    """Clauses of which exactly one holds in each state that acts, and gives its action."""
    acting = int(np.count_nonzero(choice >= 0))
    if acting < FEWEST_STATES or model.is_chain or model.grid:
        return None
    table = _table(model, choice)
    if table is None:
        return None
    if acting > LARGE and not _may_have_a_rule(
        table.rows(spread_sample(acting, LARGE // 10)), MOST_SPLITS
    ):
        return None
    room = min(MOST_CLAUSES, acting // STATES_FOR_EACH_CLAUSE)
    clauses = Search().shortest(table, room, MOST_SPLITS)
    return clauses if clauses and agrees(clauses, table) else None


class Table(NamedTuple):
    """A row for each of some states."""

    states: Columns
    actions: Columns
    chosen: Ints  # the action's number

    def rows(self, which: Ints) -> "Table":
        return Table(
            {name: column[which] for name, column in self.states.items()},
            {name: column[which] for name, column in self.actions.items()},
            self.chosen[which],
        )


def _table(model: Model, choice: Ints) -> Table | None:
    """States that are merely numbered have the one variable `state`. Other names have none."""
    acting = np.flatnonzero(choice >= 0)
    states = {name: column[acting] for name, column in state_columns(model).items()}
    actions = action_columns(model)
    if not states:
        numbered = whole_numbers(model.states[state] for state in acting.tolist())
        if numbered is None:
            return None
        amounts = whole_numbers(model.actions)
        states = {"state": numbered}
        actions = {"action": np.array(list(model.actions)) if amounts is None else amounts}
    if not all(map(_can_be_written, [*states.values(), *actions.values()])):
        return None
    chosen = model.action[choice[acting]]
    return Table(states, {name: column[chosen] for name, column in actions.items()}, chosen)


def _can_be_written(column: Column) -> bool:
    """Whether a few digits tell each real value from the others."""
    if column.dtype.kind != "f":
        return True
    values = np.unique(column).tolist()
    return len(set(map(value_name, values))) == len(values)


def agrees(clauses: list[Clause], table: Table) -> bool:
    """The check of a rule against the whole table, which owes nothing to how it was found."""
    applying = np.zeros(len(table.chosen), dtype=int)
    for clause in clauses:
        holds = clause.holds(table.states)
        applying += holds
        for name, formula in clause.formulas.items():
            if (holds & (formula.of(table.states) != table.actions[name])).any():
                return False
    return bool((applying == 1).all())


class Search:
    def __init__(self) -> None:
        self._tries_left = MOST_TRIES

    def shortest(self, table: Table, room: int, splits: int) -> list[Clause] | None:
        """A rule of at most `room` clauses, with at most this many splits."""
        if (table.chosen == table.chosen[0]).all():
            return [Clause((), _constants(table, 0))]
        best, quantities = None, list(_quantities(table.states))
        for quantity, is_hopeful in zip(quantities, _hopeful(table, quantities), strict=True):
            self._tries_left -= 1
            if self._tries_left < 0 or room < 1:
                return best
            if is_hopeful and (found := _in_pieces(table, quantity, room)):
                best, room = found, len(found) - 1
        if splits and len(table.states) > 1:
            for name in table.states:
                if room > 1 and (found := self._split(table, name, room, splits)):
                    best, room = found, len(found) - 1
        return best

    def _split(self, table: Table, name: str, room: int, splits: int) -> list[Clause] | None:
        """A rule for each value of this variable. Neighbours with the same rule share it."""
        column = table.states[name]
        order = np.argsort(column, kind="stable")
        rising = column.take(order)
        starts = np.flatnonzero(rising[1:] != rising[:-1]) + 1
        values, parts = rising.take(np.append(0, starts)), np.split(order, starts)
        others = table._replace(states={k: v for k, v in table.states.items() if k != name})
        rules: list[list[Clause]] = []
        firsts: list[int] = []
        for index, rows in enumerate(parts):
            part = others.rows(rows)
            self._tries_left -= 1
            if rules and is_numeric(values) and agrees(rules[-1], part):
                continue
            rule = self.shortest(part, room, splits - 1) if room > 0 else None
            if rule is None or self._tries_left < 0:
                return None
            rules.append(rule)
            firsts.append(index)
            room -= len(rule)
        ranges = _ranges(Quantity.variable(name), values, firsts)
        return [
            clause._replace(conditions=(*where, *clause.conditions))
            for where, rule in zip(ranges, rules, strict=True)
            for clause in rule
        ]


def _quantities(states: Columns) -> Iterator[Quantity]:
    """The simplest first. Only whole numbers are added, since their sums are exact."""
    yield from map(Quantity.variable, states)
    whole = [name for name, column in states.items() if column.dtype.kind == "i"]
    for first, second in combinations(whole, 2):
        yield Quantity(((1, first), (1, second)))
        yield Quantity(((1, first), (-1, second)))
    if len(whole) > 2:
        yield Quantity(tuple((1, name) for name in whole))


def _may_have_a_rule(sample: Table, splits: int) -> bool:
    """If some states have no rule, however long, then all the states together have none."""
    if _hopeful(sample, list(_quantities(sample.states))).any():
        return True
    for column in sample.states.values() if splits else ():
        parts = (sample.rows(np.flatnonzero(column == value)) for value in np.unique(column))
        if all(_may_have_a_rule(part, splits - 1) for part in parts):
            return True
    return False


def _hopeful(table: Table, quantities: list[Quantity]) -> Bools:
    """Those that no two states of a sample rule out, by having one value and different actions."""
    sample = table.rows(spread_sample(len(table.chosen), SAMPLE))
    hopeful = np.ones(len(quantities), dtype=bool)
    for index, quantity in enumerate(quantities):
        values = quantity.of(sample.states)
        order = values.argsort()
        values, chosen = values.take(order), sample.chosen.take(order)
        hopeful[index] = not ((values[1:] == values[:-1]) & (chosen[1:] != chosen[:-1])).any()
    return hopeful


def _as_function(table: Table, quantity: Quantity) -> tuple[Column, Table] | None:
    """The quantity's values, rising, and a row for each; None if two rows of one value differ."""
    values, first, codes = np.unique(
        quantity.of(table.states), return_index=True, return_inverse=True
    )
    return (
        (values, table.rows(first)) if (table.chosen[first][codes] == table.chosen).all() else None
    )


def _in_pieces(table: Table, quantity: Quantity, room: int) -> list[Clause] | None:
    function = _as_function(table, quantity)
    if not function:
        return None
    values, table = function
    pieces: dict[int, dict[str, Formula]] = {}
    first = 0
    while first < len(values):
        if len(pieces) == room:
            return None
        pieces[first], length = _longest_piece(table, quantity, values, first)
        first += length
    ranges = _ranges(quantity, values, list(pieces))
    return list(map(Clause, ranges, pieces.values()))


def _longest_piece(
    table: Table, quantity: Quantity, values: Column, first: int
) -> tuple[dict[str, Formula], int]:
    """The formulas that hold from this row on, and for how many rows."""
    constants = _constants(table, first)
    if not is_numeric(values):
        return constants, 1

    def length_of(formulas: dict[str, Formula]) -> int:
        right = np.ones(len(values), dtype=bool)
        for name, formula in formulas.items():
            right &= formula.of(table.states) == table.actions[name]
        return int(np.argmin(np.append(right[first:], False)))

    if first + SHORTEST_LINE <= len(values):
        two = slice(first, first + 2)
        lines = {
            name: _line(quantity, values[two], column[two]) or constants[name]
            for name, column in table.actions.items()
        }
        if length_of(lines) >= SHORTEST_LINE:
            return lines, length_of(lines)
    return constants, length_of(constants)


def _line(quantity: Quantity, xs: Column, ys: Column) -> Formula | None:
    """Through two points, unless it is level. Real values may only be copied."""
    if not is_numeric(ys) or ys[0] == ys[1]:
        return None
    if xs.dtype.kind != "i" or ys.dtype.kind != "i":
        return Formula(0, 1, quantity) if (xs == ys).all() else None
    slope, remainder = divmod(int(ys[1] - ys[0]), int(xs[1] - xs[0]))
    return None if remainder else Formula(int(ys[0]) - slope * int(xs[0]), slope, quantity)


def _constants(table: Table, row: int) -> dict[str, Formula]:
    return {name: Formula(column[row].item()) for name, column in table.actions.items()}


def _ranges(quantity: Quantity, values: Column, firsts: list[int]) -> list[tuple[Condition, ...]]:
    """The conditions for the runs of values that begin at these positions."""
    if len(firsts) == 1:
        return [()]
    ranges: list[tuple[Condition, ...]] = []
    for first, after in zip(firsts, [*firsts[1:], len(values)], strict=True):
        low, high = values[first].item(), values[after - 1].item()
        if low != high:
            low = None if first == 0 else _as_printed(low, ROUND_FLOOR)
            high = None if after == len(values) else _as_printed(high, ROUND_CEILING)
        ranges.append((Condition(quantity, low, high),))
    return ranges


def _as_printed(end: Any, outward: str) -> Any:
    """An end such as 2/7 is rounded away from its range, so that the range still holds it."""
    if not isinstance(end, float):
        return end
    return float(Context(LABEL_DIGITS, outward).create_decimal(repr(end)))
