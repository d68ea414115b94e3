"""Modified policy iteration (Puterman, section 6.5): improve, evaluate roughly, and repeat."""

from collections.abc import Iterator

import numpy as np

from mdpsolve import progress
from mdpsolve.arrays import EPSILON, Bools, Numbers, pick
from mdpsolve.model.process import Process
from mdpsolve.solvers import bellman, graph
from mdpsolve.solvers.bellman import Ranking
from mdpsolve.solvers.engines.selection import INTERPRETED, engine_for
from mdpsolve.solvers.fast.estimate import Estimate
from mdpsolve.solvers.fast.rough_evaluation import NARROW, RoughEvaluation

MOST_ROUNDS = 300
# After this many failures of the rough linear solver, an exact one is the better hope.
MOST_FAILURES = 4
# At gamma = 1, rough solves can chase each other for ever among policies that take long to end.
STALLED_AFTER = 12
# A backup that changes a value by no more than this share of it has nothing left to say.
ROUNDING = 4 * EPSILON
# Values below this share of the largest drown in a linear solve, and are swept in place instead.
TINY = 1e-6
MOST_SWEEPS_OF_TINY = 2_000


def modified_policy_iteration(
    process: Process, tolerance: float, values: Numbers | None
) -> Iterator[Estimate]:
    """Values whose backup changes them by no more than `tolerance`, then values at rounding."""
    neighbourly = None
    if process.transition_count < NARROW * process.state_count:
        neighbourly = engine_for(process, passes=0).neighbourly(process)
    if neighbourly is None:
        yield from _rounds(process, tolerance, values)
        return
    renumbered, order = neighbourly
    for estimate in _rounds(renumbered, tolerance, None if values is None else values[order]):
        restored = np.empty(process.state_count)
        restored[order] = estimate.values
        yield estimate._replace(values=restored, ranking=None)


def _rounds(process: Process, tolerance: float, values: Numbers | None) -> Iterator[Estimate]:
    if values is None:
        values = bellman.best_of(process, process.reward)
    evaluation, ranking = RoughEvaluation(process), bellman.rank(process, values)
    residuals: list[float] = []
    totals: list[float] = []
    unrests: list[float] = []
    for rounds in range(1, MOST_ROUNDS + 1):
        progress.report("modified policy iteration", rounds)
        change, largest_value = ranking.best - values, np.abs(values).max()
        residuals.append(np.abs(change).max())
        goal = max(tolerance, ROUNDING * largest_value / 4)
        if residuals[-1] <= tolerance:
            yield Estimate(values, ranking, rounds, at_rounding=False)
            tolerance, goal = 0.0, ROUNDING * largest_value / 4
        if residuals[-1] <= 16 * ROUNDING * largest_value:
            # The largest values are about done. Go on for the others, while that still helps.
            noise = ROUNDING * np.maximum(np.abs(values), TINY * largest_value)
            noise += ROUNDING * pick(process.reward_magnitude, ranking.choice)
            unrest = (np.abs(change) / np.maximum(noise, 1e-300)).max()
            unrests.append(unrest)
            if unrest <= 1 or _stalled(unrests, 3):
                yield with_tiny_values(process, values, ranking, rounds)
                return
            change[np.abs(change) <= noise / 2] = 0
            goal = np.abs(change).max() / (4 * unrest)
        if evaluation.failures >= MOST_FAILURES:
            return
        if process.gamma == 1:
            totals.append(values.sum())
            rising = (
                totals[-1] > max(totals[:-STALLED_AFTER], default=-np.inf) + 1e-9 * largest_value
            )
            if not rising and _stalled(residuals, STALLED_AFTER):
                return
        choice = graph.made_to_end(process, ranking.choice)
        if choice is not ranking.choice:
            change = pick(bellman.look_ahead(process, values), choice) - values
        before, values = values, evaluation.improved(choice, values, change, goal)
        # A lead that the error could hide would leave a tie in doubt, so it is measured afresh.
        doubt = 4 * tolerance / process.one_minus_gamma if process.gamma < 1 else 0.0
        ranking = bellman.rank(process, values, _lasting(process, ranking, before, values, doubt))


def _stalled(residuals: list[float], rounds: int) -> bool:
    earlier, lately = residuals[:-rounds], residuals[-rounds:]
    return bool(earlier) and min(lately) > min(earlier) / 2


def _lasting(
    process: Process, ranking: Ranking, before: Numbers, after: Numbers, doubt: float
) -> Ranking:
    """What is left of each lead. No Q gains on another by more than the span of the change."""
    change = after - before
    low, high = change.min(), change.max()
    if graph.may_end(process):
        low, high = min(low, 0), max(high, 0)
    # Each Q was rounded, then and now. Leads must also stay clear of any tie.
    largest = np.abs(after).max() + max(high, -low)
    rounding = 4 * bellman.rounding_of_q(process, largest) + bellman.widest_tie(process, largest)
    lead = ranking.lead - (high - low + rounding)
    return ranking._replace(lead=np.where(lead > doubt, lead, 0.0))


def with_tiny_values(process: Process, values: Numbers, ranking: Ranking, rounds: int) -> Estimate:
    """Work the tiny values out again, each to its own rounding, so that they rank actions too."""
    magnitudes = np.abs(values)
    tiny = (magnitudes < TINY * magnitudes.max()) & ~process.terminal
    doubtful = ranking.lead <= TINY * magnitudes.max()
    if not (tiny & doubtful).any():
        return Estimate(values, ranking, rounds, at_rounding=True)
    # Noise would never fade from a value that is really 0.
    values = np.where(magnitudes < TINY**2 * magnitudes.max(), 0, values)
    return Estimate(swept_to_rounding(process, values, tiny), None, rounds, at_rounding=True)


def swept_to_rounding(process: Process, values: Numbers, states: Bools) -> Numbers:
    """The values, with those of these states swept in place, outward from the others."""
    order = np.flatnonzero(states)
    if process.transition_count < NARROW * process.state_count:
        seeds = np.flatnonzero(~states)
        outward, _ = graph.search(process, graph.neighbours(process).sources, seeds, 0 * seeds)
        order = np.concatenate((outward[len(seeds) :], order[~np.isin(order, outward)]))
    passes = 50 * INTERPRETED * len(order) / process.state_count
    ends = np.array([len(order)], dtype=np.int32)
    engine = engine_for(process, passes)
    return engine.settle_by_loop(
        process, order.astype(np.int32), ends, values, 0.0, MOST_SWEEPS_OF_TINY
    )[0]
