"""The draws of a step."""

from collections.abc import Iterator
from typing import NamedTuple

from mdpsolve import limits
from mdpsolve.errors import InputError, closest, counted
from mdpsolve.model.variables.domains import Domain
from mdpsolve.readers.expressions.checking import NUMERIC, Labels, require_number
from mdpsolve.readers.expressions.parser import NAME, parse
from mdpsolve.readers.expressions.tables import Table
from mdpsolve.readers.expressions.trees import (
    Arithmetic,
    Call,
    Conditional,
    Expression,
    Listing,
    Name,
    Numeral,
    numeral,
)
from mdpsolve.readers.kinds.rules.distributions import BY_NAME, CONTINUOUS
from mdpsolve.readers.kinds.rules.distributions.base import Distribution
from mdpsolve.readers.kinds.rules.distributions.endless import Endless
from mdpsolve.readers.kinds.rules.distributions.finite import (
    Bernoulli,
    Binomial,
    Choice,
    Listed,
    Remainder,
    Weighted,
)
from mdpsolve.readers.kinds.rules.distributions.on_points import Interpolated
from mdpsolve.readers.kinds.rules.syntax import rewriting
from mdpsolve.readers.kinds.rules.syntax.formulas import (
    Formula,
    Visible,
    Vocabulary,
    parsed,
    variables_of,
)
from mdpsolve.readers.kinds.rules.syntax.variables import (
    Options,
    entry_keys,
    read_domain,
    read_options,
)
from mdpsolve.readers.syntax.nodes import Entries, Items, Node, Text
from mdpsolve.readers.syntax.yaml_traps import refuse_mixed_commas

ONE = numeral(1)
WEIGHTED_KEYS = ("over", "weight")


class Draw(NamedTuple):
    name: str
    node: Node
    distribution: type[Distribution]
    arguments: list[Formula]
    labels: Labels = NUMERIC
    table: Table | None = None  # of a choice
    weight: Formula | None = None  # of a weighted draw; it sees the value under the draw's name
    over: Options | None = None  # the values of a weighted draw
    complement: Formula | None = None  # 1 - p, where that can be found more accurately than p
    points: Domain | None = None  # that a continuous quantity is brought onto

    @property
    def kind(self) -> str:
        """What the file calls its distribution."""
        if issubclass(self.distribution, Interpolated):
            return "`between`"
        named = (BY_NAME | CONTINUOUS).items()
        return next((kind for kind, each in named if each is self.distribution), "listed")

    @property
    def is_endless(self) -> bool:
        return issubclass(self.distribution, Endless) and self.points is None

    @property
    def has_few_values(self) -> bool:
        return issubclass(self.distribution, Bernoulli | Listed | Interpolated)

    @property
    def formulas(self) -> list[Formula]:
        return [*self.arguments, self.weight] if self.weight else self.arguments

    @property
    def is_whole(self) -> bool:
        if self.table:
            return self.table.levels[-1].keys.is_whole
        if self.points:
            return self.points.is_whole
        if self.over:
            return self.over.is_whole
        if self.distribution is Listed:
            return all(value.tree.is_whole for value in self.arguments[::2])
        return True

    @property
    def variables(self) -> set[str]:
        return variables_of(self.formulas) - {self.name}


def read_draws(
    key: Text, node: Node, vocabulary: Vocabulary, visible: dict[str, Labels]
) -> Iterator[Draw]:
    """One draw, or one for each entry of a multinomial. Each is added to what is `visible`."""
    name, call = vocabulary.new_name(key, visible), None
    if not (isinstance(node, Entries) and node.pairs):
        call = parsed(node, "a distribution")
    if isinstance(call, Call) and _called(call) == "multinomial":
        draws = _multinomial(key, node, call, vocabulary, visible)
    else:
        draws = iter([_draw(name, node, vocabulary, visible)])
    for draw in draws:
        visible[draw.name] = draw.labels
        vocabulary.declare(draw.name, draw.is_whole)
        yield draw


