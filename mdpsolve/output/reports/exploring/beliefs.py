"""The report of belief."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mdpsolve.analysis.belief import Beliefs, Update
from mdpsolve.arrays import Numbers
from mdpsolve.model.decisions import END_NAME
from mdpsolve.output import pictures
from mdpsolve.output.document import Block, Board, Boards, Paragraph, Table
from mdpsolve.output.numerals import Numerals, data, datum
from mdpsolve.output.reports.report import MOST_PRINTED, Report, View
from mdpsolve.output.writers import records

MOST_ROWS = 60
MOST_VALUES = 1_000
LEAST_ROOM_OF_A_STEP = 20  # its title and frame take room too
UPDATE_RULE = "b'(s') = α·P(e|s')·predicted(s'), where predicted(s') = Σ P(s'|s,a)·b(s)."


class BeliefReport(Report):
    def __init__(self, beliefs: Beliefs, view: View) -> None:
        self.beliefs, self.model, self.view = beliefs, beliefs.model, view
        self.numerals = Numerals(view.digits, self.model.exact)
        self.last = beliefs.updates[-1].belief if beliefs.updates else beliefs.start
        # The end of the episode gets a row only where some probability has gone there.
        self.names = list(self.model.states)
        if self.last[self.model.episode_end]:
            self.names.append(END_NAME)

    def _by_state(self, belief: Numbers) -> dict[str, Any]:
        return dict(zip(self.names, data(belief, self.model.exact), strict=False))

    def _observation(self, update: Update) -> str | None:
        seen = self.model.observations
        if seen is None or update.observation is None:
            return None
        return seen.names[update.observation]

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
        title = f"b_{number}: {self.model.actions[update.action]}"
        observation = self._observation(update)
        return f"{title}, then {observation}" if observation else title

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

    def _observed(self, title: str, update: Update, on_boards: bool) -> list[Block]:
        assert update.likelihood is not None
        short = self.numerals.short
        alpha = Paragraph(f"P(e) = {short(update.evidence)}, so α = {short(1 / update.evidence)}.")
        if on_boards:
            action = self.model.actions[update.action]
            predicted = self._board(f"Predicted after {action}", update.predicted)
            return [Boards([predicted, self._board(title, update.belief)]), alpha]
        columns = {
            "predicted": update.predicted,
            "P(e|s')": update.likelihood,
            "product": update.likelihood * update.predicted,
            "b'": update.belief,
        }
        return [self._table(title, columns), alpha]

    def _steps_left_out(self, on_boards: bool) -> int:
        """A screen gets the start and the last steps."""
        if self.view.in_full:
            return 0
        per_step = self.model.state_count if on_boards else min(self.model.state_count, MOST_ROWS)
        room = max(MOST_VALUES // max(per_step, LEAST_ROOM_OF_A_STEP), 1)
        return max(len(self.beliefs.updates) - room, 0)

    def document(self) -> list[Block]:
        model, updates = self.model, self.beliefs.updates
        may_have_ended = bool(self.last[model.episode_end])
        fits = model.state_count <= MOST_PRINTED
        on_boards = pictures.has_board(model) and fits and not may_have_ended
        blocks: list[Block] = [pictures.summary(model)]

        def add(title: str, belief: Numbers) -> None:
            if not on_boards:
                blocks.append(self._table(title, {"b": belief}))
            elif isinstance(blocks[-1], Boards):
                blocks[-1].boards.append(self._board(title, belief))
            else:
                blocks.append(Boards([self._board(title, belief)]))

        if any(update.likelihood is not None for update in updates):
            blocks.append(Paragraph(UPDATE_RULE))
        if model.start is None:
            add("b_0: the start (none is given, so any state)", self.beliefs.start)
        else:
            add("b_0: the start", self.beliefs.start)
        skipped = self._steps_left_out(on_boards)
        if skipped:
            remark = f"The beliefs before b_{skipped + 1} are left out."
            if not self.view.answer_key:
                remark += " -o FILE gets them all."
            blocks.append(Paragraph(remark, "aside"))
        for number, update in enumerate(updates[skipped:], skipped + 1):
            if update.likelihood is None:
                add(self._title(number, update), update.belief)
            else:
                blocks += self._observed(self._title(number, update), update, on_boards)
        return blocks
