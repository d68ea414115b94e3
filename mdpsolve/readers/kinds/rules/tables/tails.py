"""How far to follow a draw with an endless tail.

There is one rule, whatever the command and gamma: every outcome of the step gets its whole chance,
to rounding, however small that is. A chance of 1e-30 may be the only way to ruin, and then it
decides how long ruin takes.

Far enough out, a draw usually stops changing anything, as the demand does in
`max(stock - demand, 0)`. The tail is followed a little past the point from which interval
arithmetic shows that. Where it shows no such point, the tail is followed as far as floats go.
"""

from collections.abc import Callable
from functools import reduce
from itertools import pairwise

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import Bools, Ints, Numbers
from mdpsolve.readers.expressions.ranges import Range, range_of
from mdpsolve.readers.kinds.rules.batch import Batch
from mdpsolve.readers.kinds.rules.distributions.endless import Endless
from mdpsolve.readers.kinds.rules.syntax.draws import Draw
from mdpsolve.readers.kinds.rules.syntax.formulas import Formula
from mdpsolve.readers.kinds.rules.syntax.rules import Rules
from mdpsolve.readers.kinds.rules.syntax.steps import Step

# The chances at which to ask whether the rest of the tail still changes anything.
CHECKPOINTS = (1e-4, 1e-20, 1e-60, 1e-140)
# From a checkpoint beyond which nothing changes, the tail is followed until this share of it is
# left. That is far below the rounding of the last outcome's chance.
SHARE_LEFT = 1e-20
# A reward may go on growing, as a fine for lost sales does. If it grows by no more than this
# factor, then what is left out is below the rounding of the rest.
MOST_GROWTH = 1e5
# The last stretch before the cut lies between these powers of the cut's chance. It stops a little
# short, since a span may reach further than it needs to.
LAST_STRETCH = (0.5, 0.85)
FAR = float(limits.WHOLE_NUMBER)
Spans = dict[str, tuple[Numbers, Numbers]]  # the lowest and the highest value of draws, by name


def ends_to_follow(
    rules: Rules, step: Step, draw: Draw, batch: Batch, distribution: Endless, case: Ints
) -> list[Numbers]:
    """The lowest and the highest value for each row, which has that `case` of the distribution."""
    least_chance = rules.least_chance
    ends = [end.take(case) for end in distribution.span(least_chance)]
    for side, end in enumerate(ends):
        if (end == distribution.least).all():
            continue  # no tail lies on this side
        marks = [distribution.span(least_chance**power)[side].take(case) for power in LAST_STRETCH]
        beyond = np.full(batch.count, FAR if side else -FAR)
        _look_for_thresholds(rules, step, draw, batch, [*marks, beyond])
        unsettled = np.arange(batch.count)
        for chance in CHECKPOINTS:
            if not len(unsettled) or chance * SHARE_LEFT <= least_chance:
                break
            near, far = distribution.span(chance)[side].take(case[unsettled]), end[unsettled]
            changes = _may_change(rules, step, draw, batch.take(unsettled), near, far)
            settled, unsettled = unsettled[~changes], unsettled[changes]
            end[settled] = distribution.span(chance * SHARE_LEFT)[side].take(case[settled])
    return ends


def _look_for_thresholds(
    rules: Rules, step: Step, draw: Draw, batch: Batch, marks: list[Numbers]
) -> None:
    """Record which of the step's moves change in the last stretch before the cut, and after it.

    One that changes after it alone has a threshold out there, as `end: flood > 200` has.
    """
    records = (rules.changing_before_the_cut, rules.changing_after_the_cut)
    for stretch, changing in zip(pairwise(marks), records, strict=True):
        of = _ranges(step, draw, batch, *stretch, _spans_of_later_draws(rules, step, draw, batch))
        changing.update(move.node for move in step.moves if of(move).varies.any())


def _may_change(
    rules: Rules, step: Step, draw: Draw, batch: Batch, near: Numbers, far: Numbers
) -> Bools:
    """The rows in which it may matter which value of the tail is drawn."""
    later = _spans_of_later_draws(rules, step, draw, batch)
    in_the_tail = _ranges(step, draw, batch, near, far, later)
    lowest = {name: (low, low) for name, (low, _) in later.items()}
    at_its_start = _ranges(step, draw, batch, near, near, lowest)
    changes = [in_the_tail(move).varies for move in step.moves]
    for formula in step.amounts.values():
        _, most, varies = in_the_tail(formula).size()
        changes.append(varies & ~(most <= MOST_GROWTH * at_its_start(formula).size().low))
    return reduce(np.logical_or, changes, np.zeros(batch.count, dtype=bool))


def _spans_of_later_draws(rules: Rules, step: Step, draw: Draw, batch: Batch) -> Spans:
    """The furthest that each later endless draw is followed, unless it depends on another draw."""
    spans, drawn = {}, {each.name for each in step.draws}
    for later in step.draws[step.draws.index(draw) + 1 :]:
        if later.is_endless and drawn.isdisjoint(later.variables):
            distribution = later.distribution([batch.value(each) for each in later.arguments])
            assert isinstance(distribution, Endless)
            if all(each.holds.all() for each in distribution.requirements()):
                spans[later.name] = distribution.span(rules.least_chance)
    return spans


def _ranges(
    step: Step, draw: Draw, batch: Batch, one_end: Numbers, other_end: Numbers, spans: Spans
) -> Callable[[Formula], Range]:
    """What each formula of the step can be, while the draw runs between these ends."""
    low, high = np.minimum(one_end, other_end), np.maximum(one_end, other_end)
    scope, ranges = batch.scope(), {draw.name: Range(low, high, low != high)}

    def of(formula: Formula) -> Range:
        return range_of(formula.tree, scope, ranges)

    for later in step.draws[step.draws.index(draw) + 1 :]:
        unknown = (
            np.full(batch.count, float(later.distribution.least)),
            np.full(batch.count, np.inf),
        )
        least, most = spans.get(later.name, unknown)
        ranges[later.name] = Range(least, most, np.zeros(batch.count, bool))
        varies = np.logical_or.reduce([of(formula).varies for formula in later.formulas])
        ranges[later.name] = ranges[later.name]._replace(varies=varies)
    for name, formula in step.lets.items():
        ranges[name] = of(formula)
    return of
