"""A model as a table of five columns. gamma and the terminals go on the command line."""

import shlex

import numpy as np

from mdpsolve.errors import InputError, quote
from mdpsolve.model.model import Model
from mdpsolve.output.document import printable
from mdpsolve.output.exports.common import (
    Export,
    as_text,
    left_out,
    numeral,
    numerals,
    refuse,
    with_end_state,
    with_real_rewards,
)
from mdpsolve.output.transitions import COLUMNS, transition_rows
from mdpsolve.output.writers import records

MOST_REAL_OUTCOMES = 2_000_000  # well within the bytes that a table may have


def export(model: Model, path: str) -> Export:
    refuse(model, "a table", "a horizon", "costs to minimise", "observations", "initial values")
    model, merging_notes = with_real_rewards(model, MOST_REAL_OUTCOMES)
    model = with_end_state(model)
    for name in (*model.states, *model.actions):
        if name != printable(name).strip():
            raise InputError(
                f"a table cannot hold the name {quote(name)}",
                "export to .yaml, which holds everything",
            )
    states, actions = list(map(records.cell, model.states)), list(map(records.cell, model.actions))
    *names, chances, rewards = transition_rows(model, np.arange(model.pair_count), states, actions)
    rows = [COLUMNS, *zip(*names, numerals(chances), numerals(rewards), strict=True)]
    # A terminal gets a row that stays put for nothing, so the table needs no --terminal.
    terminals = np.flatnonzero(model.terminal)
    rows += [(states[state], actions[0], states[state], "1", "0") for state in terminals]
    command = ["mdpsolve", "vi", path, "--gamma", numeral(model.gamma)]
    if len(terminals) <= 8:
        for state in terminals:
            command += ["--terminal", model.states[state]]
    notes = [f"A table does not hold gamma. Read it with: {shlex.join(command)}"]
    notes += merging_notes + left_out(model, "A table", "the start", "the named policies")
    text = records.as_table(rows, "\t" if path.lower().endswith(".tsv") else ",")
    # Excel needs a byte order mark to read anything beyond ASCII as UTF-8.
    return as_text([text], notes, "utf-8" if text.isascii() else "utf-8-sig")
