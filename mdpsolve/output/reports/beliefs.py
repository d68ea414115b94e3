"""The report of belief."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mdpsolve.analysis.belief import Beliefs, Update
from mdpsolve.arrays import Numbers
from mdpsolve.output.document import Block, Board, Boards, Paragraph, Table
from mdpsolve.output.numerals import Numerals, data, datum
from mdpsolve.output.reports import pictures
from mdpsolve.output.reports.report import MOST_PRINTED, Report, View
from mdpsolve.output.writers import records

MOST_ROWS = 60


class BeliefReport(Report):
    def __init__(self, beliefs: Beliefs, view: View) -> None:
        self.beliefs, self.model, self.view = beliefs, beliefs.model, view
        self.numerals = Numerals(view.digits, self.model.exact)
        self.last = beliefs.updates[-1].belief if beliefs.updates else beliefs.start
        # The end of the episode gets a row only where some probability has gone there.
        self.names = [
            self.model.successor_name(state)
            for state in range(self.model.state_count + bool(self.last[-1]))
        ]

    def _by_state(self, belief: Numbers) -> dict[str, Any]:
        return dict(zip(self.names, data(belief, self.model.exact), strict=False))

    def _observation(self, update: Update) -> str | None:
        seen = self.model.observations
        return (
            None if seen is None or update.observation is None else seen.names[update.observation]
        )

    def data(self) -> dict[str, Any]:
        steps = [
            {
                "action": self.model.actions[update.action],
                "observation": self._observation(update),
                "predicted": self._by_state(update.predicted),
                "probability": datum(update.evidence, self.model.exact),
                "belief": self._by_state(update.belief),
            }
            for update in self.beliefs.updates
        ]
        return {
            "belief": self._by_state(self.last),
            "start": self._by_state(self.beliefs.start),
            "steps": steps,
        }

    def records(self) -> Iterator[Sequence[Any]]:
        history = [self.beliefs.start, *(update.belief for update in self.beliefs.updates)]
        yield ["state", "probability", *(f"b_{step}" for step in range(len(history)))]
        yield from zip(
            map(records.cell, self.names),
            *(data(each, self.model.exact) for each in (self.last, *history)),
            strict=False,
        )

    def _title(self, number: int, update: Update) -> str:
        observation = self._observation(update)
        return f"b_{number}: {self.model.actions[update.action]}" + (
            f", then {observation}" if observation else ""
        )

    def _board(self, title: str, belief: Numbers) -> Board:
        return pictures.value_board(
            self.model.changed(minimise=False),
            title,
            belief[:-1],
            self.numerals,
            label_terminals=False,
        )

    def _table(self, title: str, columns: dict[str, Numbers]) -> Table:
        weights = next(iter(columns.values()))[: len(self.names)]
        states = np.flatnonzero(weights > 0)
        if len(states) > MOST_ROWS and not self.view.in_full:
            states = np.sort(np.argsort(-list(columns.values())[-1], kind="stable")[:MOST_ROWS])
            title += f" (the {MOST_ROWS} likeliest states)"
        formats = [(self.numerals.for_table(column), column) for column in columns.values()]
        rows = [
            [self.names[state], *(text(column[state]) for text, column in formats)]
            for state in states
        ]
        return Table(title, ["state", *columns], rows, "l" + "r" * len(columns))

    def document(self) -> list[Block]:
        model, updates, short = self.model, self.beliefs.updates, self.numerals.short
        drawn = (
            pictures.has_board(model) and model.state_count <= MOST_PRINTED and not self.last[-1]
        )
        start = "b_0: the start" + " (none is given, so any state)" * (model.start is None)
        blocks: list[Block] = [pictures.summary(model)]
        observed = any(update.likelihood is not None for update in updates)
        if observed:
            blocks.append(
                Paragraph(
                    "b'(s') = α·P(e|s')·predicted(s'), where predicted(s') = Σ P(s'|s,a)·b(s)."
                )
            )
        blocks.append(
            Boards([self._board(start, self.beliefs.start)])
            if drawn
            else self._table(start, {"b": self.beliefs.start})
        )
        for number, update in enumerate(updates, 1):
            title, columns = self._title(number, update), {"b": update.belief}
            if update.likelihood is not None:
                product = update.likelihood * update.predicted
                columns = {
                    "predicted": update.predicted,
                    "P(e|s')": update.likelihood,
                    "product": product,
                    "b'": update.belief,
                }
            if not drawn:
                blocks.append(self._table(title, columns))
            elif update.likelihood is not None:
                predicted = self._board(
                    f"Predicted after {model.actions[update.action]}", update.predicted
                )
                blocks.append(Boards([predicted, self._board(title, update.belief)]))
            elif isinstance(blocks[-1], Boards):
                blocks[-1].boards.append(self._board(title, update.belief))
            else:
                blocks.append(Boards([self._board(title, update.belief)]))
            if update.likelihood is not None:
                blocks.append(
                    Paragraph(
                        f"P(e) = {short(update.evidence)}, so α = {short(1 / update.evidence)}."
                    )
                )
        return blocks
