"""The optimal values and policy with a true error bound: the sound core of every command.

Floats are tried first. Where they cannot prove the promised accuracy, a small model is solved again
in fractions, and a large one gets a bound that holds up to rounding. docs/methods.md has the why.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import EPSILON, Bools, Ints, Numbers, pick
from mdpsolve.errors import InputError, NoAnswer
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.model.process import Process
from mdpsolve.solvers import graph
from mdpsolve.solvers.bellman import WORTH_SCIPY, Advantages, Backup, advantages, first_best
from mdpsolve.solvers.chains.elimination import Budget
from mdpsolve.solvers.chains.linear import ChainSystem, is_cheap_to_factor
from mdpsolve.solvers.fast.iterative import Estimate, estimates
from mdpsolve.solvers.optimum.certificate import Accuracy, Candidate, certify, quick_bound
from mdpsolve.solvers.optimum.improvement import Improved, improve, made_to_end
from mdpsolve.solvers.optimum.reduction import Reduction, Swinging, reduce
from mdpsolve.solvers.optimum.ties import first_that_earns, tied_pairs

# Up to this many states, values are refined to rounding, which makes the ties sharp.
POLISHED_STATES = 20_000
# Values that are not refined leave this much doubt about a tie, relative to the rewards.
TIE_WITHIN = 1e-9
# What a float run may spend on redoing a model in fractions.
FALLBACK_TRANSITIONS = 20_000
FALLBACK_WORK = 3_000_000
# What it may spend on evaluating one policy that only might be better.
TRIAL_WORK = 30_000_000
MOST_TRIALS = 10


@dataclass(frozen=True, eq=False)
class Optimum:
    values: Numbers
    choice: Ints
    ties: Callable[[], Bools]
    error_bound: float
    method: str
    rounds: int


class Settled(NamedTuple):
    """The solution of a reduction's core."""

    values: Numbers
    choice: Ints
    bound: Numbers
    doubt: Numbers  # in each value, when Q are compared for ties
    found: Advantages
    method: str
    rounds: int
    proved: bool = True
    choice_is_first: bool = False


