"""The report of show: the compiled model."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mdpsolve.arrays import Ints, Numbers, gather, owners, sum_by
from mdpsolve.model.model import Model
from mdpsolve.output.document import Block, Boards, Cell, Paragraph, Table
from mdpsolve.output.numerals import Numerals, data, datum, plural
from mdpsolve.output.reports import pictures
from mdpsolve.output.reports.report import MOST_PRINTED, Report, View
from mdpsolve.output.reports.solution_data import Namer
from mdpsolve.output.writers import records

COLUMNS = ["state", "action", "next_state", "probability", "reward"]
MOST_ROWS = 400
MATRIX_STATES = 16


def transition_rows(
    model: Model, pairs: Ints, states: Sequence[str], actions: Sequence[str]
) -> tuple[list[str], list[str], list[str], Numbers, Numbers]:
    """The five columns for these pairs. `states` has a last name for the end."""
    outcomes, offsets = gather(model.first_outcome, pairs)
    pair = pairs[owners(offsets)]
    return (
        [states[each] for each in model.pair_state[pair].tolist()],
        [actions[each] for each in model.action[pair].tolist()],
        [states[each] for each in model.successor[outcomes].tolist()],
        model.probability[outcomes],
        model.rewards_by_outcome()[outcomes],
    )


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

    def _columns(self, escape: Any = str) -> Iterator[tuple[Any, ...]]:
        model = self.model
        states = [escape(model.successor_name(state)) for state in range(model.state_count + 1)]
        *names, chances, rewards = transition_rows(
            model, self.pairs, states, list(map(escape, model.actions))
        )
        return zip(*names, data(chances, model.exact), data(rewards, model.exact), strict=True)

    def data(self) -> dict[str, Any]:
        model, namer = self.model, Namer(self.model)
        found = {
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
        return found | (
            {"observations": list(model.observations.names)} if model.observations else {}
        )

    def records(self) -> Iterator[Sequence[Any]]:
        yield COLUMNS
        yield from self._columns(records.cell)

    def document(self) -> list[Block]:
        model = self.model
        counts = {
            "state": model.state_count,
            "terminal": int(model.terminal.sum()),
            "action": len(model.actions),
            "state-action pair": model.pair_count,
            "transition": model.transition_count,
        }
        facts = [
            model.description,
            ", ".join(plural(count, noun) for noun, count in counts.items()) + ".",
        ]
        if model.start is not None:
            facts.append(f"Start: {model.name_states(model.start > 0)}.")
        if model.policies:
            facts.append(f"Named policies: {', '.join(model.policies)}.")
        if model.observations:
            facts.append(f"Observations: {', '.join(model.observations.names[:30])}.")
        blocks: list[Block] = [
            pictures.summary(model),
            *(Paragraph(" ".join(fact.split())) for fact in facts if fact),
        ]
        if (grid := model.grid) and (model.state_count <= MOST_PRINTED or self.view.in_full):
            drawn = pictures.board(
                model,
                "Map",
                lambda s: pictures.terminal_cell(model, s) or Cell(grid.kind(s).symbol),
            )
            blocks.append(Boards([drawn]))
        if (
            np.diff(model.first_outcome)[self.pairs].sum()
            > MOST_ROWS * (1 if self.state is None else 25)
            and not self.view.in_full
        ):
            return [
                *blocks,
                Paragraph(
                    "There are too many transitions to print: choose with --state and --action, "
                    "or add -o FILE."
                ),
            ]
        if len(self.pairs):
            blocks.append(self._transitions())
        if self.state is None and model.state_count <= MATRIX_STATES:
            blocks += map(self._matrix, np.unique(model.action[self.pairs]).tolist())
        elif len(self.pairs):
            rows = [
                [
                    model.states[model.pair_state[p]],
                    model.action_name(p),
                    self.given(model.reward[p]),
                ]
                for p in self.pairs
            ]
            blocks.append(Table("Expected rewards", ["state", "action", "r(s,a)"], rows, "llr"))
        return blocks + pictures.legend(model)

    def _transitions(self) -> Table:
        """Outcomes with the same next state and reward are one row of p(s',r|s,a)."""
        model, rewards, rows = self.model, self.model.rewards_by_outcome(), []
        for pair in self.pairs:
            merged: dict[tuple[int, Any], Any] = {}
            for outcome in model.outcomes(pair):
                key = model.successor[outcome], rewards[outcome]
                merged[key] = merged.get(key, 0) + model.probability[outcome]
            lead = [model.states[model.pair_state[pair]], model.action_name(pair)]
            rows += [
                [*lead, model.successor_name(to), self.given(paid), self.given(p)]
                for (to, paid), p in merged.items()
            ]
        return Table("p(s',r|s,a)", ["s", "a", "s'", "r", "p"], rows, "lllrr")

    def _matrix(self, action: int) -> Table:
        model, rows = self.model, []
        width = model.state_count + int(model.successor.max() == model.state_count)
        for pair in np.flatnonzero(model.action == action):
            outcomes = list(model.outcomes(pair))
            chances = sum_by(model.successor[outcomes], model.probability[outcomes], width)
            cells = [self.given(chance) if chance else "·" for chance in chances]
            rows.append(
                [model.states[model.pair_state[pair]], *cells, self.given(model.reward[pair])]
            )
        header = ["from", *map(model.successor_name, range(width)), "r(s,a)"]
        return Table(
            f"Action {model.actions[action]}: P(s'|s) and the expected reward",
            header,
            rows,
            "l" + "r" * (width + 1),
        )
