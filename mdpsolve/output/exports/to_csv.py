"""A model as a table of five columns. gamma and the terminals go on the command line."""

import shlex

import numpy as np

from mdpsolve.display.document import printable
from mdpsolve.display.tables import Table
from mdpsolve.errors import InputError, quote
from mdpsolve.model.model import Model
from mdpsolve.output.exports.common import (
    Export,
    as_text,
    numeral,
    transitions,
    with_end_state,
    with_real_rewards,
    without,
)
from mdpsolve.output.writers import records

MOST_REAL_OUTCOMES = 2_000_000  # well within the bytes that a table may have


def export(model: Model, path: str) -> Export:
    needed = "a horizon", "costs to minimise", "observations", "initial values"
    lost = without(model, "a table", *needed, "the start", "the named policies")
    model, merging_notes = with_real_rewards(model, MOST_REAL_OUTCOMES)
    model = with_end_state(model)
    for name in (*model.states, *model.actions):
        if name != printable(name).strip():
            raise InputError(
                f"a table cannot hold the name {quote(name)}",
                "export to .yaml, which holds everything",
            )
    # A terminal gets a row that stays put for nothing, so the table needs no --terminal.
    terminals = np.flatnonzero(model.terminal)
    stays = [(model.states[s], model.actions[0], model.states[s], "1", "0") for s in terminals]
    command = ["mdpsolve", "vi", path, "--gamma", numeral(model.gamma)]
    if len(terminals) <= 8:
        for state in terminals:
            command += ["--terminal", model.states[state]]
    notes = [f"A table does not hold gamma. Read it with: {shlex.join(command)}"]
    notes += merging_notes + lost
    tables = [transitions(model), Table.of_text("", [""] * 5, stays, "lllrr")]
    text = records.as_csv(tables, "\t" if path.lower().endswith(".tsv") else ",")
    # Excel needs a byte order mark to read anything beyond ASCII as UTF-8.
    return as_text([text], notes, "utf-8" if text.isascii() else "utf-8-sig")
