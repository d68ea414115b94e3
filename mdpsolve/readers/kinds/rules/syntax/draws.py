"""The draws of a step."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from mdpsolve import limits
from mdpsolve.errors import InputError, closest, counted
from mdpsolve.model.variables.domains import Domain
from mdpsolve.readers.expressions.checking import NUMERIC, Labels, require_number
from mdpsolve.readers.expressions.parser import NAME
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
from mdpsolve.readers.expressions.vectors import entry_name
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
    entry_keys,
    parsed,
    variables_of,
)
from mdpsolve.readers.kinds.rules.syntax.variables import (
    Options,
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
    spread: Formula | None = None  # the sd of a quadrature, which its points no longer show
    pasted: dict[str, Formula] = {}  # the step's lets, where they are written into the arguments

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


class Written(NamedTuple):
    """A draw that is written as a call."""

    key: Text
    node: Node
    call: Expression
    vocabulary: Vocabulary
    visible: Visible

    def numbers(self, trees: Iterable[Expression]) -> list[Formula]:
        return [self.vocabulary.number(self.node, self.visible, tree) for tree in trees]


def read_draws(
    key: Text, node: Node, vocabulary: Vocabulary, visible: dict[str, Labels]
) -> list[Draw]:
    """One draw, or one for each entry of a vector. Each is added to what is `visible`."""
    name, draws = vocabulary.new_name(key, visible), []

    def add(draw: Draw) -> None:
        visible[draw.name] = draw.labels
        vocabulary.declare(draw.name, draw.is_whole)
        draws.append(draw)

    if isinstance(node, Entries) and node.pairs:
        read = _weighted if _is_weighted(node, visible, vocabulary) else _listed
        add(read(name, node, vocabulary, visible))
        return draws
    call = parsed(node, "a distribution")
    form = FORMS.get(_called(call))
    if form is None:
        raise _unknown(_called(call), node)
    length = vocabulary.length_of(node, Listing("list", call.parts[: form.entry_by_entry]))
    for entry, expander in vocabulary.entries(key, length):
        vocabulary.new_name(entry, visible)
        with vocabulary.expanding(expander):
            for draw in form.read(Written(entry, node, call, vocabulary, visible)):
                add(draw)
    if draws[0].name != name:
        vocabulary.vectors[name] = len(draws)
    return draws


def _multinomial(written: Written) -> Iterator[Draw]:
    key, node, call, vocabulary, visible = written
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
        yield Draw(name, node, kind, written.numbers(trees))


def _quadrature(written: Written) -> Iterator[Draw]:
    key, node, call, vocabulary, visible = written
    with node.blamed():
        listed, sd = rewriting.quadrature(call, vocabulary)
    arguments = written.numbers(listed)
    yield Draw(key.text, node, Listed, arguments, spread=vocabulary.unrecorded(node, visible, sd))


def _rounded(written: Written) -> Iterator[Draw]:
    call, *onto = written.call.parts
    if _called(call) not in CONTINUOUS or len(onto) > 1:
        forms = ", ".join(map(_signature, CONTINUOUS))
        raise written.node.error(f"`rounded` takes one of {forms}, and perhaps a variable")
    points = _points(onto[0], written.node, written.vocabulary) if onto else None
    return _named(written._replace(call=call), points)


def _named(written: Written, points: Domain | None = None) -> Iterator[Draw]:
    key, node, call, vocabulary, visible = written
    kind = _called(call)
    distribution = (BY_NAME | CONTINUOUS)[kind]
    if len(call.parts) != len(distribution.signature):
        raise node.error(
            f"expected {_signature(kind)}, found {counted(len(call.parts), 'argument')}",
            "a comma separates arguments, so write decimals with a point here",
        )
    if vocabulary.context.exact and issubclass(distribution, Endless):
        cause = "has an endless tail" if points is None else "has chances that are not fractions"
        raise node.error(
            f"a {kind} draw {cause}, so its model cannot be exact", "leave out --exact"
        )
    arguments = written.numbers(call.parts)
    failing = _complement(arguments[-1].tree) if distribution in (Bernoulli, Binomial) else None
    complement = vocabulary.unrecorded(node, visible, failing) if failing else None
    yield Draw(key.text, node, distribution, arguments, complement=complement, points=points)


def _points(tree: Expression, node: Node, vocabulary: Vocabulary) -> Domain:
    """What `rounded` rounds to: the values of a state variable, or a list under `parameters`."""
    if isinstance(tree, Name) and tree.head in vocabulary.vectors:
        tree = Name(entry_name(tree.head, 0))  # its entries all have the same values
    with node.blamed():
        tree = vocabulary.expander.expanded(tree)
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


def _signature(kind: str) -> str:
    return f"{kind}({', '.join((BY_NAME | CONTINUOUS)[kind].signature)})"


def _unknown(kind: str, node: Node) -> InputError:
    if kind in CONTINUOUS:
        advice = f"write rounded({_signature(kind)}), with a variable to round to or without"
        if kind in rewriting.GAUSSIAN:
            advice += f", or quadrature({_signature(kind)}, n) for n points"
        return node.error(f"a {kind} draw has endlessly many values", advice)
    forms = {kind: form.text for kind, form in FORMS.items()}
    advice = f"write {', '.join(forms.values())} or a mapping from values to probabilities"
    forms |= {kind: f"rounded({_signature(kind)})" for kind in CONTINUOUS}
    if match := closest(kind, forms, 0.8):
        advice = f"did you mean {forms[match]}?"
    return node.error("this is not a distribution", advice)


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


def _choice(written: Written) -> Iterator[Draw]:
    key, node, call, vocabulary, visible = written
    if len(call.parts) != 1:
        raise node.error("expected choice(row)", "write the chances as one list, in [ ]")
    row = call.parts[0]
    if isinstance(row, Listing):
        listed = [each for at, chance in enumerate(row.parts) for each in (numeral(at), chance)]
        yield Draw(key.text, node, Listed, written.numbers(listed))
        return
    with node.blamed():
        row = vocabulary.prepared(row, visible)
        table = vocabulary.checker(visible).row(row)
        require_number(table.values.names)
    vocabulary.context.note(row, is_reward=False)
    argument = Formula(row, node, vocabulary.columns_read(row, visible), NUMERIC)
    yield Draw(key.text, node, Choice, [argument], table.levels[-1].keys.names, table)


class Form(NamedTuple):
    text: str
    read: Callable[[Written], Iterator[Draw]]
    # A bare vector among this many first arguments makes the draw a vector. None is for them all.
    entry_by_entry: int | None = None


FORMS = {kind: Form(_signature(kind), _named) for kind in BY_NAME} | {
    "choice": Form("choice(row)", _choice),
    "multinomial": Form("multinomial(n, chances)", _multinomial, 0),
    "quadrature": Form("quadrature(normal(mean, sd), n)", _quadrature, 1),
    "rounded": Form("rounded(normal(mean, sd))", _rounded, 1),
}