class Solver:
    """Analyses a maximising model when it is made, and solves it on request."""

    def __init__(
        self, model: Process, accuracy: Accuracy, in_fractions: Callable[[], Process]
    ) -> None:
        self.model = model
        self.accuracy = accuracy
        self.twin = in_fractions
        self.budget = Budget() if model.exact else None
        self._known: Optimum | None = None
        # Whether a cycle's mean reward is exactly 0 is more than floats can tell.
        try:
            self.reduction = reduce(model, self.budget)
            cycles = self.reduction.cycles
            if cycles and (
                cycles.balanced.any() or model.reward_magnitude[cycles.free.inside].any()
            ):
                self._known = self._in_fractions()
        except NoAnswer:
            if not (known := self._in_fractions()):
                raise
            self._known = known

    @property
    def has_infinities(self) -> bool:
        if self._known:
            return bool((np.abs(self._known.values) == np.inf).any())
        return bool(self.reduction.infinite.any())

    def solve(self, guess: Numbers | None = None) -> Optimum:
        """`guess` is a warm start, such as the last sweep of value iteration."""
        if self._known:
            return self._known
        reduction = self.reduction
        start = None if guess is None else reduction.condense(guess.astype(float))
        try:
            settled = self._settle(reduction.core, start)
        except NoAnswer:
            if known := self._in_fractions():
                return known
            raise
        if not settled.proved and (known := self._in_fractions(reduction.spread(settled.values))):
            return known
        if not self.accuracy.met(settled.values, settled.bound):
            raise self._imprecise(float(settled.bound.max()))
        return self._assemble(reduction, settled)

    def _imprecise(self, bound: float) -> NoAnswer:
        return NoAnswer(
            f"the values could be proved only to within {bound:.2g}, which is not accurate enough",
            "floating point holds about 16 digits: use --exact, or `solve` with a "
            "larger --accuracy",
        )

    def _in_fractions(self, guess: Numbers | None = None) -> Optimum | None:
        """The optimum by way of fractions, unless that is too much work."""
        if self.model.exact or self.model.transition_count > FALLBACK_TRANSITIONS:
            return None
        try:
            solver = Solver(self.twin().maximising(), self.accuracy, self.twin)
            solver.budget = Budget(FALLBACK_WORK)
            exact = solver.solve(guess)
        except InputError:
            return None
        values = exact.values.astype(float)
        bound = float(EPSILON * np.abs(values[np.isfinite(values)]).max(initial=0))
        if self.accuracy.absolute is not None and bound > self.accuracy.absolute:
            raise self._imprecise(bound)
        return replace(exact, values=values, error_bound=bound)

    def _settle(self, core: Process, guess: Numbers | None) -> Settled:
        if not core.pair_count:
            zeros, nothing = core.zeros(), Advantages(core.reward, core.reward)
            return Settled(zeros, core.first_choice(), zeros, zeros, nothing, "graph analysis", 0)
        if core.exact:
            return self._settle_exactly(core, guess)
        large = core.state_count > POLISHED_STATES
        if self.accuracy.absolute is not None and core.transition_count > WORTH_SCIPY:
            large = not is_cheap_to_factor(core)
        if (
            large
            and guess is not None
            and (done := self._accept(core, Estimate("sweeps", guess, 0)))
        ):
            return done
        if large or (guess is None and core.transition_count > WORTH_SCIPY):
            for estimate in estimates(core, self.accuracy.aim):
                if not large:
                    guess = estimate.values if estimate.converged else None
                    break
                if estimate.converged and (done := self._accept(core, estimate)):
                    return done
                guess = estimate.values
        return self._polish(core, _start(core, guess), guess)

    def _settle_exactly(self, core: Process, guess: Numbers | None) -> Settled:
        floats = core.as_floats()
        choice = _start(floats, guess)
        with suppress(NoAnswer):
            choice = improve(floats, choice).choice
        best = improve(core, choice, budget=self.budget)
        zeros, method = np.zeros(core.state_count), "policy iteration in fractions"
        return Settled(best.values, best.choice, zeros, zeros, best.advantages, method, best.rounds)

    def _accept(self, core: Process, estimate: Estimate) -> Settled | None:
        """Certify approximate values as they are, with the first action that is about the best."""
        method, values, rounds = estimate[:3]
        found = advantages(core, values, 0.1 * self.accuracy.aim * core.one_minus_gamma)
        doubt = 2 * EPSILON * np.abs(values)
        choice = first_best(core, found.gain, 4 * doubt)
        if np.abs(pick(found.gain, choice)).max() > self.accuracy.allowed(values).max():
            return None
        candidate = Candidate(core, values, choice, found, self.accuracy)
        bound = quick_bound(candidate) if estimate.can_go_on else certify(candidate)[0]
        if bound is None:
            return None
        doubt += np.minimum(bound, TIE_WITHIN * np.minimum(np.abs(values), self.accuracy.scale))
        return Settled(values, choice, bound, doubt, found, method, rounds, choice_is_first=True)

    def _polish(self, core: Process, choice: Ints, guess: Numbers | None) -> Settled:
        best = improve(core, choice, guess)
        rounds = best.rounds
        for trial in range(MOST_TRIALS + 1):
            bound, promising = certify(
                Candidate(
                    core, best.values, best.choice, best.advantages, self.accuracy, best.system
                )
            )
            if bound is not None or trial == MOST_TRIALS:
                break
            if (better := self._switched(core, best, promising)) is None:
                break
            best = improve(core, better, best.values)
            rounds += best.rounds
        doubt, proved = best.system.uncertainty(best.values), bound is not None
        if bound is None:
            bound = doubt + _untaken_gains(best)
        return Settled(
            best.values,
            best.choice,
            bound,
            doubt,
            best.advantages,
            "policy iteration",
            rounds,
            proved,
        )

    def _switched(self, core: Process, best: Improved, other: Ints) -> Ints | None:
        """The better of two choices in each state, which earns at least as much as either.

        Gains too small to see in one step can add up over a very long run, and only evaluating
        that run shows them.
        """
        if (other == best.choice).all():
            return None
        chain = core.following(other)
        try:
            more = ChainSystem(chain, Budget(TRIAL_WORK)).solve(chain.reward) - best.values
        except NoAnswer:
            return None
        if not (more > self.accuracy.allowed(best.values) / 1000).any():
            return None
        # Where the two are level, follow the other too: its long run passes through such states.
        noise = 1e-12 * np.maximum(np.abs(best.values), self.accuracy.scale)
        return made_to_end(core, np.where(more >= -noise, other, best.choice))

    def _assemble(self, reduction: Reduction, settled: Settled) -> Optimum:
        whole, infinite = reduction.whole, reduction.infinite
        values = reduction.spread(settled.values)
        choice = earning = reduction.lift(settled.choice)
        doubt, bound = reduction.spread(settled.doubt), reduction.spread(settled.bound)
        if reduction.cycles:
            # Going round a balanced cycle n times earns U(start) - U(where it then is).
            swinging = reduction.cycles.balanced & (infinite == 0) & (values < -doubt)
            if swinging.any():
                raise Swinging(whole, reduction.cycles.balanced & (infinite == 0))

        @cache
        def found() -> Advantages:
            return settled.found if reduction.core is whole else advantages(whole, values)

        @cache
        def ties() -> Bools:
            return tied_pairs(reduction, earning, found(), doubt)

        if not settled.choice_is_first and whole.pair_count > np.count_nonzero(choice >= 0):
            choice, loss = first_that_earns(
                reduction, values, choice, ties(), found(), self.accuracy
            )
            bound = np.maximum(bound, loss)
        total = np.where(infinite > 0, np.inf, np.where(infinite < 0, -np.inf, values))
        error = float(bound.max(initial=0))
        return Optimum(total, choice, ties, error, settled.method, settled.rounds)


def _start(core: Process, guess: Numbers | None) -> Ints:
    """A first policy that is sure to end, and soon."""
    if guess is not None:
        return made_to_end(core, Backup(core).greedy(guess)[1])
    if core.pair_count == core.state_count - np.count_nonzero(core.terminal):
        return core.first_choice()
    heading = graph.approach(core, core.terminal)
    return np.where(heading < 0, first_best(core, core.reward), heading)


def _untaken_gains(best: Improved) -> Numbers:
    """What the largest advantage left, normally mere rounding, would add up to along a run."""
    largest = best.advantages.gain.max(initial=0)
    rounding = 16 * EPSILON * np.abs(best.values).max()
    longest = 1e6 if largest <= rounding else np.inf
    gains: Numbers = largest * np.minimum(best.system.steps, longest)
    return gains


def optimum(process: Process, accuracy: float | None = None) -> Optimum:
    """The best values, which are costs where the process minimises."""
    return _solved(process, Accuracy(process.reward_scale, accuracy), process.as_fractions)


def policy_values(model: Model, policy: Policy) -> Optimum:
    """What a policy earns. Its chain has one action, so it gets the optimum's guarantees."""
    accuracy = Accuracy(model.reward_scale)
    return _solved(model.under(policy), accuracy, lambda: model.as_fractions().under(policy))


def _solved(process: Process, accuracy: Accuracy, in_fractions: Callable[[], Process]) -> Optimum:
    found = Solver(process.maximising(), accuracy, in_fractions).solve()
    return replace(found, values=found.values * process.sign + 0)
