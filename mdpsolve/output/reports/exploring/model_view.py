"""The report of show: the compiled model."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from mdpsolve.analysis.outcomes import list_outcomes
from mdpsolve.display import pictures
from mdpsolve.display.document import Block, Boards, Paragraph
from mdpsolve.display.tables import Table
from mdpsolve.display.view import MOST_ROWS, View
from mdpsolve.errors import counted
from mdpsolve.model.model import Model
from mdpsolve.model.outcomes import OutcomeTable
from mdpsolve.output import transitions
from mdpsolve.output.reports.report import Report

MOST_ROWS_OF_ONE_STATE = 10_000


class ModelReport(Report):
    def __init__(self, model: Model, state: int | None, action: int | None, view: View) -> None:
        super().__init__(model, view)
        chosen = np.ones(model.pair_count, dtype=bool)
        if state is not None:
            chosen &= model.pair_state == state
        if action is not None:
            chosen &= model.action == action
        if state is not None and action is not None:
            model.find_pair(state, action)
        self.state, self.pairs = state, np.flatnonzero(chosen)
        self.rewards = transitions.rewards_table(model, self.pairs)

    @cached_property
    def _outcomes(self) -> OutcomeTable:
        """Listed only if they are to be written, since there may be very many."""
        listed = list_outcomes(self.model, self.pairs)
        self.notes += listed.notes()
        return listed.table

    def data(self) -> dict[str, Any]:
        model = self.model
        found: dict[str, Any] = {
            "name": model.name,
            "gamma": self.number(model.gamma),
            "objective": "min" if model.minimise else "max",
            "horizon": model.horizon,
            "states": model.states.spelt_out,
            "actions": model.actions.spelt_out,
            "terminals": [model.states[state] for state in np.flatnonzero(model.terminal)],
            "expected_rewards": self.rewards.nested(self.rewards["reward"].data()),
            "transitions": self.records()[0].objects(),
        }
        if model.observations:
            found["observations"] = list(model.observations.names)
        return found

    def records(self) -> list[Table]:
        return [transitions.transition_table(self.model, self.pairs, self._outcomes)]

    def _facts(self) -> Iterator[str]:
        model = self.model
        counts = {"state": model.state_count, "terminal": int(model.terminal.sum())}
        if not model.is_chain:
            counts |= {"action": len(model.actions), "state-action pair": model.pair_count}
        if not model.in_steps:  # counting those of steps would mean writing them all out
            counts["transition"] = model.transition_count
        if model.description:
            yield " ".join(model.description.split())
        yield ", ".join(counted(count, noun) for noun, count in counts.items()) + "."
        if model.start is not None:
            yield f"Start: {model.name_states(model.start > 0)}."
        if model.policies:
            yield f"Named policies: {', '.join(model.policies)}."
        if model.observations:
            yield f"Observations: {', '.join(model.observations.names[:30])}."

    def _is_too_long(self) -> bool:
        if self.view.in_full:
            return False
        most = MOST_ROWS if self.state is None else MOST_ROWS_OF_ONE_STATE
        stored = self.model.transitions.only(self.pairs).likely_transitions
        return bool(stored > most) or len(self._outcomes.successor) > MOST_ROWS_OF_ONE_STATE

    def body(self) -> Iterator[Block]:
        model, pairs = self.model, self.pairs
        yield from map(Paragraph, self._facts())
        if model.grid and self.draws_boards():
            yield Boards([pictures.map_board(model, "Map")])
        if self._is_too_long():
            remedy = "Choose some with --state and --action, or add -o FILE to get everything."
            yield self.view.left_out("the transitions, which are too many", remedy)
            if self.state is not None:
                yield self.rewards
        elif len(pairs):
            title = "Transitions: " + ("p(s',r|s)" if model.is_chain else "p(s',r|s,a)")
            outcomes = transitions.distinct(self._outcomes)
            yield transitions.transition_table(model, pairs, outcomes).titled(title)
            if self.state is None and model.state_count <= transitions.MATRIX_STATES:
                actions = sorted(set(model.action[pairs].tolist()))
                yield from (transitions.matrix(model, action) for action in actions)
            else:
                yield self.rewards