def _multinomial(
    key: Text, node: Node, call: Call, vocabulary: Vocabulary, visible: Visible
) -> Iterator[Draw]:
    with node.blamed():
        chances = rewriting.chances_of(call, vocabulary, visible)
        limits.require(len(chances), limits.VECTOR_ENTRIES, "entries of a vector")
    for index, entry in enumerate(entry_keys(key, len(chances))):
        name = vocabulary.new_name(entry, visible)
        left = rewriting.trials_left(key.text, call.parts[0], index)
        kind: type[Distribution] = Binomial
        trees = [left, rewriting.share_of_the_rest(chances[index:])]
        if index == len(chances) - 1:
            kind, trees = Remainder, [each for chance in chances for each in (left, chance)]
        yield Draw(name, node, kind, [vocabulary.number(node, visible, each) for each in trees])
    vocabulary.vectors[key.text] = len(chances)


def _draw(name: str, node: Node, vocabulary: Vocabulary, visible: Visible) -> Draw:
    if isinstance(node, Entries) and node.pairs:
        if _is_weighted(node, visible, vocabulary):
            return _weighted(name, node, vocabulary, visible)
        return _listed(name, node, vocabulary, visible)
    call = parsed(node, "a distribution")
    if _called(call) == "choice" and len(call.parts) == 1:
        return _choice(name, node, call.parts[0], vocabulary, visible)

    if isinstance(call, Call) and _called(call) == "quadrature":
        with node.blamed():
            listed = rewriting.quadrature(call, vocabulary)
        return Draw(name, node, Listed, [vocabulary.number(node, visible, each) for each in listed])
    known, points = BY_NAME, None
    if _called(call) == "rounded" and len(call.parts) <= 2:
        points = _points(call.parts[1], node, vocabulary) if call.parts[1:] else None
        call, known = call.parts[0], CONTINUOUS
    kind = _called(call)
    if kind not in known:
        with node.blamed():
            raise _unknown(kind)
    distribution = known[kind]
    if len(call.parts) != len(distribution.signature):
        raise node.error(
            f"expected {_forms()[kind]}, found {counted(len(call.parts), 'argument')}",
            "a comma separates arguments, so write decimals with a point here",
        )
    if vocabulary.context.exact and issubclass(distribution, Endless):
        cause = "has an endless tail" if points is None else "has chances that are not fractions"
        raise node.error(
            f"a {kind} draw {cause}, so its model cannot be exact", "leave out --exact"
        )
    arguments = [vocabulary.number(node, visible, part) for part in call.parts]
    failing = _complement(arguments[-1].tree) if distribution in (Bernoulli, Binomial) else None
    complement = vocabulary.unrecorded(node, visible, failing) if failing else None
    return Draw(name, node, distribution, arguments, complement=complement, points=points)


def _points(tree: Expression, node: Node, vocabulary: Vocabulary) -> Domain:
    """What `rounded` rounds to: the values of a state variable, or a list under `parameters`."""
    with node.blamed():
        tree = vocabulary.expander._replace(entry=0).expanded(tree)
    name = tree.head if isinstance(tree, Name) else ""
    domain = vocabulary.space.domains.get(name)
    if name in vocabulary.context.tables:
        domain = read_domain(Text(name, node.origin, node.line, node.column), vocabulary.context)
    if domain is None or domain.is_named:
        raise node.error(
            "a draw can be rounded to a state variable that is a number, or to a list of numbers",
            "for example, rounded(normal(0.9*z, 0.3), z)",
        )
    return domain


def _complement(chance: Expression) -> Expression | None:
    """1 - chance, if it can be had without subtracting floats, which would lose a tiny one."""
    match chance:
        case Arithmetic("-", (Numeral(1), complement)):
            return complement
        case Conditional(_, (condition, *branches)):
            yes, no = (_complement(each) or Arithmetic("-", (ONE, each)) for each in branches)
            return Conditional("if", (condition, yes, no))
    is_constant = chance.constant is not None or isinstance(chance, Numeral | Name)
    return Arithmetic("-", (ONE, chance)) if is_constant else None


