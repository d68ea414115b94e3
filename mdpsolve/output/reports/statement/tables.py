"""A problem that was given by its numbers, as a table of transitions or as matrices."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from mdpsolve.analysis.outcomes import list_outcomes
from mdpsolve.arrays import Number
from mdpsolve.errors import listing
from mdpsolve.model.decisions import END_NAME
from mdpsolve.output.document import Block, Paragraph, Table
from mdpsolve.output.reports.exploring.model_view import MATRIX_STATES
from mdpsolve.output.reports.report import MOST_ROWS
from mdpsolve.output.reports.statement.words import Wording, series
from mdpsolve.output.transitions import Outcome, distinct_outcomes, pair_cells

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
    if model.transitions.likely_transitions > MOST_ROWS and not words.in_full:
        advice = "There are too many transitions for a screen: add -o FILE."
        return [Paragraph(" ".join(sentences)), Paragraph(advice, "aside")]
    if model.episode_end in model.successor:
        sentences.append(f"{END_NAME} stands for the end of the episode.")
    opening = Paragraph(" ".join(sentences))
    pairs = np.arange(model.pair_count)
    listed = list_outcomes(model, pairs)
    outcomes = list(distinct_outcomes(pairs, listed.table))
    notes = [Paragraph(note, "note") for note in listed.notes()]
    if _suits_matrices(words, outcomes):
        return [opening, *_matrices(words, outcomes), *notes]
    return [opening, _rows(words, outcomes), *notes]


def _names(names: list[str], conjunction: str = "and") -> str:
    return series(names, conjunction) if len(names) <= MOST_NAMES else listing(names, 5)


def _suits_matrices(words: Wording, outcomes: list[Outcome]) -> bool:
    """Whether it was written as matrices, and each row has one reward to stand beside it."""
    model = words.model
    if model.state_count > MATRIX_STATES or not {"matrices", "chain"} & set(model.problem.fields):
        return False
    return len({(each.pair, each.reward) for each in outcomes}) == model.pair_count


def _rows(words: Wording, outcomes: list[Outcome]) -> Table:
    model = words.model
    rows = [
        [
            *pair_cells(model, each.pair),
            model.successor_name(each.successor),
            words.number(each.chance),
            words.number(each.reward),
        ]
        for each in outcomes
    ]
    names = ["state", "next state"] if model.is_chain else ["state", "action", "next state"]
    return Table("", [*names, "probability", words.reward], rows, "l" * len(names) + "rr")


def _matrices(words: Wording, outcomes: list[Outcome]) -> Iterator[Table]:
    model = words.model
    successors = list(range(model.state_count))
    if model.episode_end in model.successor:
        successors.append(model.episode_end)
    rows: list[list[list[str]]] = [[] for _ in model.actions]
    for pair, of_pair in groupby(outcomes, lambda each: each.pair):
        own = list(of_pair)
        chance_of: dict[int, Number] = {each.successor: each.chance for each in own}
        numbers = [*(chance_of.get(each, 0) for each in successors), own[0].reward]
        state = model.states[model.pair_state[pair]]
        rows[model.action[pair]].append([state, *map(words.number, numbers)])
    header = ["from", *(f"to {model.successor_name(each)}" for each in successors), words.reward]
    for action, matrix in zip(model.actions, rows, strict=True):
        title = "Transition probabilities"
        if not model.is_chain:
            title += f" under {action}"
        yield Table(title, header, matrix, "l" + "r" * (len(header) - 1))


def observations(words: Wording) -> list[Block]:
    model, seen = words.model, words.model.observations
    if seen is None:
        return []
    opening = Paragraph(
        "The agent does not see the state. After each action it makes one observation, with "
        "these probabilities."
    )
    header, tables = ["state reached", *seen.names], seen.chances
    leading: list[list[str]] = [[action] for action in model.actions]
    if (tables == tables[0]).all():
        tables, leading = tables[:1], [[]]
    else:
        header.insert(0, "action")
    if tables[..., 0].size > MOST_ROWS and not words.in_full:
        return [opening, Paragraph("They are too many for a screen: add -o FILE.", "aside")]
    rows = [
        [*action, state, *map(words.number, chances)]
        for action, table in zip(leading, tables, strict=True)
        for state, chances in zip(model.states, table, strict=True)
        if chances.any()
    ]
    align = "l" * (len(header) - len(seen.names)) + "r" * len(seen.names)
    return [opening, Table("", header, rows, align)]
