"""Closed forms as data, as records and as a document."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from mdpsolve import progress
from mdpsolve.analysis.symbolic.closed_forms import ClosedForms
from mdpsolve.analysis.symbolic.validity import End, Span
from mdpsolve.errors import InputError
from mdpsolve.output import pictures
from mdpsolve.output.document import Block, Formula, Formulas, Paragraph
from mdpsolve.output.numerals import datum
from mdpsolve.output.reports.arithmetic import q_label, signed, value_label
from mdpsolve.output.reports.naming import Namer
from mdpsolve.output.reports.report import Report, View
from mdpsolve.output.reports.symbolic.formulas import (
    ForSympy,
    InLatex,
    OnPaper,
    factored,
    shared_divisors,
)
from mdpsolve.output.writers import records


class SymbolicReport(Report):
    def __init__(self, forms: ClosedForms, view: View) -> None:
        self.forms, self.view = forms, view
        self.model, self.k = forms.exercise.model, forms.exercise.k
        assert forms.exercise.policy
        self.policy = forms.exercise.policy
        progress.report("factoring")
        self.values = list(map(factored, forms.values))
        self.q = list(map(factored, forms.q))
        self.for_sympy = ForSympy(forms.symbol)

    def notes(self) -> list[str]:
        return [self._where_they_hold(), *self._remarks()]

    def data(self) -> dict[str, Any]:
        namer, text = Namer(self.model), self.for_sympy.value
        found: dict[str, Any] = {
            "symbol": self.for_sympy.symbol,
            "values": dict(zip(namer.states, map(text, self.values), strict=True)),
            "holds": [
                {
                    "from": datum(low.at, low.is_exact),
                    "to": datum(high.at, high.is_exact),
                    "includes_from": low.included,
                    "includes_to": high.included,
                }
                for low, high in self.forms.holds
            ],
            **namer.actions_behind(self.policy),
        }
        if self.k is not None:
            found["k"] = self.k
        if self.q:
            found["q"] = namer.by_pair(np.arange(len(self.q)), list(map(text, self.q)))
        return found | {"notes": self._remarks()}

    def records(self) -> Iterator[Sequence[Any]]:
        model = self.model

        def cell(form: Any) -> str:
            text = self.for_sympy.value(form)
            return f"({text})" if text.startswith("-") else text  # or a spreadsheet would run it

        action = pictures.describe_policy(model, self.policy, arrows=False)
        q_headings = [records.cell(f"q_{name}") for name in model.actions] if self.q else []
        yield ["state", "value", "action", *q_headings]
        for state, value in enumerate(self.values):
            q = [""] * len(q_headings)
            if self.q:
                for pair in model.pairs(state):
                    q[model.action[pair]] = cell(self.q[pair])
            yield [records.cell(model.states[state]), cell(value), records.cell(action(state)), *q]

    def arrays(self) -> dict[str, Any]:
        raise InputError("an .npz file cannot hold formulas", "use .json or .csv")

    def document(self) -> list[Block]:
        model, symbol = self.model, self.forms.symbol
        named = shared_divisors([*self.values, *self.q], "E" if symbol.startswith("D") else "D")
        plain, latex = OnPaper(symbol, named), InLatex(symbol, named)
        values = [
            Formula(value_label(model, state, self.k), plain.value(form), latex.value(form))
            for state, form in enumerate(self.values)
            if not model.terminal[state]
        ]
        whose = "The chain's values" if model.is_chain else f"The policy {self.policy.name}"
        blocks: list[Block] = [
            pictures.summary(model, with_numbers=False),
            Formulas(f"{whose}, in terms of {symbol}", values),
        ]
        if self.q:
            k = self.k and self.k - 1
            q = [
                Formula(q_label(model, pair, k), plain.value(form), latex.value(form))
                for pair, form in enumerate(self.q)
            ]
            blocks.append(Formulas("Q", q))
        if named:
            divisors = [
                Formula(name, plain.polynomial(factor), latex.polynomial(factor))
                for factor, name in named.items()
            ]
            blocks.append(Formulas("where", divisors))
        closing = self._where_they_hold()
        if self.forms.gamma is not None:
            closing += f" Gamma is {pictures.as_typed(self.forms.gamma)}."
        if model.terminal.any():
            closing += " Terminals are worth 0."
        return [*blocks, Paragraph(closing), *(Paragraph(each, "note") for each in self._remarks())]

    def _remarks(self) -> list[str]:
        if self.policy.name.lower() != "optimal" or self.model.is_chain:
            return []
        return [
            "The policy is the one that is optimal for the problem as given. It stays the same as "
            f"{self.forms.symbol} varies, although another may then be better."
        ]

    def _where_they_hold(self) -> str:
        return f"The forms hold for {' and for '.join(map(self._span, self.forms.holds))}."

    def _span(self, span: Span) -> str:
        symbol, (low, high) = self.forms.symbol, span
        if low.at == -math.inf and high.at == math.inf:
            return f"every {symbol}"
        if high.at == math.inf:
            return f"{symbol} {'≥' if low.included else '>'} {_end(low)}"
        text = f"{symbol} {'≤' if high.included else '<'} {_end(high)}"
        if low.at == -math.inf:
            return text
        return f"{_end(low)} {'≤' if low.included else '<'} {text}"


def _end(end: End) -> str:
    return signed(str(Fraction(end.at)) if end.is_exact else f"{float(end.at):.9g}…")
