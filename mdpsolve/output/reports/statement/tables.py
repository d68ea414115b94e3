"""A problem that was given by its numbers, as a table of transitions or as matrices."""

import numpy as np

from mdpsolve.analysis.outcomes import list_outcomes
from mdpsolve.arrays import owners
from mdpsolve.display.columns import Givens, Words
from mdpsolve.display.document import Block, Paragraph
from mdpsolve.display.tables import Table
from mdpsolve.display.view import MOST_ROWS
from mdpsolve.errors import listing
from mdpsolve.model.decisions import END_NAME
from mdpsolve.model.outcomes import OutcomeTable
from mdpsolve.output.reports.statement.words import Wording, series
from mdpsolve.output.transitions import MATRIX_STATES, distinct, matrix, transition_table

MOST_NAMES = 60


def tabular(words: Wording) -> list[Block]:
    model = words.model
    sentences = [f"The states are {_names(list(model.states))}."]
    if model.terminal.any():
        terminals = [model.states[state] for state in np.flatnonzero(model.terminal)]
        sentences.append(f"The episode is over in {_names(terminals, 'or')}.")
    if not model.is_chain:
        sentences.append(f"The actions are {_names(list(model.actions))}.")
        if model.pair_count < len(model.actions) * np.count_nonzero(~model.terminal):
            sentences.append("A state has only the actions that are listed for it.")
    if not words.view.fits(model.transitions.likely_transitions, MOST_ROWS):
        return [
            Paragraph(" ".join(sentences)),
            words.view.left_out("the transitions, which are too many"),
        ]
    if model.episode_end in model.successor:
        sentences.append(f"{END_NAME} stands for the end of the episode.")
    pairs = np.arange(model.pair_count)
    listed = list_outcomes(model, pairs)
    tables = [transition_table(model, pairs, distinct(listed.table))]
    if _suits_matrices(words, listed.table):
        tables = [matrix(model, action) for action in sorted(set(model.action.tolist()))]
    return [
        Paragraph(" ".join(sentences)),
        *tables,
        *(Paragraph(n, "note") for n in listed.notes()),
    ]


def _names(names: list[str], conjunction: str = "and") -> str:
    return series(names, conjunction) if len(names) <= MOST_NAMES else listing(names, 5)


def _suits_matrices(words: Wording, outcomes: OutcomeTable) -> bool:
    """Whether it was written as matrices, and each row has one reward to stand beside it."""
    model = words.model
    if model.state_count > MATRIX_STATES or not {"matrices", "chain"} & set(model.problem.fields):
        return False
    return (
        len(set(zip(owners(outcomes.first_outcome), outcomes.reward, strict=True)))
        == model.pair_count
    )


def observations(words: Wording) -> list[Block]:
    model, seen = words.model, words.model.observations
    if seen is None:
        return []
    opening = Paragraph(
        "The agent does not see the state. After each action it makes one observation, with "
        "these probabilities."
    )
    is_alike = bool((seen.chances == seen.chances[0]).all())
    chances = (seen.chances[:1] if is_alike else seen.chances).reshape(-1, len(seen.names))
    if not words.view.fits(len(chances), MOST_ROWS):
        return [opening, words.view.left_out("the probabilities, which are too many")]
    actions, states = np.divmod(np.arange(len(chances)), model.state_count)
    names = (
        Words("action", model.actions, actions, shown=not is_alike),
        Words("state reached", model.states, states),
    )
    table = Table([*names, *map(Givens, seen.names, chances.T)])
    return [opening, table.take(np.flatnonzero((chances != 0).any(axis=1)))]
