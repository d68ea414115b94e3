"""A model's transitions as rows, for the reports and exports that list them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mdpsolve.analysis.outcomes import stored_outcomes
from mdpsolve.arrays import Ints, Number, Numbers, owners
from mdpsolve.model.model import Model
from mdpsolve.model.outcomes import OutcomeTable

COLUMNS = ["state", "action", "next_state", "probability", "reward"]


def transition_rows(
    model: Model,
    pairs: Ints,
    states: Sequence[str],
    actions: Sequence[str],
    outcomes: OutcomeTable | None = None,
) -> tuple[list[str], list[str], list[str], Numbers, Numbers]:
    """The five columns for these pairs, by default with the outcomes that the solvers have.

    `states` has a last name for the end.
    """
    outcomes = outcomes or stored_outcomes(model, pairs)
    pair = pairs[owners(outcomes.first_outcome)]
    return (
        [states[each] for each in model.pair_state[pair].tolist()],
        [actions[each] for each in model.action[pair].tolist()],
        [states[each] for each in outcomes.successor.tolist()],
        outcomes.probability,
        outcomes.reward,
    )


class Outcome(NamedTuple):
    pair: int
    successor: int
    reward: Number
    chance: Number


def distinct_outcomes(pairs: Ints, table: OutcomeTable) -> Iterator[Outcome]:
    """Outcomes with the same next state and reward are one term of p(s',r|s,a)."""
    for row, pair in enumerate(pairs.tolist()):
        chance_of: dict[tuple[int, Number], Number] = {}
        for outcome in table.outcomes(row):
            key = int(table.successor[outcome]), table.reward[outcome]
            chance_of[key] = chance_of.get(key, 0) + table.probability[outcome]
        for (successor, reward), chance in chance_of.items():
            yield Outcome(pair, successor, reward, chance)


def pair_cells(model: Model, pair: int) -> list[str]:
    """The state and the action, which a chain does not have."""
    state = model.states[model.pair_state[pair]]
    return [state] if model.is_chain else [state, model.action_name(pair)]
