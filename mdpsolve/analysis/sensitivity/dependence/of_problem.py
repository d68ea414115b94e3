"""How a model's numbers depend on one parameter, judged from the text of its file.

Only the places that are listed here are known to pass a number on by + - * / alone. A parameter
that is met anywhere else raises NotRational, so a new key or draw is sampled until it is listed.
"""

from collections.abc import Iterator

from mdpsolve.analysis.sensitivity.dependence.forms import (
    CONSTANT,
    LINEAR,
    Form,
    Forms,
    NotRational,
    covering,
)
from mdpsolve.analysis.sensitivity.dependence.of_rules import RuleForms
from mdpsolve.errors import InputError
from mdpsolve.model.model import Model
from mdpsolve.readers.expressions.parser import NAME, parse
from mdpsolve.readers.expressions.trees import (
    Expression,
    Name,
)
from mdpsolve.readers.kinds.rules.syntax.rules import Rules
from mdpsolve.readers.kinds.rules.unmerged import RuleOutcomes
from mdpsolve.readers.problem import LoadedModel
from mdpsolve.readers.syntax.nodes import Entries, Items, Node, Text

# Kinds in which every real number is a chance or a reward, used as it is or added to others.
TABULAR_KINDS = ("grid", "gambler", "transitions", "matrices", "chain")
KEYS_WITH_NUMBERS = ("gamma", "initial_values", "initial_q", "start", "policies", "observations")
LINEAR_KEYS = ("gamma", "slip", "p_heads", "step_reward", "bump_reward", "initial_values")


def form_of(model: Model, name: str) -> Form:
    """One form that holds gamma, each gamma * P, each expected reward and each initial value."""
    if not isinstance(model, LoadedModel):  # gamma is all that it has to vary
        return LINEAR
    problem = model.problem
    if name not in problem.context.parameters:
        if name == "gamma" or (name in LINEAR_KEYS and "gymnasium" not in problem.fields):
            return LINEAR
        raise NotRational("an option of the problem")
    forms = _with_parameters(model, name)
    used = {tree for tree in problem.context.expressions if forms.varies(tree)}
    discount = LINEAR if name == "gamma" else CONSTANT
    if any(kind in problem.fields for kind in TABULAR_KINDS):
        chance = paid = covering(map(forms.of, used))
    else:
        shared = [problem.settings.get(key, problem.fields.get(key)) for key in KEYS_WITH_NUMBERS]
        outside = {tree for node in shared if node for tree in _expressions(node)}
        chance = paid = CONSTANT
        if isinstance(model.unmerged, RuleOutcomes):
            rules = _rule_forms(model, model.unmerged.rules, forms)
            used -= rules.seen - outside
            chance, paid = rules.chance, rules.reward
        if used - outside:
            raise NotRational("an option or a table of the problem")
        paid = covering([paid, *map(forms.of, used)])
    return chance.either(CONSTANT).times(paid.either(discount))


def _with_parameters(model: LoadedModel, swept: str) -> Forms:
    problem = model.problem
    forms = Forms(swept, problem.context.parameters)
    for key, node in problem.parameter_nodes(problem.settings):
        if key.text != swept and any(map(forms.varies, _expressions(node))):
            forms.derived[key.text] = parse(node.text) if isinstance(node, Text) else None
    return forms


def _expressions(node: Node) -> Iterator[Expression]:
    """Every text at or below a node. A range, or other such text, gives its names."""
    if isinstance(node, Text):
        try:
            yield parse(node.text)
        except InputError:
            yield from map(Name, NAME.findall(node.text))
    elif isinstance(node, Items):
        for item in node.items:
            yield from _expressions(item)
    elif isinstance(node, Entries):
        for _, value in node.pairs:
            yield from _expressions(value)


def _rule_forms(model: LoadedModel, rules: Rules, forms: Forms) -> RuleForms:
    problem = model.problem
    # The values that variables and draws can take are numbers once read, so their text is judged.
    keys = rules.node.as_mapping("the rules").pairs
    listings = [node for key, node in keys if key.text.lower() in ("state", "action")]
    listings += [draw.over.ends[0].node for step in rules.steps for draw in step.draws if draw.over]
    if any(forms.varies(tree) for node in listings for tree in _expressions(node)):
        raise NotRational("the values of a variable")
    entries = {
        key.text: list(_expressions(node))
        for key, node in problem.parameter_nodes(problem.settings)
        if key.text in forms.derived and not isinstance(node, Text)
    }
    rule_forms = RuleForms(forms, rules, entries)
    rule_forms.read()
    if rules.initial_values:
        rule_forms.reward = rule_forms.reward.either(rule_forms.form(rules.initial_values))
    return rule_forms
