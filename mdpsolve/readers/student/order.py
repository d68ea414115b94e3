"""Lists of states, and the order in which a sweep in place visits them."""

import re
from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import Ints, mask_of
from mdpsolve.errors import InputError, Place, blame, quote
from mdpsolve.model.model import Model


class Order(NamedTuple):
    description: str
    states: Ints


def named_orders(model: Model) -> dict[str, Order]:
    if not model.grid:
        states = np.arange(model.state_count)
        return {
            "rows": Order("in the order of the states", states),
            "reverse": Order("in reverse order", states[::-1].copy()),
        }
    cells = model.grid.state_at

    def reading(description: str, turned: Ints) -> Order:
        return Order(description, turned[turned >= 0])

    return {
        "rows": reading("row by row from the top left", cells),
        "bottom-up": reading("row by row from the bottom left", cells[::-1]),
        "columns": reading("column by column from the top left", cells.T),
        "columns-up": reading("column by column from the bottom left", cells[::-1].T),
        "right-to-left": reading("row by row from the top right", cells[:, ::-1]),
        "reverse": reading("row by row from the bottom right", cells[::-1, ::-1]),
    }


def read_order(spec: str, model: Model) -> Ints:
    """A named order, or the states to visit first. The rest follow in their own order."""
    orders = named_orders(model)
    if spec.lower() in orders:
        return orders[spec.lower()].states
    with blame(Place("--order")):
        try:
            first = np.array(read_states(spec, model), dtype=np.int64)
        except InputError as error:
            if len(_names(spec, model)) == 1:
                error.advice = f"give a list of states, or one of {', '.join(orders)}"
            raise
    return np.concatenate((first, np.flatnonzero(~mask_of(first, model.state_count))))


def read_states(spec: str, model: Model) -> list[int]:
    """Names separated by commas, semicolons or spaces."""
    states = [model.find_state(name) for name in _names(spec, model)]
    if not states:
        raise InputError("the list names no state")
    if len(set(states)) < len(states):
        raise InputError(f"{quote(spec)} names a state twice")
    return states


def _names(spec: str, model: Model) -> list[str]:
    if not model.states[0].startswith("("):
        names = re.findall(r"[^\s;,]+", spec)
        if all(model.states.find(name) is not None for name in names):
            return names
        return [name.strip() for name in re.split("[;,]", spec)]  # they may hold spaces
    names = re.findall(r"\([^()]*\)|[^\s;,()]+(?:,[^\s;,()]+)*", spec)
    if len(names) != 1:
        return names
    # 1,1,2,1 is (1,1) and (2,1).
    parts, size = names[0].split(","), model.states[0].count(",") + 1
    return [",".join(parts[first : first + size]) for first in range(0, len(parts), size)]
