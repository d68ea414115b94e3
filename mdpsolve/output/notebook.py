"""Results as HTML tables, which is how a notebook displays them."""

from collections.abc import Iterable
from html import escape
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from mdpsolve.arrays import Number
from mdpsolve.results import AverageReward, Result

if TYPE_CHECKING:
    from mdpsolve.analysis.outlook.results import Analysis

NOTEBOOK_ROWS = 60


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
    figures = html_table(f"policy {analysis.policy.name}", ["quantity", "amount"], rows, len(rows))
    shares, states = analysis.shares, analysis.model.states
    likeliest = np.argsort(-shares.astype(float), kind="stable")[: np.count_nonzero(shares)]
    caption = "in the long run" if analysis.at_horizon is None else "at the horizon"
    chances = ([states[state], cell(shares[state])] for state in likeliest)
    table = html_table(caption, ["state", "chance"], chances, len(likeliest))
    return figures + table + paragraphs(analysis.notes)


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
