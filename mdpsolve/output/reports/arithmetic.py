"""Sums as one would write them on paper."""

from mdpsolve.analysis.exercise import Exercise
from mdpsolve.analysis.explain import ActionSum, Equation, Term, Working
from mdpsolve.arrays import Number
from mdpsolve.errors import listing
from mdpsolve.model.model import Model
from mdpsolve.output.document import Sum, Sums
from mdpsolve.output.numerals import Numerals

MOST_TERMS = 30


def signed(text: str) -> str:
    return "−" + text[1:] if text.startswith("-") else text


def factor(text: str) -> str:
    return f"({signed(text)})" if text.startswith("-") else text


def plus(text: str) -> str:
    return f"− {text[1:]}" if text.startswith("-") else f"+ {text}"


def chained(terms: list[str]) -> list[str]:
    return [terms[0], *(f"+ {term}" for term in terms[1:])]


def utility(name: str, k: int | None = None) -> str:
    return ("U" if k is None else f"U_{k}") + (name if name.startswith("(") else f"({name})")


class Writer:
    def __init__(self, exercise: Exercise, digits: int) -> None:
        self.exercise, self.model = exercise, exercise.model
        self.numerals = Numerals(digits, self.model.exact)

    def result(self, value: Number) -> str:
        return f"= {signed(self.numerals.short(value))}"

    def term(self, term: Term) -> str:
        given, later = self.numerals.given, self.numerals.short(term.utility)
        future = (
            plus(later) if self.model.gamma == 1 else f"+ {given(self.model.gamma)}·{factor(later)}"
        )
        return f"{given(term.probability)}·({signed(given(term.reward))} {future})"

    def action(self, each: ActionSum) -> Sum:
        model, shown = self.model, each.terms[:MOST_TERMS]
        terms = chained([self.term(term) for term in shown])
        if hidden := len(each.terms) - len(shown):
            terms.append(f"+ … ({hidden} more)")
        landings = [model.successor_name(term.next) + " (bump)" * term.bumped for term in shown]
        mark = "best" if each.best and each.weight is None else ""
        remark = "lands in " + listing(landings, MOST_TERMS, len(each.terms))
        return Sum(f"{model.action_name(each.pair)}:", [*terms, self.result(each.q)], mark, remark)

    def working(self, working: Working) -> Sums:
        model, numerals = self.model, self.numerals
        name, others = (
            model.states[working.states[0]],
            [model.states[each] for each in working.states[1:]],
        )
        title = utility(name, self.exercise.k) + (
            f", and with the same numbers {listing(others, 40)}" if others else ""
        )
        if not working.sums:
            total = ["= 0, since it is a terminal"]
        elif working.sums[0].weight is not None:
            weighted = [
                f"{numerals.given(each.weight or 0)}·{factor(numerals.short(each.q))}"
                for each in working.sums
            ]
            first, *rest = chained(weighted)
            total = [f"= {first}", *rest] * (len(weighted) > 1) + [self.result(working.value)]
        else:
            best = [model.action_name(each.pair) for each in working.sums if each.best]
            total = [
                self.result(working.value) + ",",
                f"by {' or '.join(best[:6])}" + " …" * (len(best) > 6),
            ]
        return Sums(
            title, [*map(self.action, working.sums), Sum(utility(name, self.exercise.k), total)]
        )

    def equation(self, equation: Equation) -> Sum:
        model: Model = self.model
        given = self.numerals.given
        terms = [
            f"+ {given(weight)}·{utility(model.states[other])}"
            for other, weight in equation.coefficients.items()
        ]
        return Sum(
            utility(model.states[equation.state]), [f"= {signed(given(equation.constant))}", *terms]
        )