def _called(tree: Expression) -> str:
    return tree.head.lower() if isinstance(tree, Call) else ""


def _forms() -> dict[str, str]:
    def form(kind: str, distribution: type[Distribution]) -> str:
        return f"{kind}({', '.join(distribution.signature)})"

    forms = {kind: form(kind, each) for kind, each in BY_NAME.items()}
    forms |= {kind: f"rounded({form(kind, each)})" for kind, each in CONTINUOUS.items()}
    return forms | {
        "choice": "choice(row)",
        "multinomial": "multinomial(n, chances)",
        "quadrature": "quadrature(normal(mean, sd), n)",
    }


def _unknown(kind: str) -> InputError:
    forms = _forms()
    if kind in CONTINUOUS:
        return InputError(
            f"a {kind} draw has endlessly many values",
            f"write {forms[kind]}, with a variable to round to or without",
        )
    advice = f"write {', '.join(forms.values())} or a mapping from values to probabilities"
    if match := closest(kind, forms, 0.8):
        advice = f"did you mean {forms[match]}?"
    return InputError("this is not a distribution", advice)


def _is_weighted(node: Entries, visible: Visible, vocabulary: Vocabulary) -> bool:
    """Variables may be called `over` and `weight` too, and then stand for values to draw."""
    over = next((value for key, value in node.pairs if key.text.lower() == "over"), None)
    if over is None:
        return False
    if not isinstance(over, Text) or ".." in over.text or over.text in vocabulary.context.tables:
        return True
    checker = vocabulary.checker(visible)
    return not (checker.knows("over") or "over" in checker.labels)


def _weighted(name: str, node: Entries, vocabulary: Vocabulary, visible: Visible) -> Draw:
    fields = node.fields("a weighted draw", WEIGHTED_KEYS, WEIGHTED_KEYS)
    if isinstance(fields["over"], Items):
        refuse_mixed_commas(fields["over"].items)
    over = read_options(fields["over"], vocabulary, visible)
    weight = vocabulary.number(fields["weight"], {**visible, name: over.names})
    return Draw(name, node, Weighted, list(over.ends), over.names, weight=weight, over=over)


def _listed(name: str, node: Entries, vocabulary: Vocabulary, visible: Visible) -> Draw:
    # Words that are all new are the draw's own names. One among known words is likelier a slip.
    checker, words = vocabulary.checker(visible), [key.text.strip("'") for key, _ in node.pairs]
    if all(NAME.fullmatch(w) and not checker.knows(w) and w not in checker.labels for w in words):
        vocabulary.context.named(words)
    arguments = []
    for value, chance in node.pairs:
        arguments += [vocabulary.formula(value, visible), vocabulary.number(chance, visible)]
    labels = [value.labels for value in arguments[::2]]
    if any(labels) and not all(labels):
        raise node.error("the values of this draw mix names and numbers")
    return Draw(name, node, Listed, arguments, NUMERIC.union(*labels))


def _choice(
    name: str, node: Node, row: Expression, vocabulary: Vocabulary, visible: Visible
) -> Draw:
    if isinstance(row, Listing):
        arguments = []
        for position, chance in enumerate(row.parts):
            for tree in (parse(str(position)), chance):
                arguments.append(vocabulary.number(node, visible, tree))
        return Draw(name, node, Listed, arguments)
    with node.blamed():
        row = vocabulary.prepared(row, visible)
        table = vocabulary.checker(visible).row(row)
        require_number(table.values.names)
    vocabulary.context.note(row, is_reward=False)
    argument = Formula(row, node, vocabulary.columns_read(row, visible), NUMERIC)
    return Draw(name, node, Choice, [argument], table.levels[-1].keys.names, table)
