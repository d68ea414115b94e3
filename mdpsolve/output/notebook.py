"""Results as HTML tables, which is how a notebook displays them."""

from collections.abc import Iterable
from html import escape
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from mdpsolve.arrays import Ints, Number, Numbers
from mdpsolve.errors import listing
from mdpsolve.model.model import Model
from mdpsolve.results import AverageReward, Result

if TYPE_CHECKING:
    from mdpsolve.analysis.learning.result import Learnt
    from mdpsolve.analysis.markov_chain.results import Analysis
    from mdpsolve.analysis.sensitivity.results import Sweep

NOTEBOOK_ROWS = 60
ACTIONS_IN_A_CELL = 20


def result_table(result: Result) -> str:
    model = result.model
    choice = None if model.is_chain else result.choice
    header = ["state", "gain" if isinstance(result, AverageReward) else "value"]
    if choice is not None:
        header.append("action")

    def row(state: int) -> list[str]:
        cells = [model.states[state], cell(result.values[state])]
        if choice is not None:
            cells.append("" if model.terminal[state] else model.action_name(choice[state]))
        return cells

    rows = map(row, range(model.state_count))
    table = html_table(result.method, header, rows, model.state_count)
    return table + paragraphs(result.notes)


def analysis_table(analysis: "Analysis") -> str:
    rows = [["value", cell(analysis.value)], ["expected steps", cell(analysis.expected_steps)]]
    for name, (total, per_step) in analysis.measures.items():
        rows.append([f"total {name}", cell(total)])
        if analysis.closed_classes:
            rows.append([f"{name} per step", cell(per_step)])
    rows += [[f"mean {name}", cell(mean)] for name, mean in analysis.means.items()]
    caption = "in the long run" if analysis.at_horizon is None else "at the horizon"
    by_state = _shares_table(analysis.model, caption, "chance", analysis.shares)
    if until := analysis.until_settled:
        rows.append(["steps until settled", cell(until.steps or "too many to count")])
        for name, measure in until.measures.items():
            rows.append([f"{name} per step until settled", cell(measure.per_step)])
        rows += [[f"mean {name} until settled", cell(mean)] for name, mean in until.means.items()]
        by_state += _shares_table(analysis.model, "until settled", "share", until.shares)
    if columns := analysis.state_columns():
        cells = (
            [name, *map(cell, row)]
            for name, *row in zip(analysis.model.states, *columns.values(), strict=True)
        )
        by_state += html_table("by state", ["state", *columns], cells, len(analysis.start))
    figures = html_table(f"policy {analysis.policy.name}", ["quantity", "amount"], rows, len(rows))
    return figures + by_state + paragraphs(analysis.notes)


def _shares_table(model: Model, caption: str, heading: str, shares: Numbers) -> str:
    likeliest = np.argsort(-shares.astype(float), kind="stable")[: np.count_nonzero(shares)]
    rows = ([model.states[state], cell(shares[state])] for state in likeliest)
    return html_table(caption, ["state", heading], rows, len(likeliest))


def learnt_table(learnt: "Learnt") -> str:
    columns = learnt.columns()
    rows = (list(map(cell, row)) for row in zip(*columns.values(), strict=True))
    table = html_table(learnt.settings.title, list(columns), rows, len(columns["state"]))
    return table + paragraphs(learnt.notes)


def intervals_table(sweep: "Sweep") -> str:
    header = ["from", "to", "first step's policy" if sweep.model.horizon else "policy"]
    rows = (
        [cell(each.low), cell(each.high), _policy_in_brief(sweep.model, each.choice)]
        for each in sweep.intervals
    )
    table = html_table(f"sweep of {sweep.parameter}", header, rows, len(sweep.intervals))
    return table + paragraphs(sweep.notes)


def points_table(sweep: "Sweep") -> str:
    header = [sweep.parameter, "iterations", "policy"]
    rows = (
        [cell(each.at), str(each.iterations), _policy_in_brief(each.model, each.choice)]
        for each in sweep.points
    )
    return html_table(f"sweep of {sweep.parameter}", header, rows, len(sweep.points))


def _policy_in_brief(model: Model, choice: Ints | None) -> str:
    if choice is None:
        return "unbounded"
    pairs = choice[choice >= 0]
    named = [
        f"{model.states[model.pair_state[pair]]}: {model.action_name(pair)}"
        for pair in pairs[:ACTIONS_IN_A_CELL]
    ]
    return listing(named, ACTIONS_IN_A_CELL, len(pairs))


def paragraphs(notes: Iterable[str]) -> str:
    return "".join(f"<p>{escape(note)}</p>" for note in notes)


def cell(value: Number) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def html_table(caption: str, header: list[str], rows: Iterable[list[str]], count: int) -> str:
    """The first few of `count` rows. The rest are never made."""

    def row(cells: list[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(text)}</{tag}>" for text in cells) + "</tr>"

    if count > NOTEBOOK_ROWS:
        caption += f" (the first {NOTEBOOK_ROWS} of {count:,} rows)"
    body = "".join(row(cells, "td") for cells in islice(rows, NOTEBOOK_ROWS))
    return f"<table><caption>{escape(caption)}</caption>{row(header, 'th')}{body}</table>"
