"""Find where the policy changes by sampling and bisection, however the parameter enters."""

from collections.abc import Callable
from fractions import Fraction

import numpy as np

from mdpsolve import progress
from mdpsolve.analysis.sensitivity.intervals import Best, Joiner, Loops, loses_over_long_runs
from mdpsolve.analysis.sensitivity.results import Interval
from mdpsolve.errors import InputError
from mdpsolve.model.model import Model
from mdpsolve.results import BestActions
from mdpsolve.solvers import graph
from mdpsolve.solvers.solve import solve

SAMPLES = 200
RESOLUTION = Fraction(1, 10**10)


def _best_in(model: Model, average: bool) -> Best | None:
    """None where some value is unbounded."""
    result = solve(model, average=average)
    values = result.values * model.sign
    if (values == np.inf).any():
        return None
    actions = [stage.actions for stage in result.stages] or [result.actions]
    best = [each for each in actions if isinstance(each, BestActions)]
    stages, tied = (
        np.array([each.choice for each in best]),
        np.array([each.ties() for each in best]),
    )
    doomed, loops = values == -np.inf, None
    if model.gamma == 1 and not model.horizon and not average:
        loops = Loops(model, doomed | graph.trapped(model.following(stages[0])))
    return Best(stages, tied, doomed, loops)


def _without_false_ties(best: Best | None, joiner: Joiner) -> Best | None:
    """The policy so far may tie here in every step, and yet lose over a very long run."""
    if best is None or best.loops is None:
        return best
    policy = joiner.policy_with(best)
    if policy is None or (policy == best.stages).all():
        return best
    if loses_over_long_runs(best.loops.process, policy[0]):
        return best._replace(tied=np.zeros_like(best.tied))
    return best


def sampled(
    model: Model,
    model_at: Callable[[Fraction], Model],
    low: Fraction,
    high: Fraction,
    average: bool,
) -> list[Interval]:
    # Just inside the range, since its very ends (gamma = 1, a chance of 0) are often special.
    inset = min(RESOLUTION * 10, (high - low) / 1000)

    def best_at(value: Fraction) -> Best | None:
        try:
            here = model_at(value)
        except InputError:  # perhaps at this very value alone, by a division by 0
            here = model_at(value + inset / 7)
        return _best_in(here, average)

    resolution = RESOLUTION * min(Fraction(1), high - low)
    grid = [low + (high - low) * index / SAMPLES for index in range(1, SAMPLES)]
    joiner, done = Joiner(model), low + inset
    joiner.add(float(low), best_at(done))
    for index, stop in enumerate([*grid, high - inset]):
        progress.report("searching for changes of policy", index, SAMPLES)
        ahead = [(stop, best_at(stop))]
        while ahead:
            at, best = ahead.pop()
            if at <= done:
                continue
            best, middle = _without_false_ties(best, joiner), (done + at) / 2
            if not joiner.continues_with(best):
                if at - done > resolution:
                    ahead += [(at, best), (middle, best_at(middle))]
                    continue
                # Changes closer together than the inset count as one.
                at = Fraction(float(min(at + inset, high - inset)))
                best = _without_false_ties(best_at(at), joiner)
            joiner.add(float(middle), best)
            done = at
    return joiner.intervals(float(low), float(high))
