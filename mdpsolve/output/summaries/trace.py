"""The cohort's trace in a few columns, however many states there are."""

from typing import NamedTuple

import numpy as np

from mdpsolve.analysis.markov_chain.results import Analysis
from mdpsolve.arrays import Numbers
from mdpsolve.model.columns import is_numeric, numeric_state_columns, state_columns

MOST_COLUMNS = 12
# Where there are more states and no variables, this many of the likeliest stand for them.
LIKELIEST = 5
# Of more endings than this, the rarest share one column.
MOST_ENDINGS = 4


class Trace(NamedTuple):
    """Each column has an entry for each step."""

    chances: dict[str, Numbers]
    means: dict[str, Numbers]  # among the episodes still going; NaN once there are none


def summarised(analysis: Analysis) -> Trace:
    model, table = analysis.model, analysis.distribution
    assert table is not None
    used = np.flatnonzero(table.any(axis=0))
    if len(used) <= MOST_COLUMNS:
        return Trace({model.successor_name(state): table[:, state] for state in used}, {})
    acting = used[np.append(~model.finished, False)[used]]
    going, chances = table[:, acting], {}
    variables = state_columns(model)
    for name, column in variables.items():
        values = np.unique(column[acting]).tolist()
        if not is_numeric(column) and len(values) <= MOST_COLUMNS:
            for value in values:
                chances[f"{name} {value}"] = going[:, column[acting] == value].sum(axis=1)
    if not variables and len(acting):
        order = np.argsort(-going.astype(float).sum(axis=0), kind="stable")
        chances = {model.states[acting[each]]: going[:, each] for each in order[:LIKELIEST]}
        chances["(others)"] = going[:, order[LIKELIEST:]].sum(axis=1)
    ended = used[~np.isin(used, acting)]
    rarest = ended[np.argsort(-table[-1, ended].astype(float), kind="stable")[MOST_ENDINGS:]]
    chances |= {model.successor_name(each): table[:, each] for each in np.setdiff1d(ended, rarest)}
    if len(rarest):
        chances["(other ends)"] = table[:, rarest].sum(axis=1)
    still_going, means = going.sum(axis=1), {}
    divisor = np.where(still_going > 0, still_going, 1)
    for name, amounts in numeric_state_columns(model).items():
        means[f"mean {name}"] = np.where(still_going > 0, going @ amounts[acting] / divisor, np.nan)
    return Trace(chances, means)
