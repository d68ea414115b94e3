"""The order in which a sweep in place visits the states."""

import re

import numpy as np

from mdpsolve.arrays import Ints, mask_of
from mdpsolve.errors import InputError, Place, quote
from mdpsolve.model.model import Model
from mdpsolve.readers.syntax.text import blame

NAMED_ORDERS = ("rows", "reverse", "bottom-up", "columns", "columns-up")


def read_order(spec: str, model: Model) -> Ints:
    """A named order, or the states to visit first. The rest follow in their own order."""
    everything, name = np.arange(model.state_count), spec.lower()
    if name in NAMED_ORDERS[:2]:
        return everything if name == "rows" else everything[::-1].copy()
    if name in NAMED_ORDERS and model.grid:
        cells = model.grid.state_at
        cells = cells[::-1] if name.endswith("up") else cells
        cells = cells.T if name.startswith("columns") else cells
        return cells[cells >= 0]
    paired = model.states[0].startswith("(")
    names = re.findall(r"\([^()]*\)|[^\s;,()]+(?:,[^\s;,()]+)*" if paired else r"[^\s;,]+", spec)
    if (
        paired
        and len(names) == 1
        and len(parts := names[0].split(",")) > (size := model.states[0].count(",") + 1)
    ):
        names = [",".join(parts[i : i + size]) for i in range(0, len(parts), size)]
    elif not paired and any(model.states.find(each) is None for each in names):
        names = [each.strip() for each in re.split("[;,]", spec)]
    with blame(Place("--order")):
        try:
            first = np.array([model.find_state(each) for each in names], dtype=np.int64)
        except InputError as error:
            if len(names) == 1:
                named = ", ".join(NAMED_ORDERS if model.grid else NAMED_ORDERS[:2])
                error.advice = f"give a list of states, or one of {named}"
            raise
        if len(set(first.tolist())) < len(first):
            raise InputError(f"{quote(spec)} names a state twice")
    return np.concatenate((first, everything[~mask_of(first, model.state_count)]))
