"""One solution at each of many values of a parameter."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import partial
from itertools import islice
from typing import TypeVar

import numpy as np

from mdpsolve.analysis.repairs import checked
from mdpsolve.analysis.sensitivity.outline import Outline
from mdpsolve.analysis.sensitivity.parameter import Parameter, have_same_pairs
from mdpsolve.analysis.sensitivity.results import Point
from mdpsolve.analysis.sensitivity.thresholds.computing import FEW_TRANSITIONS, along_lines
from mdpsolve.analysis.sensitivity.thresholds.lines import Lines
from mdpsolve.analysis.sensitivity.variants import Setting, Variants, blaming
from mdpsolve.analysis.sensitivity.workers import answer_all
from mdpsolve.arrays import EPSILON, Ints, Number, Numbers, offsets_of
from mdpsolve.errors import MdpError
from mdpsolve.model.model import Model
from mdpsolve.model.names import Names
from mdpsolve.model.process import Process
from mdpsolve.model.transitions.rows import Rows
from mdpsolve.results import Result
from mdpsolve.solvers import graph
from mdpsolve.solvers.engine.choice import ready_for
from mdpsolve.solvers.iterations.stopping import DEFAULT_TOLERANCE, StopRule, sweep_cap
from mdpsolve.solvers.iterations.sweeping import run_value_iteration
from mdpsolve.solvers.optimum.accuracy import Accuracy
from mdpsolve.solvers.solve import solve
from mdpsolve.solvers.textbook.value_iteration import value_iteration

Answer = TypeVar("Answer")

# The workers' models store no more transitions than this between them, to spare the memory.
SHARED_TRANSITIONS = 60_000_000
# With fewer points than this, finding the thresholds first costs more than it saves.
WORTH_THE_THRESHOLDS = 20
# Copies of a model that are swept side by side have about this many transitions in all: enough to
# outweigh the cost of a call, and few enough to stay in the cache.
TRANSITIONS_IN_A_BATCH = 10_000


def ask_at_each(
    question: Callable[[Model], Answer],
    variants: Variants,
    settings: Sequence[Setting],
    for_keeping: Callable[[Answer], Answer],
) -> list[Answer]:
    """Put one question to the model at each setting, on several cores if that saves time."""
    model = variants.model
    if all(variants.is_discount(name) for setting in settings for name in setting):
        variants = Variants(model.changed())  # without its file, which a worker then need not get
    most = SHARED_TRANSITIONS // (model.size + model.pair_count)
    return answer_all(partial(_answer, question, variants), settings, most, for_keeping)


def _answer(question: Callable[[Model], Answer], variants: Variants, setting: Setting) -> Answer:
    with blaming(setting):
        return question(variants.at(setting))


def ready_for_points(model: Model, count: int) -> Model:
    """With numba, if loading it once is repaid over all the points. Otherwise each chooses."""
    ready = ready_for(model, count * (model.horizon or StopRule().expected_sweeps(model)))
    return ready if ready.engine == "numba" else model


def point_of(result: Result, at: Number = 0) -> Point:
    assert result.choice is not None
    model, count = Outline(result.model), result.iterations or 0
    return Point(model.number(at), count, model, result.values, result.choice, result.error_bound)


def _solution(average: bool, model: Model) -> Point:
    model = checked(model, average=average)
    by_sweeps = not (model.horizon or average)
    return point_of(run_value_iteration(model) if by_sweeps else solve(model, average=average))


def solutions(parameter: Parameter, at: Sequence[Fraction]) -> list[Point]:
    """With value iteration's count of sweeps, where that is a way to solve the problem."""
    model, average = parameter.model, parameter.average

    def sharing_the_model(point: Point) -> Point:
        return point._replace(model=model) if have_same_pairs(point.model, model) else point

    found: dict[Fraction, Point] = {}
    is_plain = not (model.exact or average or parameter.rescales or parameter.cuts_tails)
    is_small = model.size <= FEW_TRANSITIONS
    if parameter.linear and is_plain and is_small and len(set(at)) >= WORTH_THE_THRESHOLDS:
        with suppress(MdpError):
            found = _along_the_lines(parameter, sorted(at))
    rest = [x for x in at if x not in found]
    settings = [{parameter.name: x} for x in rest]
    points = ask_at_each(
        partial(_solution, average), parameter.variants, settings, sharing_the_model
    )
    found |= {x: each._replace(at=model.number(x)) for x, each in zip(rest, points, strict=True)}
    return [found[x] for x in at]


