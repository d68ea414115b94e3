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
            changes = _may_change(
                step, len(unsettled), _ranges(step, draw, batch.take(unsettled), near, far)
            )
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
        of = _ranges(step, draw, batch, *stretch)
        changing.update(move.node for move in step.moves if of(move).varies.any())


def _may_change(step: Step, count: int, of: Callable[[Formula], Range]) -> Bools:
    """The rows in which it may matter which value of the tail is drawn."""
    changes = [of(move).varies for move in step.moves]
    for formula in step.amounts.values():
        least, most, varies = of(formula).size()
        changes.append(varies & ~(most <= MOST_GROWTH * least))
    return reduce(np.logical_or, changes, np.zeros(count, dtype=bool))


def _ranges(
    step: Step, draw: Draw, batch: Batch, one_end: Numbers, other_end: Numbers
) -> Callable[[Formula], Range]:
    """What each formula of the step can be, while the draw runs between these ends."""
    low, high = np.minimum(one_end, other_end), np.maximum(one_end, other_end)
    scope, ranges = batch.scope(), {draw.name: Range(low, high, low != high)}

    def of(formula: Formula) -> Range:
        return range_of(formula.tree, scope, ranges)

    anything = Range.anything(np.zeros(batch.count, dtype=bool))
    for later in step.draws[step.draws.index(draw) + 1 :]:
        ranges[later.name] = anything._replace(low=anything.low.clip(later.distribution.least))
        varies = np.logical_or.reduce([of(formula).varies for formula in later.formulas])
        ranges[later.name] = ranges[later.name]._replace(varies=varies)
    for name, formula in step.lets.items():
        ranges[name] = of(formula)
    return of
