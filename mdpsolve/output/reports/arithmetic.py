"""Sums as one would write them on paper."""

from mdpsolve.analysis.exercise import Exercise
from mdpsolve.analysis.explain import ActionSum, Equation, Term, Working
from mdpsolve.arrays import Number
from mdpsolve.display.document import Sum, Sums
from mdpsolve.display.numerals import Numerals
from mdpsolve.errors import listing
from mdpsolve.model.model import Model

MOST_TERMS = 30
MOST_BEST_ACTIONS = 6
MOST_GROUPED_STATES = 40


def signed(text: str) -> str:
    return "−" + text[1:] if text.startswith("-") else text


def factor(text: str) -> str:
    return f"({signed(text)})" if text.startswith("-") else text


def plus(text: str) -> str:
    return f"− {text[1:]}" if text.startswith("-") else f"+ {text}"


def chained(terms: list[str]) -> list[str]:
    return [terms[0], *(f"+ {term}" for term in terms[1:])]


def value_label(model: Model, state: int, k: int | None = None) -> str:
    """Such as U(cool), or V_2(1,1)."""
    name = model.states[state]
    return _numbered(model.notation, k) + (name if name.startswith("(") else f"({name})")


def q_label(model: Model, pair: int, k: int | None = None) -> str:
    return f"{_numbered('Q', k)}({model.states[model.pair_state[pair]]}, {model.action_name(pair)})"


def _numbered(letter: str, k: int | None) -> str:
    return letter if k is None else f"{letter}_{k}"


class Arithmetic:
    def __init__(self, model: Model, digits: int) -> None:
        self.model, self.numerals = model, Numerals(digits, model.exact)

    def result(self, value: Number) -> str:
        return f"= {signed(self.numerals.short(value))}"

    def target(self, reward: Number, later: Number) -> str:
        """The reward, plus gamma times what comes later."""
        given, text = self.numerals.given, self.numerals.short(later)
        if self.model.gamma == 1:
            return f"{signed(given(reward))} {plus(text)}"
        return f"{signed(given(reward))} + {given(self.model.gamma)}·{factor(text)}"


class Writer(Arithmetic):
    def __init__(self, exercise: Exercise, digits: int) -> None:
        super().__init__(exercise.model, digits)
        self.exercise = exercise

    def term(self, term: Term) -> str:
        return f"{self.numerals.given(term.probability)}·({self.target(term.reward, term.utility)})"

    def landing(self, term: Term) -> str:
        name = self.model.successor_name(term.next_state)
        return f"{name} (bump)" if term.bumped else name

    def action(self, each: ActionSum) -> Sum:
        shown = each.terms[:MOST_TERMS]
        terms = chained([self.term(term) for term in shown])
        if len(shown) < len(each.terms):
            terms.append(f"+ … ({len(each.terms) - len(shown):,} more)")
        landings = listing([self.landing(term) for term in shown], MOST_TERMS, len(each.terms))
        mark = "best" if each.best and each.weight is None else ""
        label = f"{self.model.action_name(each.pair)}:"
        return Sum(label, [*terms, self.result(each.q)], mark, f"lands in {landings}")

    def working(self, working: Working) -> Sums:
        first, *rest = working.states
        title = label = value_label(self.model, first, self.exercise.k)
        others = [self.model.states[state] for state in rest]
        if others:
            title += f", with the same numbers as {listing(others, MOST_GROUPED_STATES)}"
        if self.model.is_chain and working.sums:  # with no action to name or to choose
            only = self.action(working.sums[0])
            terms = [f"= {only.terms[0]}", *only.terms[1:]]
            return Sums(title, [Sum(label, terms, remark=only.remark)])
        if not working.sums:
            total = ["= 0, since the episode is over"]
        elif working.sums[0].weight is None:
            total = self._best_of(working)
        else:
            total = self._mean_of(working)
        return Sums(title, [*map(self.action, working.sums), Sum(label, total)])

    def _best_of(self, working: Working) -> list[str]:
        best = [self.model.action_name(each.pair) for each in working.sums if each.best]
        by = "by " + " or ".join(best[:MOST_BEST_ACTIONS])
        if len(best) > MOST_BEST_ACTIONS:
            by += " …"
        return [self.result(working.value) + ",", by]

    def _mean_of(self, working: Working) -> list[str]:
        if len(working.sums) == 1:
            return [self.result(working.value)]
        given, short = self.numerals.given, self.numerals.short
        first, *rest = chained(
            [f"{given(each.weight)}·{factor(short(each.q))}" for each in working.sums]
        )
        return [f"= {first}", *rest, self.result(working.value)]

    def equation(self, equation: Equation) -> Sum:
        model, given = self.model, self.numerals.given
        terms = [
            f"+ {given(weight)}·{value_label(model, other)}"
            for other, weight in equation.coefficients.items()
        ]
        constant = f"= {signed(given(equation.constant))}"
        return Sum(value_label(model, equation.state), [constant, *terms])
