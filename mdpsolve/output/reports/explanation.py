"""The report of explain."""

from collections.abc import Iterator, Sequence
from typing import Any

from mdpsolve.analysis.explain import Explanation, Term, Working
from mdpsolve.arrays import Number
from mdpsolve.output.document import Block, Paragraph, Sums
from mdpsolve.output.numerals import datum
from mdpsolve.output.reports import pictures
from mdpsolve.output.reports.arithmetic import Writer
from mdpsolve.output.reports.report import Report, View
from mdpsolve.output.writers import records


class ExplanationReport(Report):
    def __init__(self, explanation: Explanation, view: View) -> None:
        self.explanation, self.view = explanation, view
        self.exercise, self.model = explanation.exercise, explanation.exercise.model

    def number(self, value: Number | None) -> Any:
        return datum(value, self.model.exact)

    def _term(self, term: Term) -> dict[str, Any]:
        numbers = {
            name: self.number(getattr(term, name)) for name in ("probability", "reward", "utility")
        }
        return {"next": self.model.successor_name(term.next), **numbers, "bump": term.bumped}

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
            found["system"] = [
                {
                    "state": states[each.state],
                    "constant": self.number(each.constant),
                    "coefficients": {
                        states[other]: self.number(x) for other, x in each.coefficients.items()
                    },
                }
                for each in self.explanation.system
            ]
        return found

    def records(self) -> Iterator[Sequence[Any]]:
        from mdpsolve.analysis.explain import work_out

        model = self.model
        yield [
            "state",
            "value",
            "action",
            "q",
            "best",
            "next_state",
            "probability",
            "reward",
            "utility",
        ]
        for state in sorted(state for each in self.explanation.workings for state in each.states):
            working = work_out(self.exercise, state)
            for each in working.sums:
                lead = [
                    records.cell(model.states[state]),
                    self.number(working.value),
                    records.cell(model.action_name(each.pair)),
                ]
                for term in each.terms:
                    next_state = records.cell(model.successor_name(term.next))
                    yield [
                        *lead,
                        self.number(each.q),
                        str(each.best).lower(),
                        next_state,
                        *map(self.number, term[1:4]),
                    ]

    def document(self) -> list[Block]:
        exercise, writer = self.exercise, Writer(self.exercise, self.view.digits)
        source = "U(next) at the solution" if exercise.k is None else f"U_{exercise.k - 1}(next)"
        if exercise.order is not None:
            source = f"U(next), from U_{exercise.k} where that is already known"
        what = "cost" if self.model.minimise else "reward"
        key = f"Each term is probability·({what} + {'gamma·' * (self.model.gamma != 1)}{source})."
        if exercise.policy:
            key += f" The actions are those of the policy {exercise.policy.name}."
        blocks: list[Block] = [pictures.summary(self.model), Paragraph(key)]
        blocks += map(writer.working, self.explanation.workings)
        if system := self.explanation.system:
            blocks.append(
                Sums(
                    "The linear system, with terminals worth 0", list(map(writer.equation, system))
                )
            )
        return blocks
