"""Make the draws of a step: in every way that they can fall, or once at random."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import cycle
from typing import NamedTuple

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import (
    Ints,
    Numbers,
    as_numbers,
    distinct,
    examples,
    filled,
    gather,
    offsets_of,
    slices,
)
from mdpsolve.errors import InputError
from mdpsolve.model.sampling import Sampler
from mdpsolve.readers.expressions.evaluator import spelt
from mdpsolve.readers.expressions.rounding import scale_of
from mdpsolve.readers.kinds.rules.batch import Batch, continued
from mdpsolve.readers.kinds.rules.columns import numbered
from mdpsolve.readers.kinds.rules.distributions.base import Argument, Distribution
from mdpsolve.readers.kinds.rules.distributions.endless import Endless, Rounded
from mdpsolve.readers.kinds.rules.distributions.finite import (
    Bernoulli,
    Binomial,
    Choice,
    Listed,
    Weighted,
)
from mdpsolve.readers.kinds.rules.distributions.on_points import Interpolated, RoundedToPoints
from mdpsolve.readers.kinds.rules.syntax.draws import Draw
from mdpsolve.readers.kinds.rules.syntax.formulas import Formula
from mdpsolve.readers.kinds.rules.syntax.rules import Rules
from mdpsolve.readers.kinds.rules.syntax.steps import Step
from mdpsolve.readers.kinds.rules.tables.sparse import fan_out
from mdpsolve.readers.kinds.rules.tables.tails import ends_to_follow

# With no more values than this, working a distribution out again is quicker than finding its twin.
FEW_VALUES = 4


class Ways(NamedTuple):
    """Ways that the draws can fall, each with the row that it came from."""

    batch: Batch
    origin: Ints
    chance: Numbers
    excess: Numbers | None = None  # by how much the typed probabilities on the way sum to over 1

    @classmethod
    def certain(cls, batch: Batch) -> "Ways":
        return cls(batch, np.arange(batch.count), filled(batch.count, 1, batch.exact))


class Support(NamedTuple):
    """Some rows' distributions. Rows of the same case share one."""

    case: Ints  # for each row
    first_value: Ints  # for each case
    values: Numbers
    chances: Numbers


class RowDistributions:
    """A draw's distribution in each row of a batch."""

    def __init__(self, rules: Rules, step: Step, draw: Draw, batch: Batch) -> None:
        self._least_chance = rules.least_chance if draw.is_endless else 0
        self.case: Ints = np.arange(batch.count)
        if not draw.variables and not draw.is_endless:
            self.case = np.zeros(batch.count, dtype=np.int64)
            batch = batch.take(self.case[:1])
        arguments = _arguments(draw, batch)
        if draw.distribution in (Bernoulli, Binomial):
            complement = draw.complement
            arguments.append(batch.probability(complement) if complement else 1 - arguments[-1])
        self.distribution = distribution = _distribution(draw, batch, arguments)
        for holds, cause, values, advice in distribution.requirements():
            batch.require(holds, draw.node, cause, values, advice)
        if isinstance(distribution, Endless):
            twins = numbered(arguments, batch.count)
            each_once = type(distribution)([each.take(examples(twins)) for each in arguments])
            ends = ends_to_follow(rules, step, draw, batch, each_once, twins)
            distribution.follow(*ends)
            arguments = [*arguments, *ends]
        counts = distribution.counts()
        cause = f"this draw has {{}} values, past the limit of {limits.DRAW_VALUES:,}"
        batch.require(counts <= limits.DRAW_VALUES, draw.node, cause, counts)
        self._case_counts = counts.astype(np.int64)
        if batch.count > 1 and self._case_counts.mean() > FEW_VALUES:
            in_weight = batch.variables.only(draw.weight.variables if draw.weight else ())
            twins = numbered([*arguments, *in_weight.values()], batch.count)
            self.case = examples(twins)[twins]

    @property
    def counts(self) -> Ints:
        """For each row, at most how many values the draw has."""
        return self._case_counts.take(self.case)

    def support(self, rows: Ints | slice) -> Support:
        cases, case = distinct(self.case[rows])
        counts = self._case_counts[cases]
        first_value = offsets_of(counts)
        owner, k = fan_out(counts)
        values, chances = self.distribution.at(cases.take(owner), k)
        # What a cut tail or rounding left out goes back, so that no probability is lost.
        chances = chances / np.repeat(np.add.reduceat(chances, first_value[:-1]), counts)
        possible = chances > self._least_chance  # what cannot happen must raise no error
        if possible.all():
            return Support(case, first_value, values, chances)
        first_value = offsets_of(np.add.reduceat(possible, first_value[:-1], dtype=np.int32))
        return Support(case, first_value, values[possible], chances[possible])


def _distribution(draw: Draw, batch: Batch, arguments: list[Numbers]) -> Distribution:
    if draw.table:
        return Choice(arguments, draw.table)
    if draw.weight:
        return Weighted(arguments, partial(_weighed, draw, batch.having(draw.weight.variables)))
    if draw.points is None:
        return draw.distribution(arguments)
    if issubclass(draw.distribution, Interpolated):
        return draw.distribution(arguments, draw.points, draw.name)
    assert issubclass(draw.distribution, Rounded)
    return RoundedToPoints(draw.distribution(arguments), draw.points)


