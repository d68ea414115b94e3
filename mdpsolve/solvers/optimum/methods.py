"""Run one attempt of a plan. Each method yields estimates, which get closer as it goes on."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from mdpsolve.arrays import Numbers
from mdpsolve.model.process import Process
from mdpsolve.solvers import bellman, plan
from mdpsolve.solvers.estimates.by_the_clock import by_the_clock
from mdpsolve.solvers.estimates.estimate import TINY, Estimate, Interval, Method
from mdpsolve.solvers.estimates.in_order import by_components
from mdpsolve.solvers.estimates.modified import modified_policy_iteration
from mdpsolve.solvers.estimates.wavefront import by_wavefront
from mdpsolve.solvers.optimum import interval_iteration
from mdpsolve.solvers.optimum.accuracy import Accuracy
from mdpsolve.solvers.optimum.certificate import Candidate, loss_bound
from mdpsolve.solvers.optimum.improvement import first_choice, improve
from mdpsolve.solvers.plan import Attempt

SWEEPS = {
    Method.CLOCK: by_the_clock,
    Method.COMPONENTS: by_components,
    Method.WAVEFRONT: by_wavefront,
}
# With this share of the states on plateaus, linear solves cannot follow the best policy.
PLATEAU_SHARE = 0.1
# From values at rounding, a small bonus that needs more rounds than this has found a nearly
# improper policy.
MOST_ROUNDS_NEARBY = 6


def estimates(
    core: Process, attempt: Attempt, accuracy: Accuracy, latest: Estimate | None
) -> Iterator[Estimate]:
    """`latest` is the last estimate of the attempts before this one."""
    start, method = None if latest is None else latest.values, attempt.method
    if method in SWEEPS:
        return SWEEPS[method](core, start, 0.0, attempt.patience)
    if method is Method.MODIFIED and attempt.brief:
        return _until_plateaus(core, start)
    if method is Method.MODIFIED:
        # Only with a discount does a residual tell the error before the values are at rounding.
        return modified_policy_iteration(core, start, 0.5 * accuracy.aim * core.one_minus_gamma)
    if method is Method.POLICY_ITERATION:
        return _by_policy_iteration(core, start)
    if method is Method.ELIMINATION:
        return _by_elimination(core, latest, accuracy)
    if start is not None and interval_iteration.drowns_the_rewards(core, start):
        return iter(())
    if not attempt.brief:
        start = interval_iteration.start_by_step_penalties(core, accuracy, start)
    tries = interval_iteration.interval_iteration(core, accuracy, start, attempt.patience)
    return islice(tries, 1 if attempt.brief else plan.MOST_SETBACKS)


def estimates_near(
    attempt: Attempt, start: Numbers, process: Process, tolerance: float
) -> Iterator[Estimate]:
    """For a process that differs a little from the one that the attempt has solved."""
    if attempt.method in SWEEPS:
        yield from SWEEPS[attempt.method](process, start, tolerance, attempt.patience)
    yield from modified_policy_iteration(process, start, tolerance, MOST_ROUNDS_NEARBY)


def _until_plateaus(core: Process, start: Numbers | None) -> Iterator[Estimate]:
    """Modified policy iteration, unless many states can put off the end at almost no loss."""
    residual = interval_iteration.ROUGHLY * core.largest_reward
    for estimate in modified_policy_iteration(core, start, residual):
        if estimate.at_rounding or estimate.unfinished:
            yield estimate
            continue
        yield estimate._replace(unfinished=True)
        gap = (estimate.ranking or bellman.rank(core, estimate.values)).gap
        is_level = (gap > 0) & (gap < 10 * residual) & (np.abs(estimate.values) > 1e4 * residual)
        if (
            not core.in_steps
            and plan.has_room_for_plateaus(core)
            and is_level.mean() > PLATEAU_SHARE
        ):
            return


def _by_policy_iteration(core: Process, start: Numbers | None) -> Iterator[Estimate]:
    best = improve(core, first_choice(core, start), start)
    # A linear solve leaves noise in the smallest values, which would decide their ties. An estimate
    # with no policy has those values swept first.
    magnitudes = np.abs(best.values)
    if ((magnitudes > 0) & (magnitudes < TINY * magnitudes.max())).any():
        yield Estimate(best.values, rounds=best.rounds)
    yield Estimate(best.values, rounds=best.rounds, choice=best.choice, advantages=best.advantages)


def _by_elimination(
    core: Process, latest: Estimate | None, accuracy: Accuracy
) -> Iterator[Estimate]:
    """Whatever can be proved about the policy that policy iteration found, at any cost."""
    if latest is None or latest.choice is None or latest.advantages is None:
        return
    values, choice = latest.values, latest.choice
    loss = loss_bound(Candidate(core, values, choice, latest.advantages, accuracy))
    lower, upper = np.full(len(values), -np.inf) if loss is None else values - loss, None
    needs_elimination = not accuracy.met(values, loss) or core.has_no_choices
    if needs_elimination and (earned := interval_iteration.earned_by_elimination(core, choice)):
        values, error = earned
        lower, upper = values - error, values + error if core.has_no_choices else None
    if upper is None:
        upper = interval_iteration.upper_bound(core, values, accuracy)
    if upper is None:
        upper = np.full(len(values), interval_iteration.ceiling(core))
    interval = Interval(np.where(core.terminal, 0, lower), np.where(core.terminal, 0, upper))
    yield Estimate(values, rounds=latest.rounds, choice=choice, interval=interval)
