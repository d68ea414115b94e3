"""--terminal, for a model that is not built from a table: the chosen states lose their pairs."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from mdpsolve.arrays import Bools, Ints, gather, mask_of
from mdpsolve.errors import InputError
from mdpsolve.model.decisions import DecisionProcess
from mdpsolve.model.layout import GridLayout, Landings
from mdpsolve.model.model import Model
from mdpsolve.model.outcomes import OutcomeTable
from mdpsolve.readers.expressions.context import Context
from mdpsolve.readers.syntax.nodes import Node
from mdpsolve.readers.terminals import OPTION, find_terminals

AnyProcess = TypeVar("AnyProcess", bound=DecisionProcess)


def with_option(model: Model, fields: dict[str, Node], context: Context) -> Model:
    """Transitions that are kept as steps stay so."""
    if (node := fields.get(OPTION)) is None:
        return model
    worths = find_terminals(node, model.states, context)
    if any(worth is not None for worth in worths.values()):
        raise node.error(
            "only in a table, matrices or arrays can this option give a terminal a value",
            "give the state alone, and put a reward for ending into the problem",
        )
    ended = mask_of(np.array(list(worths)), model.state_count) & ~model.finished
    if (ended | model.finished).all():
        raise node.error("every state would be a terminal, so there is nothing to solve")
    kept = ~ended[model.pair_state]
    pairs = np.flatnonzero(kept)
    layout, rescaled, tail = model.layout, model.rescaled, model.cut_tail
    if isinstance(layout, GridLayout | Landings):
        with node.blamed():
            layout = _laid_out(layout, ended, gather(model.first_outcome, pairs)[0])
    if rescaled:
        left, place = kept[rescaled.rows], rescaled.place
        rescaled = rescaled._replace(
            rows=np.searchsorted(pairs, rescaled.rows[left]),
            totals=rescaled.totals[left],
            place=lambda pair: place(pairs[pair]) if place else None,
        )
    return replace(
        _only(model, pairs),
        layout=layout,
        rescaled=rescaled if rescaled and len(rescaled.rows) else None,
        cut_tail=tail and tail._replace(sooner=_only(tail.sooner, pairs)),
    )


def _only(process: AnyProcess, pairs: Ints) -> AnyProcess:
    """`Process.only`, with all else that is known of those pairs."""
    from mdpsolve.readers.kinds.rules.unmerged import RuleOutcomes

    paid, real = process.outcome_reward, process.unmerged
    if isinstance(real, RuleOutcomes):
        real = replace(real, pair_state=real.pair_state[pairs], pair_action=real.pair_action[pairs])
    elif isinstance(real, OutcomeTable):
        real = real.rows(pairs)
    return replace(
        process,
        **process.only(pairs).parts(),
        action=process.action[pairs],
        outcome_reward=None if paid is None else paid[gather(process.first_outcome, pairs)[0]],
        unmerged=real,
        measures={name: by_pair[pairs] for name, by_pair in process.measures.items()},
    )


def _laid_out(layout: GridLayout | Landings, ended: Bools, outcomes: Ints) -> GridLayout | Landings:
    """With only these outcomes. A grid's ended cells get kinds of their own."""
    if isinstance(layout, Landings):
        return Landings(layout.states[outcomes])
    kinds, kind_of_cell = list(layout.kinds), layout.kind_of_cell.astype(np.int32)
    for state in np.flatnonzero(ended).tolist():
        kind = layout.kind(state)
        if kind.send is not None:
            raise InputError("this cell sends the agent on, so no episode can end there")
        is_paid = layout.reward_on == "entering" and kind.jump is None
        kind_of_cell[layout.cell_of_state[state]] = len(kinds)
        kinds.append(
            kind._replace(terminal=True, jump=None, reward=kind.reward if is_paid else None)
        )
    return replace(layout, kinds=kinds, kind_of_cell=kind_of_cell, bumped=layout.bumped[outcomes])
