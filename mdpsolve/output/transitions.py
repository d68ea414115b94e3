"""A model's transitions as tables, for the reports and exports that list them."""

import numpy as np

from mdpsolve.arrays import Ints, Number, owners, sum_by
from mdpsolve.display.columns import Givens
from mdpsolve.display.states import pair_table, successor_column
from mdpsolve.display.tables import Table
from mdpsolve.model.model import Model
from mdpsolve.model.outcomes import OutcomeTable

MATRIX_STATES = 16


def transition_table(model: Model, pairs: Ints, outcomes: OutcomeTable) -> Table:
    """`outcomes` has a row for each of the pairs."""
    return pair_table(
        model,
        pairs[owners(outcomes.first_outcome)],
        successor_column(model, outcomes.successor),
        Givens("probability", outcomes.probability),
        Givens("reward", outcomes.reward, heading="cost" if model.minimise else ""),
    )


def distinct(table: OutcomeTable) -> OutcomeTable:
    """Outcomes with the same next state and reward are one term of p(s',r|s,a)."""
    keys = zip(
        owners(table.first_outcome).tolist(),
        table.successor.tolist(),
        table.reward.tolist(),
        strict=True,
    )
    first_like: dict[tuple[int, int, Number], int] = {}
    firsts = [first_like.setdefault(key, outcome) for outcome, key in enumerate(keys)]
    kept = np.array(list(first_like.values()), dtype=int)
    return OutcomeTable(
        np.searchsorted(kept, table.first_outcome),
        table.successor[kept],
        table.landing[kept],
        sum_by(np.array(firsts, dtype=int), table.probability, len(firsts))[kept],
        table.reward[kept],
    )


def matrix(model: Model, action: int) -> Table:
    """An action's chance of each move, with the expected reward beside each row."""
    pairs = np.flatnonzero(model.action == action)
    width = model.state_count + (model.episode_end in model.successor)
    rows = (list(model.outcomes(pair)) for pair in pairs)
    chances = np.array([sum_by(model.successor[r], model.probability[r], width) for r in rows])
    title = "Transition probabilities" + (
        "" if model.is_chain else f" under {model.actions[action]}"
    )
    columns = [Givens(f"to {model.successor_name(s)}", each) for s, each in enumerate(chances.T)]
    state, _, reward = rewards_table(model, pairs).columns
    return Table([state, *columns, reward], title)


def rewards_table(model: Model, pairs: Ints) -> Table:
    name = "expected cost" if model.minimise else "expected reward"
    return pair_table(model, pairs, Givens("reward", model.reward, pairs, heading=name))
