"""Results as HTML tables, which is how a notebook displays them."""

from collections.abc import Iterable
from html import escape
from itertools import islice

from mdpsolve.arrays import Number
from mdpsolve.results import AverageReward, Result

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
    return table + "".join(f"<p>{escape(note)}</p>" for note in result.notes)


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
