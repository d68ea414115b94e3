"""How far to follow a draw with an endless tail.

There is one rule, whatever the command and gamma: every outcome of the step gets its whole chance,
to rounding, however small that is. A chance of 1e-30 may be the only way to ruin, and then it
decides how long ruin takes.

Far enough out, a draw usually stops changing anything, as the demand does in
`max(stock - demand, 0)`. The tail is followed a little past the point from which interval
arithmetic shows that. Where it shows no such point, the tail is followed as far as floats go.
"""

import numpy as np

from mdpsolve.arrays import Bools, Ints, Numbers
from mdpsolve.readers.expressions.ranges import Range, range_of
from mdpsolve.readers.kinds.rules.batch import Batch
from mdpsolve.readers.kinds.rules.distributions.endless import Endless
from mdpsolve.readers.kinds.rules.syntax.draws import Draw
from mdpsolve.readers.kinds.rules.syntax.formulas import Formula
from mdpsolve.readers.kinds.rules.syntax.steps import Step

# The chances at which to ask whether the rest of the tail still changes anything.
CHECKPOINTS = (1e-4, 1e-20, 1e-60, 1e-140)
# From a checkpoint beyond which nothing changes, the tail is followed until this share of it is
# left. That is far below the rounding of the last outcome's chance.
SHARE_LEFT = 1e-20
# A reward may go on growing, as a fine for lost sales does. If it grows by no more than this
# factor, then what is left out is below the rounding of the rest.
MOST_GROWTH = 1e5


def ends_to_follow(
    step: Step, draw: Draw, batch: Batch, distribution: Endless, case: Ints, least_chance: float
) -> list[Numbers]:
    """The lowest and the highest value for each row, which has that `case` of the distribution."""
    ends = [end.take(case) for end in distribution.span(least_chance)]
    for side, end in enumerate(ends):
        if (end == distribution.least).all():
            continue  # no tail lies on this side
        unsettled = np.arange(batch.count)
        for chance in CHECKPOINTS:
            if not len(unsettled) or chance * SHARE_LEFT <= least_chance:
                break
            near, far = distribution.span(chance)[side].take(case[unsettled]), end[unsettled]
            tail = Range(np.minimum(near, far), np.maximum(near, far), near != far)
            changes = _may_change(step, draw, batch.take(unsettled), tail)
            settled, unsettled = unsettled[~changes], unsettled[changes]
            end[settled] = distribution.span(chance * SHARE_LEFT)[side].take(case[settled])
    return ends


def _may_change(step: Step, draw: Draw, batch: Batch, tail: Range) -> Bools:
    """The rows in which it may matter which value of the tail is drawn."""
    scope, ranges = batch.scope(), {draw.name: tail}

    def of(formula: Formula) -> Range:
        return range_of(formula.tree, scope, ranges)

    for later in step.draws[step.draws.index(draw) + 1 :]:
        unknown = Range.anything(np.zeros(batch.count, dtype=bool))
        ranges[later.name] = unknown = unknown._replace(
            low=unknown.low.clip(later.distribution.least)
        )
        varies = np.logical_or.reduce([of(formula).varies for formula in later.formulas])
        ranges[later.name] = unknown._replace(varies=varies)
    for name, formula in step.lets.items():
        ranges[name] = of(formula)

    changes = [ranges[name].varies for name in step.keeps & step.lets.keys()]
    changes += [of(formula).varies for formula in [*step.sets.values(), step.end] if formula]
    for formula in step.amounts.values():
        least, most, varies = of(formula).size()
        changes.append(varies & ~(most <= MOST_GROWTH * least))
    may_change: Bools = np.logical_or.reduce([np.zeros(batch.count, dtype=bool), *changes])
    return may_change
