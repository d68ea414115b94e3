"""How a model's numbers depend on one parameter, judged from the text of its file.

Only the places that are listed here are known to pass a number on by + - * / alone. A parameter
that is met anywhere else raises NotRational, so a new key or draw is sampled until it is listed.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial, reduce

from mdpsolve.analysis.sensitivity.rational.forms import (
    CONSTANT,
    LINEAR,
    Form,
    Forms,
    NotRational,
)
from mdpsolve.errors import InputError
from mdpsolve.model.layout import Variables
from mdpsolve.readers.expressions.context import is_number, number
from mdpsolve.readers.expressions.parser import NAME, Expression, parse
from mdpsolve.readers.problem import LoadedModel
from mdpsolve.readers.syntax.nodes import Entries, Items, Node, Text

# Kinds in which every real number is a chance or a reward, used as it is or added to others.
TABULAR_KINDS = ("grid", "gambler", "transitions", "matrices", "chain")
KEYS_WITH_NUMBERS = ("gamma", "initial_values", "start", "policies", "observations")
LINEAR_KEYS = ("gamma", "slip", "p_heads", "step_reward", "bump_reward", "initial_values")


def form_of(model: LoadedModel, name: str) -> Form:
    """One form that holds gamma, each gamma * P, each expected reward and each initial value."""
    problem = model.problem
    if name not in problem.context.parameters:
        if name == "gamma" or (name in LINEAR_KEYS and "gymnasium" not in problem.fields):
            return LINEAR
        raise NotRational("an option of the problem")
    forms = _with_parameters(model, name)
    used = {tree for tree in problem.context.expressions if forms.varies(tree)}
    discount = LINEAR if name == "gamma" else CONSTANT
    if any(kind in problem.fields for kind in TABULAR_KINDS):
        chance = paid = _covering(map(forms.of, used))
    else:
        shared = [problem.settings.get(key, problem.fields.get(key)) for key in KEYS_WITH_NUMBERS]
        outside = {tree for node in shared if node for tree in _expressions(node)}
        rules = _Rules(forms, model)
        if "rules" in problem.fields:
            rules.read(problem.fields["rules"])
        if used - outside - rules.seen:
            raise NotRational("an option or a table of the problem")
        chance, paid = rules.chance, _covering([rules.reward, *map(forms.of, used & outside)])
    return chance.either(CONSTANT).times(paid.either(discount))


def _covering(forms: Iterable[Form]) -> Form:
    return reduce(Form.either, forms, CONSTANT)


def _with_parameters(model: LoadedModel, swept: str) -> Forms:
    problem = model.problem
    forms = Forms(swept, problem.context.parameters)
    for key, written in problem.fields["parameters"].as_mapping("parameters").pairs:
        node = problem.settings.get(key.text, written)
        if key.text != swept and any(map(forms.varies, _expressions(node))):
            forms.derived[key.text] = parse(node.text) if isinstance(node, Text) else None
    return forms


def _expressions(node: Node) -> Iterator[Expression]:
    """Every text at or below a node. A range, or other such text, gives its names."""
    if isinstance(node, Text):
        try:
            yield parse(node.text)
        except InputError:
            yield from (Expression("name", value=name) for name in NAME.findall(node.text))
    elif isinstance(node, Items):
        for item in node.items:
            yield from _expressions(item)
    elif isinstance(node, Entries):
        for _, value in node.pairs:
            yield from _expressions(value)


def _pairs(node: Node) -> list[tuple[str, Node]]:
    return [(key.text, value) for key, value in node.pairs] if isinstance(node, Entries) else []


class _Rules:
    """A transition's chance is a sum of products of the draws' chances; its reward is a sum."""

    def __init__(self, forms: Forms, model: LoadedModel) -> None:
        self.forms = forms
        self.chance = self.reward = CONSTANT
        self.seen: set[Expression] = set()
        if isinstance(model.layout, Variables):
            for name, values in model.layout.ranges.items():
                if isinstance(values, range):
                    forms.domains[name] = partial(range, values.start, values.stop, values.step)

    def read(self, node: Node) -> None:
        keys = {key.lower(): value for key, value in _pairs(node)}
        steps = keys.pop("steps")
        for key, value in keys.items():
            self._require_constant(value, f"`{key}`")
        if actions := keys.get("action"):
            for name, values in _pairs(actions) or [("action", actions)]:
                self._action(name, values)
        for step in steps.as_list("steps"):
            self._step({key.lower(): value for key, value in _pairs(step)})

    def _require_constant(self, node: Node, place: str) -> None:
        if any(map(self.forms.varies, _expressions(node))):
            raise NotRational(place)

    def _form(self, tree: Expression) -> Form:
        self.seen.add(tree)
        return self.forms.of(tree)

    def _action(self, name: str, node: Node) -> None:
        forms = self.forms
        if isinstance(node, Items):
            labels = [item.as_text("an action") for item in node.items]
            if all(map(is_number, labels)):
                forms.domains[name] = lambda: [number(label) for label in labels]
            else:
                forms.labels += [label for label in labels if label not in forms.labels]
                forms.domains[name] = lambda: [forms.labels.index(label) for label in labels]
        elif isinstance(node, Text) and node.text.count("..") == 1:
            forms.domains[name] = partial(self._between, *map(parse, node.text.split("..")))

    def _between(self, low: Expression, high: Expression) -> Sequence[int]:
        return range(int(min(self.forms.values(low))), int(max(self.forms.values(high))) + 1)

    def _step(self, keys: dict[str, Node]) -> None:
        if draws := keys.pop("draw", None):
            for name, node in _pairs(draws):
                self.forms.domains.pop(name, None)  # an earlier step's draw of that name
                self.chance = self.chance.times(self._draw(name, node))
        if reward := keys.pop("reward", None):
            self.reward = _covering([self.reward, *map(self._form, _expressions(reward))])
        for key, node in keys.items():
            self._require_constant(node, f"`{key}`")

    def _draw(self, name: str, node: Node) -> Form:
        """The form of the chance of each value."""
        forms = self.forms
        if isinstance(node, Entries) and "weight" not in node.by_name():
            values = [tree for key, _ in node.pairs for tree in _expressions(key)]
            if any(map(forms.varies, values)):
                raise NotRational("the values of a draw")
            forms.domains[name] = lambda: [x for tree in values for x in forms.values(tree)]
            return _covering(map(self._form, _expressions(node)))
        call = next(_expressions(node), None) if isinstance(node, Text) else None
        kind = call.value.lower() if call and call.kind == "call" else ""
        if call and kind == "bernoulli":
            forms.domains[name] = lambda: (0, 1)
            return self._form(call.parts[0]).either(CONSTANT)
        if call and kind == "binomial" and not forms.varies(call.parts[0]):
            trials, chance = call.parts
            forms.domains[name] = partial(self._between, parse("0"), trials)
            most = math.inf
            with suppress(NotRational):
                most = float(max(forms.values(trials)))
            return self._form(chance).either(CONSTANT).up_to_power(most)
        self._require_constant(node, f"a {kind} draw" if kind else "a draw")
        if call and kind == "uniform":
            forms.domains[name] = partial(self._between, *call.parts)
        return CONSTANT
