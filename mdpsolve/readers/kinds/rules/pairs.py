"""The state-action pairs of some states."""

from typing import NamedTuple

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import Ints, mask_of
from mdpsolve.readers.kinds.rules.batch import Batch
from mdpsolve.readers.kinds.rules.sparse import fan_out
from mdpsolve.readers.kinds.rules.syntax.formulas import variables_of
from mdpsolve.readers.kinds.rules.syntax.rules import Rules
from mdpsolve.readers.kinds.rules.syntax.variables import Options

# A part of the states may have this many times its share of the pairs or the transitions.
UNEVENNESS = 3
# The first chunk of states shows how much each costs, and the later ones are sized by that.
FIRST_CHUNK = 2_000
LARGEST_CHUNK = 200_000
ENTRIES_IN_A_CHUNK = 1_500_000


class Pairs(NamedTuple):
    batch: Batch
    codes: list[Ints]  # a column for each action variable


def chunk_size(state_count: int, entry_count: int) -> int:
    """How many states to take at once, if so many have had so many entries."""
    return min(1 + ENTRIES_IN_A_CHUNK * state_count // entry_count, LARGEST_CHUNK)


def allowed_pairs(rules: Rules, states: Ints, share: float) -> Pairs | None:
    """None if all are terminal. The states are `share` of the whole model."""
    acting = Batch.of_states(rules, states)
    if rules.terminal:
        acting = acting.knowing(rules.terminal.variables)
        acting = acting.take(np.flatnonzero(~acting.holds(rules.terminal)))
    if not acting.count:
        return None

    batch, codes = acting, list[Ints]()
    owner: Ints = np.arange(acting.count)
    for name, options in rules.actions.items():
        batch = batch.knowing(variables_of(options.ends))
        rows, code = _choices(batch, options, share)
        batch, owner = _choosing(batch.take(rows), name, options, code), owner[rows]
        codes = [*(column[rows] for column in codes), code]
    if rules.allowed:
        batch = batch.knowing(rules.allowed.variables)
        rows = np.flatnonzero(batch.holds(rules.allowed))
        batch, owner, codes = batch.take(rows), owner[rows], [column[rows] for column in codes]

    has_action = mask_of(owner, acting.count)
    if not has_action.all():
        node = (rules.allowed or next(iter(rules.actions.values())).ends[0]).node
        advice = "allow one, or make it `terminal`"
        raise acting.error(node, int(np.argmin(has_action)), "no action is possible", advice)
    # The other lets come only now, since they need no value where the action is not allowed.
    return Pairs(batch.knowing(rules.steps[0].needs), codes)


def given_pairs(rules: Rules, states: Ints, codes: list[Ints]) -> Batch:
    batch = Batch.of_states(rules, states)
    for (name, options), code in zip(rules.actions.items(), codes, strict=True):
        batch = _choosing(batch, name, options, code)
    return batch.knowing(rules.steps[0].needs)


def _choices(batch: Batch, options: Options, share: float) -> tuple[Ints, Ints]:
    """Each row, once for each value that the variable can take there, and the value's code."""
    low, high = (batch.whole(end, "the end of a range") for end in options.ends)
    counts = np.maximum(high - low + 1, 0)
    with options.ends[0].node.blamed():
        pairs = counts.sum(dtype=float)
        in_whole_model = max(pairs, pairs / share / UNEVENNESS)
        limits.require(in_whole_model, limits.TRANSITIONS, "state-action pairs")
    rows, k = fan_out(counts)
    return rows, low[rows] + k


def _choosing(batch: Batch, name: str, options: Options, code: Ints) -> Batch:
    def sequel(row: int) -> str:
        label = options.listed.label(code[row]) if options.listed else code[row]
        return f", with the action {name} = {label}"

    return batch.adding(name, options.values(code, batch.exact), sequel)
