"""The report of belief."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mdpsolve.analysis.belief import Beliefs, Update
from mdpsolve.arrays import Numbers
from mdpsolve.display import pictures
from mdpsolve.display.columns import Chances
from mdpsolve.display.document import Block, Boards, Paragraph
from mdpsolve.display.states import successor_column
from mdpsolve.display.tables import Table
from mdpsolve.display.view import MOST_PRINTED, View
from mdpsolve.output.reports.report import Report

MOST_ROWS = 60
MOST_VALUES = 1_000
LEAST_ROOM_OF_A_STEP = 20  # its title and frame take room too
UPDATE_RULE = (
    "A belief b gives the chance that the agent is in each state.",
    "After the action a, predicted(s') = Σ P(s'|s,a)·b(s), summed over the states s.",
    "After the observation e, b'(s') = α·P(e|s')·predicted(s').",
    "The factor α = 1/P(e) makes the chances add up to 1.",
)


class BeliefReport(Report):
    def __init__(self, beliefs: Beliefs, view: View) -> None:
        super().__init__(beliefs.model, view)
        self.updates = beliefs.updates
        self.history = [beliefs.start, *(update.belief for update in beliefs.updates)]
        # The end of the episode gets a row only where some probability has gone there.
        self.rows = self.model.state_count + bool(self.history[-1][self.model.episode_end])
        self.names = successor_column(self.model, np.arange(self.rows), "state")

    def _table(self, beliefs: dict[str, Numbers]) -> Table:
        return Table([self.names, *(Chances(name, b[: self.rows]) for name, b in beliefs.items())])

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
                **self._table({"predicted": update.predicted}).entries(),
                "probability": self.number(update.evidence),
                **self._table({"belief": update.belief}).entries(),
            }
            for update in self.updates
        ]
        ends = self._table({"belief": self.history[-1], "start": self.history[0]})
        return ends.entries() | {"steps": steps}

    def records(self) -> list[Table]:
        steps = {f"b_{step}": belief for step, belief in enumerate(self.history)}
        return [self._table({"probability": self.history[-1], **steps})]

    def _are_drawn(self) -> bool:
        fits = self.rows == self.model.state_count <= MOST_PRINTED
        return fits and pictures.has_board(self.model)

    def body(self) -> list[Block]:
        """A screen gets the start and the last steps."""
        per_step = self.rows if self._are_drawn() else min(self.rows, MOST_ROWS)
        room = max(MOST_VALUES // max(per_step, LEAST_ROOM_OF_A_STEP), 1)
        skipped = 0 if self.view.fits(len(self.updates), room) else len(self.updates) - room
        start = (
            "the start"
            if self.model.start is not None
            else "at the start, any state is equally likely"
        )
        found = self._step(f"b_0: {start}", {"b": self.history[0]})
        if skipped:
            found.append(self.view.left_out(f"the beliefs before b_{skipped + 1}"))
        for number, update in enumerate(self.updates[skipped:], skipped + 1):
            found += self._update(f"b_{number}: {self.model.actions[update.action]}", update)
        observes = any(update.likelihood is not None for update in self.updates)
        blocks: list[Block] = [*map(Paragraph, UPDATE_RULE)] if observes else []
        for block in found:  # boards that follow one another stand side by side
            if blocks and isinstance(blocks[-1], Boards) and isinstance(block, Boards):
                blocks[-1].boards.extend(block.boards)
            else:
                blocks.append(block)
        return blocks

    def _update(self, title: str, update: Update) -> Iterator[Block]:
        if update.likelihood is None:
            yield from self._step(title, {"b": update.belief})
            return
        title += f", then {self._observation(update)}"
        if self._are_drawn():
            action = self.model.actions[update.action]
            yield from self._step(f"Predicted after {action}", {"b": update.predicted})
        columns = {
            "predicted": update.predicted,
            "P(e|s')": update.likelihood,
            "product": update.likelihood * update.predicted,
            "b'": update.belief,
        }
        yield from self._step(title, columns)
        short = self.numerals.short
        yield Paragraph(f"P(e) = {short(update.evidence)}, so α = {short(1 / update.evidence)}.")

    def _step(self, title: str, beliefs: dict[str, Numbers]) -> list[Block]:
        """A board of the last of these, or a table of them all in the states that are possible."""
        first, last = (list(beliefs.values())[end][: self.rows] for end in (0, -1))
        if self._are_drawn():
            return [self.boards(self._table({title: last}))]
        possible = np.flatnonzero(first > 0)
        table = self._table(beliefs).take(possible).titled(title)
        return self.view.shortened(table, MOST_ROWS, "unlikely state", last[possible])
