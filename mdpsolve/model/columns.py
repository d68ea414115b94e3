"""The variables that states and actions are made of, as columns of a table."""

import re
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from mdpsolve.arrays import Numbers
from mdpsolve.model.layout import Variables
from mdpsolve.model.model import Model
from mdpsolve.model.variables.domains import Column

WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,8}")


def state_columns(model: Model) -> dict[str, Column]:
    """Each state variable's value in each state."""
    return model.layout.state_columns() if isinstance(model.layout, Variables) else {}


def action_columns(model: Model) -> dict[str, Column]:
    """Each action variable's value for each of `model.actions`."""
    return model.layout.action_columns() if isinstance(model.layout, Variables) else {}


def whole_numbers(names: Iterable[str]) -> Column | None:
    """The numbers that these names spell, if they all do."""
    numbers = []
    for name in names:
        if not WHOLE_NUMBER.fullmatch(name):
            return None
        numbers.append(int(name))
    return np.array(numbers, dtype=np.int64)


def is_numeric(column: Column) -> bool:
    return column.dtype.kind in "iuf"


def numeric_state_columns(model: Model) -> dict[str, Numbers]:
    """Those that have a mean, in the model's own kind of number."""
    if not isinstance(model.layout, Variables):
        return {}
    states = model.layout.states
    return {
        name: domain.at(states.positions(name), model.exact)
        for name, domain in states.space.domains.items()
        if not domain.is_named
    }


def value_name(value: Any) -> str:
    """One entry of a column, as it is written in a state's name."""
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def unused_heading(name: str, taken: Collection[str]) -> str:
    """A variable called `value` heads its column as `value_`. Readers ignore letter case."""
    lower_case = {heading.lower() for heading in taken}
    while name.lower() in lower_case:
        name += "_"
    return name
