"""A problem as a question sheet gives it: all that is needed to solve it, and nothing else."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from mdpsolve.arrays import Numbers
from mdpsolve.display.document import Block, Paragraph
from mdpsolve.display.tables import Table
from mdpsolve.display.view import MOST_PRINTED, View
from mdpsolve.errors import InputError, counted
from mdpsolve.output.reports.arithmetic import q_label
from mdpsolve.output.reports.report import Report
from mdpsolve.output.reports.statement import games, rules, tables
from mdpsolve.output.reports.statement.words import Wording, series
from mdpsolve.readers.problem import LoadedModel
from mdpsolve.readers.syntax.nodes import Text
from mdpsolve.readers.terminals import OPTION, terminal_nodes

# Any other kind, and any other format of file, is stated by its table of transitions.
IN_WORDS = {"grid": games.grid_world, "gambler": games.gambler, "rules": rules.rules}
# Values given as A=1,B=2 or in braces, and so not by a formula.
BY_STATE = re.compile(r"[{]|(?<![<>=!])=(?!=)")


class StatementReport(Report):
    model: LoadedModel

    def __init__(self, model: LoadedModel, view: View) -> None:
        # A student who is given rounded numbers cannot reach the key's.
        super().__init__(model, view._replace(digits=max(view.digits, 12)))
        self.words = Wording(model, self.view)

    def data(self) -> dict[str, Any]:
        raise _only_for_people()

    def records(self) -> list[Table]:
        raise _only_for_people()

    def title(self) -> Paragraph:
        return Paragraph(self.model.name, "title")

    def legend(self) -> list[Paragraph]:
        return []  # the statement itself says all that

    def body(self) -> Iterator[Block]:
        model = self.model
        kinds = (state for kind, state in IN_WORDS.items() if kind in model.problem.fields)
        if model.description:
            yield Paragraph(" ".join(model.description.split()))
        yield from next(kinds, tables.tabular)(self.words)
        yield from tables.observations(self.words)
        yield Paragraph(" ".join(self._closing()))

    def _closing(self) -> Iterator[str]:
        model, words = self.model, self.words
        if model.start is not None:
            yield self._start(model.start)
        if option := model.problem.fields.get(OPTION):
            names = [name.as_name("a state") for name, _ in terminal_nodes(option)]
            yield f"An episode also ends in {series(names)}."
        if model.horizon:
            yield f"The process stops after {counted(model.horizon, 'step')}."
        if model.initial_values is not None:
            yield self._initial_values(model.initial_values)
        if (q := model.initial_q) is not None:
            pairs = np.flatnonzero(q).tolist()
            given = [f"{q_label(model, at)} = {words.number(q[at])}" for at in pairs]
            others = [] if q.all() else ["Q = 0 elsewhere" if given else "Q = 0"]
            yield f"Learning starts from {series(given + others)}."
        discount = "There is no discounting:" if model.gamma == 1 else "The discount is"
        yield f"{discount} {self.view.letter('gamma')} = {words.number(model.gamma)}."
        if not model.is_chain:
            aim = "minimise" if model.minimise else "maximise"
            total = "total" if model.gamma == 1 else "discounted total"
            yield f"The aim is to {aim} the expected {total} of the {words.reward}s."

    def _start(self, chances: Numbers) -> str:
        model, possible = self.model, np.flatnonzero(chances)
        if len(possible) == 1:
            return f"The start is {model.states[possible[0]]}."
        if len(possible) == model.state_count and (chances == chances[0]).all():
            return "Every state is equally likely to be the start."
        return f"The start is {self._by_state(chances, '{state} with probability {number}')}."

    def _initial_values(self, values: Numbers) -> str:
        model, letter = self.model, self.model.notation
        name = f"A state's value at that point, {letter}_0," if model.horizon else f"{letter}_0"
        acting = values[~model.terminal]
        if len(set(acting.tolist())) < 2:
            but = " but the terminals" if model.terminal.any() else ""
            return f"{name} is {self.words.number(acting.sum() and acting[0])} in every state{but}."
        problem = model.problem
        typed = problem.settings.get("initial_values", problem.fields.get("initial_values"))
        if (
            "rules" in problem.fields
            and isinstance(typed, Text)
            and not BY_STATE.search(typed.text)
        ):
            return f"{name} is {rules.written(typed)}."
        elsewhere = ", and 0 elsewhere" if (acting == 0).any() else ""
        return f"{name} is {self._by_state(values, '{number} in {state}')}{elsewhere}."

    def _by_state(self, numbers: Numbers, form: str) -> str:
        """Those that are not 0."""
        states, names = np.flatnonzero(numbers), self.model.states
        if not self.view.fits(len(states), MOST_PRINTED):
            return "too long to give on a screen"
        number = self.words.number
        return series([form.format(state=names[s], number=number(numbers[s])) for s in states])


def _only_for_people() -> InputError:
    return InputError(
        "a statement is text for people, so it is written as table, markdown, latex or html",
        "leave out --statement for the model as data",
    )
