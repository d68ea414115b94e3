"""Make the draws of a step: in every way that they can fall, or once at random."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import Ints, Numbers, filled, gather, offsets_of, sum_by
from mdpsolve.model.sampling import Sampler
from mdpsolve.readers.kinds.rules.batch import Batch
from mdpsolve.readers.kinds.rules.distributions import Domain, as_numbers
from mdpsolve.readers.kinds.rules.sparse import distinct, examples, fan_out, numbered, slices
from mdpsolve.readers.kinds.rules.syntax import Draw, Formula, Step, variables_of

# With no more values than this, working a distribution out again is quicker than finding its twin.
FEW_VALUES = 4


class Ways(NamedTuple):
    """Ways that the draws can fall, each with the row that it came from."""

    batch: Batch
    origin: Ints
    chance: Numbers
    excess: Numbers | None = None  # by how much the typed probabilities on the way sum to over 1


class Support(NamedTuple):
    """Some rows' distributions. Rows of the same case share one."""

    case: Ints  # for each row
    first_value: Ints  # for each case
    values: Numbers
    chances: Numbers


class RowDistributions:
    """A draw's distribution in each row of a batch."""

    def __init__(self, draw: Draw, batch: Batch) -> None:
        self.case: Ints = np.arange(batch.count)
        if not variables_of(draw.arguments):
            self.case = np.zeros(batch.count, dtype=np.int64)
            batch = batch.take(self.case[:1], keep=())
        signature = cycle(draw.distribution.signature.items())
        arguments = [_argument(batch, formula, *next(signature)) for formula in draw.arguments]
        self.distribution = draw.distribution(arguments)
        for holds, cause, values in self.distribution.requirements():
            batch.require(holds, draw.node, cause, values)

        counts = self.distribution.counts()
        cause = f"this draw has {{}} values, past the limit of {limits.DRAW_VALUES:,}"
        batch.require(counts <= limits.DRAW_VALUES, draw.node, cause, counts)
        self._case_counts = counts.astype(np.int64)
        if batch.count > 1 and self._case_counts.mean() > FEW_VALUES:
            twins = numbered(arguments, batch.count)
            self.case = examples(twins)[twins]

    @property
    def counts(self) -> Ints:
        """For each row, at most how many values the draw has."""
        return self._case_counts.take(self.case)

    def support(self, rows: Ints | slice) -> Support:
        cases, case = distinct(self.case[rows])
        owner, k = fan_out(self._case_counts[cases])
        values, chances = self.distribution.at(cases[owner], k)
        # What a cut tail or rounding left out goes back, so that no probability is lost.
        chances = chances / sum_by(owner, chances, len(cases))[owner]
        possible = chances != 0  # what cannot happen must raise no error
        first_value = offsets_of(np.bincount(owner[possible]))
        return Support(case, first_value, values[possible], chances[possible])


def _argument(batch: Batch, formula: Formula, name: str, domain: Domain) -> Numbers:
    if domain is Domain.WHOLE:
        return as_numbers(batch.whole(formula, name), batch.exact)
    if domain is Domain.PROBABILITY:
        return batch.probability(formula)
    return batch.value(formula)


def _having_drawn(batch: Batch, draw: Draw, values: Numbers) -> Batch:
    return batch.adding(
        draw.name, values, lambda row: f", after drawing {draw.name} = {float(values[row]):.10g}"
    )


def all_ways(step: Step, batch: Batch, share: float) -> Iterator[Ways]:
    """A slice at a time, in the order of the rows. The batch is `share` of the whole model."""
    before = Ways(batch, np.arange(batch.count), filled(batch.count, 1, batch.exact))
    return _continued(before, step.draws, step.variables(), share)


def _continued(ways: Ways, draws: Sequence[Draw], needed: set[str], share: float) -> Iterator[Ways]:
    if not draws:
        yield ways
        return
    draw = draws[0]
    distributions = RowDistributions(draw, ways.batch)
    counts = distributions.counts
    total = counts.sum()
    excess = distributions.distribution.excess()
    if excess is not None:
        ways.batch.rules.rescaled_draw = draw
        excess = excess[distributions.case]
        ways = ways._replace(excess=excess if ways.excess is None else ways.excess + excess)
    with draw.node.blamed():
        advice = "give each draw a step of its own"
        limits.require(
            total / share, most_outcomes(ways.batch.exact), "outcomes of one step", advice
        )
    for some in slices(counts):
        support = distributions.support(some)
        drawn, offsets = gather(support.first_value, support.case)
        rows = np.repeat(np.arange(some.start, some.stop), np.diff(offsets))
        chance = ways.chance.take(rows) * support.chances.take(drawn)
        if not chance.all():  # a product underflowed
            rows, drawn, chance = rows[chance != 0], drawn[chance != 0], chance[chance != 0]
        further = Ways(
            _having_drawn(ways.batch.take(rows, needed), draw, support.values.take(drawn)),
            ways.origin.take(rows),
            chance,
            None if ways.excess is None else ways.excess[rows],
        )
        if further.batch.count:
            yield from _continued(further, draws[1:], needed, share * counts[some].sum() / total)


def most_outcomes(exact: bool) -> int:
    return limits.EXACT_RULE_OUTCOMES if exact else limits.RULE_OUTCOMES


def at_random(step: Step, batch: Batch, rng: "np.random.Generator") -> Batch:
    """The batch with one value of each draw in each row."""
    for draw in step.draws:
        distributions = RowDistributions(draw, batch)
        # With the rows of a case together, only the first of them costs a whole distribution.
        order = np.argsort(distributions.case, kind="stable")
        is_first = distributions.case[order] == order
        values = filled(batch.count, 0, batch.exact)
        for some in slices(np.where(is_first, distributions.counts[order], 0)):
            support = distributions.support(order[some])
            drawn = Sampler(support.chances, support.first_value).draw(support.case, rng)
            values[order[some]] = support.values[drawn]
        batch = _having_drawn(batch, draw, values)
    return batch
