"""The state-action pairs of some states."""

from typing import NamedTuple

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import Ints, mask_of
from mdpsolve.readers.kinds.rules.batch import Batch
from mdpsolve.readers.kinds.rules.distributions import as_numbers
from mdpsolve.readers.kinds.rules.sparse import fan_out
from mdpsolve.readers.kinds.rules.syntax import ActionVariable, Rules

# A part of the states may have this many times its share of the pairs or the transitions.
UNEVENNESS = 3


class Pairs(NamedTuple):
    batch: Batch
    codes: list[Ints]  # a column for each action variable


def allowed_pairs(rules: Rules, states: Ints, share: float) -> Pairs | None:
    """None if all are terminal. The states are `share` of the whole model."""
    acting = Batch.of_states(rules, states)
    if rules.terminal:
        acting = acting.take(np.flatnonzero(~acting.holds(rules.terminal)))
    if not acting.count:
        return None

    batch, codes = acting, list[Ints]()
    owner: Ints = np.arange(acting.count)
    for variable in rules.actions:
        rows, code = _choices(batch, variable, share)
        batch, owner = _choosing(batch.take(rows), variable, code), owner[rows]
        codes = [*(column[rows] for column in codes), code]
    if rules.allowed:
        rows = np.flatnonzero(batch.holds(rules.allowed))
        batch, owner, codes = batch.take(rows), owner[rows], [column[rows] for column in codes]

    has_action = mask_of(owner, acting.count)
    if not has_action.all():
        node = rules.allowed.node if rules.allowed else rules.actions[0].node
        advice = "allow one, or make it `terminal`"
        raise acting.error(node, int(np.argmin(has_action)), "no action is possible", advice)
    return Pairs(batch, codes)


def given_pairs(rules: Rules, states: Ints, codes: list[Ints]) -> Batch:
    batch = Batch.of_states(rules, states)
    for variable, code in zip(rules.actions, codes, strict=True):
        batch = _choosing(batch, variable, code)
    return batch


def _choices(batch: Batch, variable: ActionVariable, share: float) -> tuple[Ints, Ints]:
    """Each row, once for each value that the variable can take there, and the value's code."""
    if variable.ends:
        low, high = (batch.whole(end, "the end of a range") for end in variable.ends)
    else:
        low, high = np.full(batch.count, 0), np.full(batch.count, len(variable.labels) - 1)
    counts = np.maximum(high - low + 1, 0)
    with variable.node.blamed():
        pairs = counts.sum(dtype=float)
        in_whole_model = max(pairs, pairs / share / UNEVENNESS)
        limits.require(in_whole_model, limits.TRANSITIONS, "state-action pairs")
    rows, k = fan_out(counts)
    return rows, low[rows] + k


def _choosing(batch: Batch, variable: ActionVariable, code: Ints) -> Batch:
    if variable.labels:
        values = batch.rules.context.array(variable.values)[code]
    else:
        values = as_numbers(code, batch.exact)

    def sequel(row: int) -> str:
        return f", with the action {variable.name} = {variable.label(code[row])}"

    return batch.adding(variable.name, values, sequel)