def _weighed(draw: Draw, batch: Batch, rows: Ints, codes: Numbers) -> tuple[Numbers, Numbers]:
    """The values of a weighted draw in these rows, which rise, and their weights."""
    assert draw.weight and draw.over
    values = draw.over.values(codes.astype(np.int64), batch.exact)
    tried = _having_drawn(batch.take(rows), draw, values, "for")
    weights, node = tried.value(draw.weight), draw.weight.node
    tried.require(weights >= 0, node, "a weight cannot be negative, but is {}", weights)
    starts = np.flatnonzero(np.append(True, rows[1:] != rows[:-1]))
    weightless = rows[starts][np.maximum.reduceat(weights, starts) == 0]
    if len(weightless):
        raise batch.error(node, int(weightless[0]), "every weight of this draw is 0")
    return values, weights


def _arguments(draw: Draw, batch: Batch) -> list[Numbers]:
    if draw.spread:
        sd = batch.value(draw.spread)
        batch.require(sd >= 0, draw.node, "sd cannot be negative, but is {}", sd)
    signature = cycle(draw.distribution.signature.items())
    try:
        return [_argument(batch, formula, *next(signature)) for formula in draw.arguments]
    except InputError:
        for name, formula in draw.pasted.items():  # a fault in one is told at its own line
            if formula.variables & formula.tree.names() <= batch.variables.keys():
                batch = batch.letting(name, formula)
        raise


def _argument(batch: Batch, formula: Formula, name: str, kind: Argument) -> Numbers:
    if kind is Argument.WHOLE:
        return as_numbers(batch.whole(formula, name), batch.exact)
    if kind is Argument.PROBABILITY:
        return batch.probability(formula)
    values = batch.value(formula)
    if kind is Argument.POSITIVE:
        batch.require(values > 0, formula.node, f"{name} must be above 0, but is {{}}", values)
    return values


def _having_drawn(batch: Batch, draw: Draw, values: Numbers, how: str = "after drawing") -> Batch:
    labels = batch.vocabulary.context.labels if draw.labels else ()
    earlier, aside = batch.story, draw.node.origin.aside

    def story(row: int) -> str:
        return continued(earlier(row), how, f"{draw.name} = {spelt(values[row], labels)}{aside}")

    return batch.adding(draw.name, values, story)


def _with_its_scale(batch: Batch, draw: Draw) -> Batch:
    """A listed value may be a formula, whose rounding the step's other formulas must allow for."""
    if draw.distribution is not Listed or draw.name not in batch.vocabulary.scaled:
        return batch
    scales = [batch.with_scale(value).scale for value in draw.arguments[::2]]
    return batch.adding(scale_of(draw.name), np.maximum.reduce(scales))


def all_ways(rules: Rules, step: Step, batch: Batch) -> Iterator[Ways]:
    """A slice at a time, in the order of the rows."""
    return _continued(rules, step, Ways.certain(batch.having(step.variables)), step.draws, 1)


def _continued(
    rules: Rules, step: Step, ways: Ways, draws: Sequence[Draw], share: float
) -> Iterator[Ways]:
    """The ways so far are `share` of all those of the step."""
    if not draws:
        yield ways
        return
    draw = draws[0]
    distributions = RowDistributions(rules, step, draw, ways.batch)
    batch, counts = _with_its_scale(ways.batch, draw), distributions.counts
    total = counts.sum()
    excess = distributions.distribution.excess()
    if excess is not None:
        rules.rescaled_draw = draw
        excess = excess[distributions.case]
        ways = ways._replace(excess=excess if ways.excess is None else ways.excess + excess)
    with draw.node.blamed():
        advice = "give each draw a step of its own"
        limits.require(total / share, most_outcomes(batch.exact), "outcomes of one step", advice)
    for some in slices(counts):
        support = distributions.support(some)
        values, chance, offsets = support.values, support.chances, support.first_value
        if not np.array_equal(support.case, np.arange(len(support.case))):
            drawn, offsets = gather(support.first_value, support.case)
            values, chance = values.take(drawn), chance.take(drawn)
        rows = np.repeat(np.arange(some.start, some.stop), np.diff(offsets))
        if draw is not step.draws[0]:
            chance = ways.chance.take(rows) * chance
            if not chance.all():  # a product underflowed
                rows, values, chance = rows[chance != 0], values[chance != 0], chance[chance != 0]
        further = Ways(
            _having_drawn(batch.take(rows), draw, values),
            rows if draw is step.draws[0] else ways.origin.take(rows),
            chance,
            None if ways.excess is None else ways.excess[rows],
        )
        if further.batch.count:
            its_share = share * counts[some].sum() / total
            yield from _continued(rules, step, further, draws[1:], its_share)


def most_outcomes(exact: bool) -> int:
    return limits.EXACT_RULE_OUTCOMES if exact else limits.RULE_OUTCOMES


def at_random(rules: Rules, step: Step, rng: "np.random.Generator", batch: Batch) -> Iterator[Ways]:
    """One way for each row."""
    for draw in step.draws:
        distributions = RowDistributions(rules, step, draw, batch)
        # With the rows of a case together, only the first of them costs a whole distribution.
        order = np.argsort(distributions.case, kind="stable")
        is_first = distributions.case[order] == order
        values = filled(batch.count, 0, batch.exact)
        for some in slices(np.where(is_first, distributions.counts[order], 0)):
            support = distributions.support(order[some])
            drawn = Sampler(support.chances, support.first_value).draw(support.case, rng)
            values[order[some]] = support.values[drawn]
        batch = _having_drawn(_with_its_scale(batch, draw), draw, values)
    yield Ways.certain(batch)
