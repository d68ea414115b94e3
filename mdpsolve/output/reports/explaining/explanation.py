"""The report of explain."""

from collections.abc import Iterator, Sequence
from typing import Any

from mdpsolve.analysis.explain import Equation, Explanation, Term, Working
from mdpsolve.arrays import Number
from mdpsolve.model.model import Model
from mdpsolve.output import pictures
from mdpsolve.output.document import Block, Paragraph, Sums
from mdpsolve.output.numerals import datum
from mdpsolve.output.reports.arithmetic import Writer
from mdpsolve.output.reports.explaining import excerpts
from mdpsolve.output.reports.report import Report, View
from mdpsolve.output.writers import records

TERM_COLUMNS = ["next_state", "probability", "reward", "utility"]


def equation_data(model: Model, equation: Equation) -> dict[str, Any]:
    coefficients = equation.coefficients.items()
    return {
        "state": model.states[equation.state],
        "constant": datum(equation.constant, model.exact),
        "coefficients": {model.states[other]: datum(x, model.exact) for other, x in coefficients},
    }


def key_to_terms(model: Model, future: str) -> str:
    if model.gamma != 1:
        future = f"gamma·{future}"
    return f"Each term is probability·({'cost' if model.minimise else 'reward'} + {future})."


class ExplanationReport(Report):
    def __init__(self, explanation: Explanation, view: View) -> None:
        self.explanation, self.view = explanation, view
        self.exercise, self.model = explanation.exercise, explanation.exercise.model

    def number(self, value: Number | None) -> Any:
        return datum(value, self.model.exact)

    def _term(self, term: Term) -> dict[str, Any]:
        return {
            "next": self.model.successor_name(term.next_state),
            "probability": self.number(term.probability),
            "reward": self.number(term.reward),
            "utility": self.number(term.utility),
            "bump": term.bumped,
        }

    def notes(self) -> list[str]:
        return self.explanation.notes

    def _working(self, working: Working) -> dict[str, Any]:
        sums = {self.model.action_name(each.pair): each for each in working.sums}
        found = {
            "state": self.model.states[working.states[0]],
            "value": self.number(working.value),
            "q": {name: self.number(each.q) for name, each in sums.items()},
            "best": [name for name, each in sums.items() if each.best],
            "terms": {name: list(map(self._term, each.terms)) for name, each in sums.items()},
        }
        if self.exercise.policy:
            found["policy"] = {name: self.number(each.weight) for name, each in sums.items()}
        return found

    def data(self) -> dict[str, Any]:
        states, workings = self.model.states, self.explanation.workings
        found: dict[str, Any] = {"k": self.exercise.k}
        if self.explanation.whole:
            found["values"] = dict(zip(states, map(self.number, self.exercise.values), strict=True))
            found["groups"] = [
                {"states": [states[s] for s in each.states], **self._working(each)}
                for each in workings
            ]
        else:
            found |= self._working(workings[0])
        if self.explanation.system:
            found["system"] = [equation_data(self.model, each) for each in self.explanation.system]
        if self.notes():
            found["notes"] = self.notes()
        return found

    def records(self) -> Iterator[Sequence[Any]]:
        model = self.model
        yield ["state", "value", "action", "q", "best", *TERM_COLUMNS]
        for working in self.explanation.by_state:
            state, value = records.cell(model.states[working.states[0]]), self.number(working.value)
            for each in working.sums:
                action, best = records.cell(model.action_name(each.pair)), str(each.best).lower()
                for term in each.terms:
                    next_state = records.cell(model.successor_name(term.next_state))
                    numbers = map(self.number, (term.probability, term.reward, term.utility))
                    yield [state, value, action, self.number(each.q), best, next_state, *numbers]

    def _key(self) -> str:
        exercise, letter = self.exercise, self.model.notation
        if exercise.k is None:
            future = f"{letter}(next) at the solution"
        elif exercise.order is None:
            future = f"{letter}_{exercise.k - 1}(next)"
        else:
            future = f"{letter}(next), from {letter}_{exercise.k} where that is already known"
        key = key_to_terms(self.model, future)
        if exercise.policy and not self.model.is_chain:
            key += f" The actions are those of the policy {exercise.policy.name}."
        return key

    def document(self) -> list[Block]:
        writer = Writer(self.exercise, self.view.digits)
        blocks: list[Block] = [pictures.summary(self.model), Paragraph(self._key())]
        workings, remarks = excerpts.first_workings(
            self.model, self.explanation.workings, self.view
        )
        blocks += [*map(writer.working, workings), *remarks]
        if system := self.explanation.system:
            count, remarks = excerpts.equations_shown(len(system), self.view)
            equations = list(map(writer.equation, system[:count]))
            blocks += [Sums("The linear system, with terminals worth 0", equations), *remarks]
        return blocks + [Paragraph(note, "note") for note in self.notes()]
