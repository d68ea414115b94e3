"""Find where the policy changes with a parameter that values are not linear in, by bisection."""

from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mdpsolve import limits, progress
from mdpsolve.arrays import Bools, Ints, Numbers, first_marked, pick
from mdpsolve.errors import InputError
from mdpsolve.model.model import Model
from mdpsolve.results import Interval, watched_states
from mdpsolve.solvers import graph
from mdpsolve.solvers.solve import solve

SAMPLES = 200
RESOLUTION = Fraction(1, 10**10)


class Sample(NamedTuple):
    at: Fraction
    choice: Ints
    tied: Bools | None  # None where some value is unbounded
    doomed: Bools
    watched: Numbers


def search(
    model: Model, model_at: Callable[[Fraction], Model], low: Fraction, high: Fraction
) -> tuple[list[Interval], list[tuple[float, Numbers]]]:
    """The intervals, and the watched utilities at each sample."""
    watched = watched_states(model)

    def sample(at: Fraction) -> Sample:
        here = model_at(at)
        if not np.array_equal(here.first_pair, model.first_pair):
            raise InputError(
                "this parameter changes the states or actions, so its policies cannot be compared",
                "ask for one solution a point, with --at or --step",
            )
        result = solve(here)
        assert result.choice is not None and result.ties is not None
        values = result.values * model.sign
        tied = None if (values == np.inf).any() else result.ties()
        return Sample(at, result.choice, tied, values == -np.inf, result.values[watched])

    def shared(run: Sample, other: Sample) -> Sample | None:
        """The run extended to the other sample, if one policy is optimal all along.

        Ties come and go with rounding and at special points, and are no change of policy.
        """
        if run.tied is None or other.tied is None:
            return other if run.tied is other.tied else None
        tied = run.tied & other.tied
        if (run.doomed != other.doomed).any() or not (
            graph.states_of(model, tied) | model.terminal
        ).all():
            return None
        choice = np.where(pick(tied, run.choice, False), run.choice, other.choice)
        choice = np.where(pick(tied, choice, False), choice, first_marked(tied, model.first_pair))
        return other._replace(choice=choice, tied=tied)

    # Just inside the range, since its very ends (gamma = 1, a chance of 0) are often special.
    inset = min(RESOLUTION * 10, (high - low) / 1000)
    grid = [
        low + inset,
        *(low + (high - low) * i / SAMPLES for i in range(1, SAMPLES)),
        high - inset,
    ]
    run, start = sample(grid[0]), low
    intervals: list[Interval] = []
    curve = [(float(low), run.watched)]

    def close(end: Fraction) -> None:
        limits.require(len(intervals), limits.SWEEP_INTERVALS, "policies", "narrow the range")
        choice = None if run.tied is None else run.choice
        intervals.append(Interval(float(start), float(end), choice, run.doomed))

    for index, at in enumerate(grid[1:]):
        progress.report("searching for changes of policy", index, SAMPLES)
        ahead = [sample(at)]
        curve.append((float(at), ahead[0].watched))
        while ahead:
            if extended := shared(run, ahead[-1]):
                run = extended
                ahead.pop()
            elif ahead[-1].at - run.at > RESOLUTION * min(Fraction(1), high - low):
                ahead.append(sample((run.at + ahead[-1].at) / 2))
            else:
                middle = (run.at + ahead[-1].at) / 2
                # Changes closer together than the resolution count as one.
                if middle - start > inset:
                    close(middle)
                    start = middle
                run = ahead.pop()
    close(high)
    return intervals, curve
