"""How the chances and rewards of a `rules` model depend on one parameter.

A transition's chance is a sum of products of the draws' chances, and its reward is a sum. Each
formula is first written out in terms of parameters and of unknowns with known values, so that
`Forms` need know nothing of lets, tables or steps.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import partial

import numpy as np

from mdpsolve.analysis.sensitivity.dependence.forms import (
    CONSTANT,
    Form,
    Forms,
    NotRational,
    covering,
)
from mdpsolve.model.variables.domains import Domain, WholeNumbers
from mdpsolve.readers.expressions.trees import (
    Comparison,
    Conditional,
    Entry,
    Expression,
    Label,
    Membership,
    Name,
    Numeral,
)
from mdpsolve.readers.kinds.rules.distributions import finite
from mdpsolve.readers.kinds.rules.syntax.draws import Draw
from mdpsolve.readers.kinds.rules.syntax.formulas import Formula
from mdpsolve.readers.kinds.rules.syntax.rules import Rules
from mdpsolve.readers.kinds.rules.syntax.steps import Step
from mdpsolve.readers.kinds.rules.syntax.variables import Options

# Lets that build on each other can double in size with each line.
LARGEST_WRITTEN_OUT = 2_000
DEEPEST_WRITTEN_OUT = 200
MOST_DIFFERENT_ENTRIES = 100
DRAWN_VALUES = "the values of a draw"

Values = Callable[[], Sequence[Fraction | int]]


class RuleForms:
    def __init__(
        self, forms: Forms, rules: Rules, entries: Mapping[str, Sequence[Expression]]
    ) -> None:
        """`entries` are those of the lists and mappings that hold the parameter."""
        self.forms, self.rules, self.entries = forms, rules, entries
        self.chance = self.reward = CONSTANT
        self.seen: set[Expression] = set()
        # What each variable stands for at this point of the decision.
        self.meaning: dict[str, Expression] = {}
        self.unknown_count = 0
        for name in rules.space.domains:
            self._renew(name)

    def read(self) -> None:
        rules = self.rules
        for name in rules.lets:
            if name in rules.of_state:
                self._let(name, rules.lets[name])
        at_decision = dict(self.meaning)
        self._require_constant(rules.terminal, "`terminal`")
        for name, options in rules.actions.items():
            self.meaning[name] = self._unknown(self._options(options, "`action`"))
        for name in rules.lets:
            if name not in rules.of_state:
                self._let(name, rules.lets[name])
        self._require_constant(rules.allowed, "`allowed`")
        for step in rules.steps:
            self._step(step)
        self.meaning = at_decision

    def form(self, formula: Formula) -> Form:
        return self.forms.of(self._written_out(formula))

    def _step(self, step: Step) -> None:
        self._require_constant(step.when, "`when`")
        for draw in step.draws:
            self.chance = self.chance.times(self._draw(draw))
        before = dict(self.meaning)
        for name, formula in step.lets.items():
            self._let(name, formula)
        if step.reward:
            self.reward = self.reward.either(self.form(step.reward))
        self.seen.update(formula.tree for formula in step.measures.values())  # they decide nothing
        self._require_constant(step.end, "`end`")
        for formula in step.sets.values():
            self._require_constant(formula, "`set`")
        for name in step.sets:
            self._renew(name)
        if step.when:
            for name in step.lets.keys() & before.keys():
                self.meaning[name] = self._bounded(self._one_of([before[name], self.meaning[name]]))

    def _draw(self, draw: Draw) -> Form:
        """The form of the chance of each value."""
        forms, kind = self.forms, draw.distribution
        values: Values | None = None
        form = CONSTANT
        if kind is finite.Listed:
            trees = [self._require_constant(each, DRAWN_VALUES) for each in draw.arguments[::2]]
            values = partial(self._all_values, trees)
            form = covering(map(self.form, draw.arguments[1::2]))
        elif kind is finite.Bernoulli:
            values, form = partial(range, 2), self.form(draw.arguments[0]).either(CONSTANT)
        elif kind is finite.Binomial:
            trials = self._require_constant(draw.arguments[0], "a binomial's n")
            values = partial(self._between, _number(0), trials)
            most = math.inf
            with suppress(NotRational):
                most = float(max(forms.values(trials)))
            form = self.form(draw.arguments[1]).either(CONSTANT).up_to_power(most)
        elif draw.table:
            values = partial(_values_of, draw.table.levels[-1].keys)
            form = self.form(draw.arguments[0]).either(CONSTANT)
        elif draw.over:
            values = self._options(draw.over, DRAWN_VALUES)
            self.meaning[draw.name] = self._unknown(values)
            self._require_constant(draw.weight, "the weight of a draw")
        else:
            place = f"a {draw.kind} draw"
            arguments = [self._require_constant(each, place) for each in draw.arguments]
            if kind is finite.Uniform:
                values = partial(self._between, *arguments)
        self.meaning[draw.name] = self._unknown(values)
        return form

    def _options(self, options: Options, place: str) -> Values:
        low, high = (self._require_constant(end, place) for end in options.ends)
        if options.listed:
            return partial(_values_of, options.listed)
        return partial(self._between, low, high)

    def _between(self, low: Expression, high: Expression) -> Sequence[int]:
        return range(int(min(self.forms.values(low))), int(max(self.forms.values(high))) + 1)

    def _all_values(self, trees: list[Expression]) -> list[Fraction]:
        return [value for tree in trees for value in self.forms.values(tree)]

    def _require_constant(self, formula: Formula | None, place: str) -> Expression:
        tree = self._written_out(formula) if formula else _number(0)
        if self.forms.varies(tree):
            raise NotRational(place)
        return tree

    def _renew(self, name: str) -> None:
        """A state variable that was set is a new unknown, since a let may hold its old value."""
        self.meaning[name] = self._unknown(partial(_values_of, self.rules.space.domains[name]))

    def _let(self, name: str, formula: Formula) -> None:
        self.meaning[name] = self._bounded(self._written_out(formula))

    def _bounded(self, tree: Expression) -> Expression:
        size = sum(1 for _ in tree.walk())
        if size <= LARGEST_WRITTEN_OUT and tree.depth() <= DEEPEST_WRITTEN_OUT:
            return tree
        if self.forms.varies(tree):
            raise NotRational("a long chain of lets")
        return self._unknown(None)

    def _unknown(self, values: Values | None) -> Expression:
        self.unknown_count += 1
        name = f"unknown {self.unknown_count}"
        if values is not None:
            self.forms.domains[name] = values
        return Name(name)

    def _one_of(self, trees: Sequence[Expression]) -> Expression:
        which, result = self._unknown(partial(range, len(trees))), trees[0]
        for position, tree in enumerate(trees[1:], 1):
            is_this = Comparison(("==",), (which, _number(position)))
            result = Conditional("if", (is_this, tree, result))
        return result

    def _written_out(self, formula: Formula) -> Expression:
        self.seen.add(formula.tree)
        return self._substituted(formula.tree)

    def _substituted(self, tree: Expression) -> Expression:
        context = self.rules.context
        if isinstance(tree, Label):
            return _number(context.labels.index(tree.head))
        if isinstance(tree, Name) and tree.head in self.meaning:
            return self.meaning[tree.head]
        tree = tree.with_each_part(self._substituted)
        if isinstance(tree, Membership):
            if self.forms.varies(tree):
                raise NotRational("`in`")
            return self._unknown(partial(range, 2))
        if not isinstance(tree, Name | Entry) or tree.head not in context.tables:
            return tree

        if any(map(self.forms.varies, tree.parts)):
            raise NotRational(f"a key of {tree.head}")
        if tree.head not in self.entries:
            return self._unknown(partial(_values_of, context.tables[tree.head].values))
        entries = list(dict.fromkeys(self.entries[tree.head]))
        if len(entries) > MOST_DIFFERENT_ENTRIES:
            entries = [*filter(self.forms.varies, entries), self._unknown(None)]
        if len(entries) > MOST_DIFFERENT_ENTRIES:
            raise NotRational(f"the many entries of {tree.head}")
        return self._one_of(entries)


def _number(value: int) -> Expression:
    return Numeral(Fraction(value))


def _values_of(domain: Domain) -> Sequence[Fraction | int]:
    if isinstance(domain, WholeNumbers):
        return range(domain.low, domain.high + 1)
    return list(set(domain.at(np.arange(len(domain)), exact=True)))