def _along_the_lines(parameter: Parameter, at: list[Fraction]) -> dict[Fraction, Point]:
    """Between two thresholds of a reward r the values are a + r b, so one solve serves them all.

    Points at a threshold, with infinite values, or whose a and r b nearly cancel, are left out.
    """
    model, lines, rs = parameter.model, Lines(parameter, exact=True), np.array(at, dtype=float)
    accuracy = Accuracy(lines.base.reward_scale or np.abs(rs[rs != 0]).min())
    found: dict[Fraction, Point] = {}
    for interval in along_lines(parameter, at[0], at[-1]).intervals:
        inside = np.flatnonzero((rs > interval.low) & (rs < interval.high))
        if interval.choice is None or np.any(interval.doomed) or not len(inside):
            continue
        # Of actions that tie, the solver names the one that `vi` would.
        choice = solve(parameter.model_at(at[inside[len(inside) // 2]])).choice
        assert choice is not None
        resting = (graph.closed_classes(model.following(choice)) >= 0) & model.undiscounted
        a, b = (each.astype(float) for each in lines.values(np.where(resting, -1, choice)))
        for index in inside:
            values, errors = a + rs[index] * b, 2 * EPSILON * (np.abs(a) + np.abs(rs[index] * b))
            if accuracy.met(values, errors):
                r, signed, bound = float(rs[index]), model.sign * values + 0, float(errors.max())
                found[at[index]] = Point(r, 0, model, signed, choice, bound)
    base, slope, places = lines.base.as_floats(), lines.slope.reward.astype(float), list(found)
    size = TRANSITIONS_IN_A_BATCH // model.size
    for batch in (places[first : first + size] for first in range(0, len(places), size)):
        rewards = base.reward + np.outer([found[x].at for x in batch], slope)
        counts = _sweeps_to_settle(base, rewards, model.sign * model.first_values())
        for x, count in zip(batch, counts.tolist(), strict=True):
            found[x] = found[x]._replace(iterations=count)
    return found


def _sweeps_to_settle(process: Process, rewards: Numbers, first_values: Numbers) -> Ints:
    """Value iteration's count for each row of rewards, from one run on copies side by side."""
    copies, states, cap = len(rewards), process.state_count, sweep_cap(process)
    successor = process.successor + states * np.arange(copies, dtype=np.int32)[:, None]
    successor[:, process.successor == process.episode_end] = copies * states
    first_outcome = offsets_of(np.tile(process.rows.lengths, copies))
    side_by_side = process.rebuilt(
        Process,
        states=Names.numbered(copies * states),
        first_pair=offsets_of(np.tile(np.diff(process.first_pair), copies)),
        transitions=Rows(first_outcome, successor.ravel(), np.tile(process.probability, copies)),
        reward=rewards.ravel(),
        reward_magnitude=np.abs(rewards).ravel(),
    )
    counts, updates = (
        np.full(copies, cap),
        value_iteration(side_by_side, np.tile(first_values, copies)),
    )
    for k, update in enumerate(islice(updates, cap), start=1):
        changes = np.abs(update.values - update.before).reshape(copies, -1).max(axis=1)
        counts[(changes < DEFAULT_TOLERANCE) & (counts > k)] = k
        if (counts <= k).all():
            break
    return counts
