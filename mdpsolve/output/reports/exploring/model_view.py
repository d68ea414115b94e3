"""The report of show: the compiled model."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from mdpsolve.analysis.outcomes import Listing, list_outcomes
from mdpsolve.arrays import sum_by
from mdpsolve.errors import counted
from mdpsolve.model.model import Model
from mdpsolve.output import pictures
from mdpsolve.output.document import Block, Boards, Paragraph, Table
from mdpsolve.output.numerals import Numerals, data, datum
from mdpsolve.output.reports.naming import Namer
from mdpsolve.output.reports.report import MOST_PRINTED, MOST_ROWS, Report, View
from mdpsolve.output.transitions import COLUMNS, distinct_outcomes, pair_cells, transition_rows
from mdpsolve.output.writers import records

MOST_ROWS_OF_ONE_STATE = 10_000
MATRIX_STATES = 16


class ModelReport(Report):
    def __init__(self, model: Model, state: int | None, action: int | None, view: View) -> None:
        self.model, self.state, self.action, self.view = model, state, action, view
        chosen = np.ones(model.pair_count, dtype=bool)
        if state is not None:
            chosen &= model.pair_state == state
        if action is not None:
            chosen &= model.action == action
        if state is not None and action is not None:
            model.find_pair(state, action)
        self.pairs = np.flatnonzero(chosen)
        self.given = Numerals(view.digits, model.exact).given

    @cached_property
    def _listing(self) -> Listing:
        return list_outcomes(self.model, self.pairs)

    def notes(self) -> list[str]:
        return self._listing.notes()

    def _columns(self, escape: Callable[[str], str] = str) -> Iterator[tuple[Any, ...]]:
        model = self.model
        states = [escape(model.successor_name(state)) for state in range(model.state_count + 1)]
        *names, chances, rewards = transition_rows(
            model, self.pairs, states, list(map(escape, model.actions)), self._listing.table
        )
        return zip(*names, data(chances, model.exact), data(rewards, model.exact), strict=True)

    def data(self) -> dict[str, Any]:
        model, namer = self.model, Namer(self.model)
        found: dict[str, Any] = {
            "name": model.name,
            "gamma": datum(model.gamma, model.exact),
            "objective": "min" if model.minimise else "max",
            "horizon": model.horizon,
            "states": namer.states,
            "actions": namer.actions,
            "terminals": [namer.states[state] for state in np.flatnonzero(model.terminal)],
            "expected_rewards": namer.by_pair(
                self.pairs, data(model.reward[self.pairs], model.exact)
            ),
            "transitions": [dict(zip(COLUMNS, row, strict=True)) for row in self._columns()],
        }
        if model.observations:
            found["observations"] = list(model.observations.names)
        if self.notes():
            found["notes"] = self.notes()
        return found

    def records(self) -> Iterator[Sequence[Any]]:
        yield COLUMNS
        yield from self._columns(records.cell)

    def _facts(self) -> list[Paragraph]:
        model = self.model
        counts = {
            "state": model.state_count,
            "terminal": int(model.terminal.sum()),
            "action": len(model.actions),
            "state-action pair": model.pair_count,
        }
        if not model.in_steps:  # counting those of steps would mean writing them all out
            counts["transition"] = model.transition_count
        if model.is_chain:
            del counts["action"], counts["state-action pair"]
        facts = [
            model.description,
            ", ".join(counted(count, noun) for noun, count in counts.items()) + ".",
        ]
        if model.start is not None:
            facts.append(f"Start: {model.name_states(model.start > 0)}.")
        if model.policies:
            facts.append(f"Named policies: {', '.join(model.policies)}.")
        if model.observations:
            facts.append(f"Observations: {', '.join(model.observations.names[:30])}.")
        return [Paragraph(" ".join(fact.split())) for fact in facts if fact]

    def _is_too_long(self) -> bool:
        if self.view.in_full:
            return False
        most = MOST_ROWS if self.state is None else MOST_ROWS_OF_ONE_STATE
        stored = self.model.transitions.only(self.pairs).likely_transitions
        return bool(stored > most) or len(self._listing.table.successor) > MOST_ROWS_OF_ONE_STATE

    def document(self) -> list[Block]:
        model, grid = self.model, self.model.grid
        blocks: list[Block] = [pictures.summary(model), *self._facts()]
        if grid and (model.state_count <= MOST_PRINTED or self.view.in_full):
            blocks.append(Boards([pictures.map_board(model, "Map")]))
        if self._is_too_long():
            advice = "choose with --state and --action, or add -o FILE"
            blocks.append(Paragraph(f"There are too many transitions to print: {advice}."))
            if self.state is not None:
                blocks.append(self._expected_rewards())
            return blocks
        if len(self.pairs):
            blocks.append(self._transitions())
        if self.state is None and model.state_count <= MATRIX_STATES:
            blocks += map(self._matrix, np.unique(model.action[self.pairs]).tolist())
        elif len(self.pairs):
            blocks.append(self._expected_rewards())
        if grid:
            blocks += pictures.legend(model)
        return blocks + [Paragraph(note, "note") for note in self.notes()]

    def _expected_rewards(self) -> Table:
        reward = self.model.reward
        rows = [
            [*pair_cells(self.model, pair), self.given(reward[pair])]
            for pair in self.pairs.tolist()
        ]
        if self.model.is_chain:
            return Table("Expected rewards", ["state", "r(s)"], rows, "lr")
        return Table("Expected rewards", ["state", "action", "r(s,a)"], rows, "llr")

    def _transitions(self) -> Table:
        rows = [
            [
                *pair_cells(self.model, pair),
                self.model.successor_name(successor),
                *map(self.given, numbers),
            ]
            for pair, successor, *numbers in distinct_outcomes(self.pairs, self._listing.table)
        ]
        if self.model.is_chain:
            return Table("p(s',r|s)", ["s", "s'", "r", "p"], rows, "llrr")
        return Table("p(s',r|s,a)", ["s", "a", "s'", "r", "p"], rows, "lllrr")

    def _matrix(self, action: int) -> Table:
        model, rows = self.model, []
        width = model.state_count
        if model.episode_end in model.successor:
            width += 1
        for pair in np.flatnonzero(model.action == action):
            outcomes = list(model.outcomes(pair))
            chances = sum_by(model.successor[outcomes], model.probability[outcomes], width)
            cells = [self.given(chance) if chance else "·" for chance in chances]
            rows.append(
                [model.states[model.pair_state[pair]], *cells, self.given(model.reward[pair])]
            )
        title, reward = "P(s'|s) and the expected reward", "r(s)"
        if not model.is_chain:
            title, reward = f"Action {model.actions[action]}: {title}", "r(s,a)"
        header = ["from", *map(model.successor_name, range(width)), reward]
        return Table(title, header, rows, "l" + "r" * (width + 1))
