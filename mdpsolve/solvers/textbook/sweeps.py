"""The textbook's sweeps and the rules that stop them. Values keep the user's sign."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple

import numpy as np

from mdpsolve import limits, progress
from mdpsolve.arrays import Bools, Ints, Number, Numbers, first_marked
from mdpsolve.errors import InputError, quote
from mdpsolve.model.model import Model
from mdpsolve.model.process import Process
from mdpsolve.results import Iterate
from mdpsolve.solvers.bellman import Backup, outcome_states, padded, tied_in
from mdpsolve.solvers.chains.elimination import Budget
from mdpsolve.solvers.engines import engine

DEFAULT_TOLERANCE = 1e-10
MOST_SWEEPS = 100_000


class Shown(NamedTuple):
    """Which iterates to keep."""

    ranges: tuple[range, ...] = ()
    everything: bool = False

    @classmethod
    def parse(cls, text: str) -> "Shown":
        """From `1,2,5-7`, `all` or `none`."""
        if text.lower() in ("all", "none"):
            return cls(everything=text.lower() == "all")
        ranges = []
        for part in re.split(r"[,; ]+", text.strip()):
            ends = re.fullmatch(r"([0-9]{1,9})(?:(?:-|\.\.)([0-9]{1,9}))?", part)
            if not ends or int(ends[1]) > int(ends[2] or ends[1]):
                raise InputError(
                    f"--show cannot take {quote(text)}", "write 1,2,5-7 or all or none"
                )
            ranges.append(range(int(ends[1]), int(ends[2] or ends[1]) + 1))
            limits.require(ranges[-1][-1], limits.SWEEPS, "sweeps")
        return cls(tuple(ranges))

    def wants(self, k: int) -> bool:
        return (self.everything and k > 0) or any(k in each for each in self.ranges)

    @property
    def last(self) -> int:
        return max((each[-1] for each in self.ranges), default=0)


@dataclass(frozen=True)
class StopRule:
    tol: Number | None = None
    epsilon: Number | None = None
    iterations: int | None = None

    def __post_init__(self) -> None:
        if sum(each is not None for each in (self.tol, self.epsilon, self.iterations)) > 1:
            raise InputError("--tol, --epsilon and -k are three ways to stop: give only one")
        for name, value in {"--tol": self.tol, "--epsilon": self.epsilon}.items():
            if value is not None and not value > 0:
                raise InputError(f"{name} must be above 0")
        if not isinstance(self.iterations or 0, Integral) or (self.iterations or 0) < 0:
            raise InputError("-k must be a whole number, 0 or more")
        limits.require(self.iterations or 0, limits.SWEEPS, "sweeps")

    @property
    def given(self) -> bool:
        return any(each is not None for each in (self.tol, self.epsilon, self.iterations))

    def threshold(self, model: Model) -> Number:
        if self.epsilon is None:
            return DEFAULT_TOLERANCE if self.tol is None else self.tol
        if model.gamma == 1:
            raise InputError(
                "--epsilon stops at a change of epsilon*(1 - gamma)/gamma, which is 0 "
                "for gamma = 1",
                "use --tol, or no stop option: the final utilities are then within 1e-6",
            )
        return self.epsilon * (1 - model.gamma) / model.gamma if model.gamma else np.inf

    def describe(self, model: Model) -> str:
        if self.iterations is not None:
            return f"-k {self.iterations}"
        threshold = f"{float(self.threshold(model)):.3g}"
        if self.epsilon is None:
            return f"largest change below {threshold}"
        return f"largest change at most epsilon*(1 - gamma)/gamma = {threshold}"


def sweep_cap(model: Model, in_place: bool = False, asked: bool = False) -> int:
    """Sweeps after which a stop rule is given up: seconds' worth, or more where it was `asked`."""
    slow = in_place and not engine.is_compiled(model)
    work = 100_000_000 if slow else 2_000_000_000
    cap = int(
        np.clip(work // max(model.transition_count, 1), 2_000 if slow else 5_000, MOST_SWEEPS)
    )
    return 10 * cap if asked else cap


class Sweeper:
    """Synchronous sweeps or, given the order in which to visit states, sweeps in place."""

    def __init__(self, model: Process, order: Ints | None = None) -> None:
        self.model, self.order = model, order
        self._backup = Backup(model.maximising())
        self._budget = Budget() if model.exact else None

    def advance(self, values: Numbers) -> Numbers:
        if self._budget:
            self._budget.spend(2 * self.model.transition_count, values)
        values = -values if self.model.minimise else values
        if self.order is None:
            values = self._backup.sweep(values)
        else:
            values = self._backup.sweep_in_place(values, self.order)
        return 0 - values if self.model.minimise else values

    def iterates(self, values: Numbers) -> Iterator[Numbers]:
        while True:
            yield values
            values = self.advance(values)


def utilities_seen(model: Model, before: Numbers, after: Numbers, order: Ints | None) -> Numbers:
    """For each outcome, the value of its successor that the sweep from `before` to `after` read."""
    seen = padded(before).take(model.successor)
    if order is None:
        return seen
    turn = np.append(np.argsort(order), model.state_count)
    updated = turn[model.successor] < turn[outcome_states(model)]
    return np.where(updated, padded(after).take(model.successor), seen)


def q_from(model: Model, seen: Numbers) -> Numbers:
    with np.errstate(invalid="ignore"):  # inf - inf has no value, and stays NaN
        expected = np.add.reduceat(model.probability * seen, model.first_outcome[:-1])
        q: Numbers = model.reward + model.discount * expected
    return q


def q_of_sweep(model: Model, before: Numbers, after: Numbers, order: Ints | None = None) -> Numbers:
    if order is not None:
        return q_from(model, utilities_seen(model, before, after, order))
    with np.errstate(invalid="ignore"):
        return Backup(model).look_ahead(before)


def winners(model: Model, q: Numbers, before: Numbers) -> tuple[Ints, Bools]:
    """The first best pair of each state, and all the best ones."""
    tied = tied_in(model, model.sign * q, before)
    return first_marked(tied, model.first_pair), tied


def largest_change(before: Numbers, after: Numbers) -> Number:
    change: Number = np.abs(after - before).max()
    return change


class Run(NamedTuple):
    k: int
    before: Numbers
    values: Numbers
    stopped: bool  # by the rule, rather than by the cap
    trace: list[Iterate]
    deltas: list[float]


def run_sweeps(model: Model, rule: StopRule, order: Ints | None, shown: Shown) -> Run:
    """Sweep until the rule stops. Without a given rule, go on to any later iterate to be shown."""
    sweeper, threshold = Sweeper(model, order), rule.threshold(model)
    threshold = threshold if model.exact else float(threshold)
    cap = (
        sweep_cap(model, order is not None, rule.given)
        if rule.iterations is None
        else rule.iterations
    )
    before = values = model.first_values()
    trace = [Iterate(0, values)] if shown.wants(0) else []
    deltas: list[float] = []
    run = Run(0, before, values, True, trace, deltas) if cap == 0 else None
    k = 0
    while run is None or (not rule.given and k < shown.last):
        k += 1
        progress.report("sweeping", k, rule.iterations)
        before, values = values, sweeper.advance(values)
        delta = largest_change(before, values)
        if shown.wants(k):
            limits.require(
                (len(trace) + 1) * model.state_count, limits.KEPT_VALUES, "values to show"
            )
            choice, tied = winners(model, q_of_sweep(model, before, values, order), before)
            trace.append(Iterate(k, values, delta, choice, tied))
        if run is None:
            deltas.append(float(delta))
            if rule.iterations is not None:
                stopped = k == cap
            else:
                stopped = delta < threshold if rule.epsilon is None else delta <= threshold
            if stopped or k == cap:
                run = Run(k, before, values, bool(stopped), trace, deltas)
    return run
