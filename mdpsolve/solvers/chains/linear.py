"""The linear system of a Markov chain that is discounted or sure to end, and its transpose.

    values   x = reward + gamma P x     the expected total from each state
    visits   y = start  + gamma y P     the expected steps taken from each state

A fast solver is refined with residuals, which gives a solution to rounding. A chain that takes too
long to end for that, and any chain in fractions, is solved by elimination.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mdpsolve import limits, progress
from mdpsolve.arrays import EPSILON, Numbers
from mdpsolve.errors import NoAnswer, TooLarge
from mdpsolve.model.process import MarkovChain, Process
from mdpsolve.solvers.bellman import advantages
from mdpsolve.solvers.chains.elimination import Budget, Elimination
from mdpsolve.solvers.chains.flows import Flows
from mdpsolve.solvers.chains.library import IllConditioned, Solver
from mdpsolve.solvers.chains.solvers import solvers_for
from mdpsolve.solvers.engine.choice import CLASSROOM_STATES

# From a right side and a guess, each with a number for each state: the residual, and its rounding.
Equations = Callable[[Numbers, Numbers], tuple[Numbers, Numbers]]

# Expected steps to the end, beyond which a solver in floats has no correct digit to refine.
LONGEST_RUN = 1e13
FLOAT_ELIMINATION_WORK = 2_000_000_000
# Each step of refinement aims to cut the residual by this.
REDUCTION = 1e-8
MOST_BOUNDING_STEPS = 8
# Up to this many transitions, elimination is quick, and gets even the tiniest visits right.
ELIMINATED_TRANSITIONS = 1_500
# An error in all the visits, as a share of their sum, that makes another method worth trying.
ACCEPTED_ERROR = 4e-7


class Bounded(NamedTuple):
    """Numbers that are not negative, each proved to lie within its error of the truth."""

    values: Numbers
    errors: Numbers

    @property
    def acceptable(self) -> bool:
        return bool(self.errors.sum() <= ACCEPTED_ERROR * self.values.sum() < np.inf)


class LinearSystem:
    """With `patient` false, a chain that needs elimination in floats raises IllConditioned.

    `hint` has values that rise or fall along the chain's likely paths, if any are known.
    """

    def __init__(
        self,
        chain: Process,
        budget: Budget | None = None,
        patient: bool = True,
        hint: Numbers | None = None,
    ) -> None:
        self.chain = chain if isinstance(chain, MarkovChain) else chain.rebuilt(MarkovChain)
        self._patient, self._budget = patient, budget
        self._solvers = self._trusted_solvers(hint)

    def solve(
        self, reward: Numbers, guess: Numbers | None = None, roughly: bool = False
    ) -> Numbers:
        """The expected total, from each state, of a reward for each of the chain's rows.

        With `roughly`, about half of its digits are enough.
        """
        chain, right_side = self.chain, self.chain.by_state(reward)
        if not reward.any():
            return chain.zeros()
        # In a small chain, a guess would only leave its noise in values that are 0.
        is_small = chain.exact or chain.state_count <= CLASSROOM_STATES
        if is_small or guess is None or not np.isfinite(guess).all():
            guess = None

        def by(solver: Solver) -> Numbers:
            first = solver(right_side, REDUCTION) if guess is None else guess
            first = np.where(chain.terminal, 0, first)
            return first if roughly else _refined(chain, self._equations, solver, right_side, first)

        try:
            return self._by_any_solver(by)
        except IllConditioned:
            if not (self._patient or chain.exact):
                raise
        try:
            return self._elimination.solve(right_side)
        except TooLarge:
            if chain.exact:
                raise
            raise NoAnswer("this chain takes too long to end, and is too large, to solve") from None

    def bound(self, reward: Numbers) -> Numbers:
        """A proved bound on the total of a reward that is not negative.

        It may raise IllConditioned.
        """
        chain, doubt = self.chain, self.chain.by_state(reward)
        if not reward.any():
            return chain.zeros()
        room, least = 1e-6 * doubt.mean(), doubt[doubt > 0].min()

        def by(solver: Solver) -> Numbers:
            # Where the reward spans many powers of ten, the usual room would swamp the least of it.
            if room > 1e3 * least:
                with suppress(IllConditioned):
                    return _bounded(chain, self._equations, solver, doubt, least)
            return _bounded(chain, self._equations, solver, doubt, room)

        return self._by_any_solver(by)

    def visits(self, start: Numbers, careful: bool = False) -> Bounded:
        """The steps taken from each state, which is 0 at terminals.

        With `careful`, each count is accurate beside its own size, however small, at a higher cost.
        """
        chain = self.chain
        start = np.where(chain.terminal, chain.zeros(), start)
        if not start.any():
            return Bounded(chain.zeros(), np.zeros(chain.state_count))
        if chain.exact:
            return Bounded(self._elimination.solve_transposed(start), np.zeros(chain.state_count))
        methods = [self._visits_by_a_solver, self._visits_by_elimination]
        if careful or chain.transition_count <= ELIMINATED_TRANSITIONS:
            methods.reverse()
        for method in methods:
            with suppress(IllConditioned, TooLarge, NoAnswer), np.errstate(all="ignore"):
                if (visits := method(start)).acceptable:
                    return visits
        raise NoAnswer(
            "some states are left so seldom that the visits cannot be counted accurately",
            "use --exact, or a smaller model",
        )

    def _equations(self, right_side: Numbers, x: Numbers) -> tuple[Numbers, Numbers]:
        chain = self.chain
        residual, rounding = advantages(chain.paying(right_side[chain.pair_state]), x)
        return chain.by_state(residual), chain.by_state(rounding)

    @cached_property
    def _elimination(self) -> Elimination:
        work = None if self.chain.exact else FLOAT_ELIMINATION_WORK
        return Elimination(self.chain, self._budget or Budget(work))

    @cached_property
    def _solver(self) -> Solver | None:
        return next(self._solvers, None)

    def _by_any_solver(self, work: Callable[[Solver], Numbers]) -> Numbers:
        while self._solver is not None:
            try:
                return work(self._solver)
            except IllConditioned:
                del self._solver
        raise IllConditioned

    def _trusted_solvers(self, hint: Numbers | None) -> Iterator[Solver]:
        """The quickest first, and none if the chain is too slow to end."""
        for make in () if self.chain.exact else solvers_for(self.chain, hint):
            trusted = None
            with suppress(IllConditioned), np.errstate(all="ignore"):
                solver = make()
                if self.chain.one_minus_gamma * LONGEST_RUN >= 1 or self._ends_in_time(solver):
                    trusted = solver
            if trusted:
                yield trusted

    def _ends_in_time(self, solver: Solver) -> bool:
        """Whether the solver gives expected steps that really fall by about 1 with each step."""
        chain, ones = self.chain, (~self.chain.terminal).astype(float)
        steps = solver(ones, 0.1 / np.sqrt(chain.state_count))
        if not ((steps > 0.1) | chain.terminal).all() or not steps.max() < LONGEST_RUN:
            return False
        return bool((self._equations(ones, steps)[0] < 0.9).all())

    def _visits_by_elimination(self, start: Numbers) -> Bounded:
        elimination = Elimination(self.chain, Budget(limits.ANALYSIS_WORK))
        visits = elimination.solve_transposed(start)
        return Bounded(visits, elimination.relative_error * visits)

    def _visits_by_a_solver(self, start: Numbers) -> Bounded:
        progress.report("counting visits")
        chain, flows = self.chain, Flows(self.chain)
        for make in solvers_for(flows.backward()):
            with suppress(IllConditioned):
                solver = make()
                # An iterative solver breaks down on a right side that is 0 nearly everywhere.
                guess = (2 + np.sin(np.arange(chain.state_count))) / chain.state_count
                visits = _proved_visits(flows, solver, start, np.where(chain.terminal, 0, guess))
                if visits.acceptable:
                    return visits
                # A slow chain magnifies the rounding of the flows. Most machines have long floats.
                visits = _proved_visits(Flows(chain, np.longdouble), solver, start, visits.values)
                # The probabilities are floats themselves: see `Elimination.relative_error`.
                return Bounded(
                    visits.values, visits.errors + 8 * EPSILON * chain.pair_count * visits.values
                )
        raise IllConditioned


def _proved_visits(flows: Flows, solver: Solver, start: Numbers, guess: Numbers) -> Bounded:
    """The error of the visits is itself the visits from a start that equals their residual."""
    chain = flows.chain
    visits = _refined(chain, flows.imbalance, solver, start, guess.astype(flows.chance.dtype)).clip(
        0
    )
    imbalance, rounding = flows.imbalance(start, visits)
    doubt = np.abs(imbalance) + rounding
    errors = _bounded(chain, flows.imbalance, solver, doubt, doubt.mean())
    return Bounded(visits.astype(float), (errors + EPSILON * visits).astype(float))


def _refined(
    chain: Process, equations: Equations, solver: Solver, right_side: Numbers, x: Numbers
) -> Numbers:
    """Iterative refinement: solve for the residual, and add that, until nothing is left to add."""
    previous = np.inf
    while True:
        residual, rounding = (each.astype(float, copy=False) for each in equations(right_side, x))
        # Beyond the solution's own last digits there is nothing to solve for.
        needed = 1e-17 * float(np.abs(x).max()) / max(float(np.abs(residual).max()), 1e-300)
        correction = solver(residual, min(max(REDUCTION, needed), 0.1))
        x = np.where(chain.terminal, 0, x + correction)
        step, largest = np.abs(correction).max(), np.abs(x).max()
        if step <= 1e-13 * largest:
            return x
        if not step < previous / 2:
            if step <= 1e-12 * largest + np.abs(solver(rounding, 0.01)).max():
                return x
            raise IllConditioned
        previous = step


def _bounded(
    chain: Process, equations: Equations, solver: Solver, doubt: Numbers, room: float
) -> Numbers:
    """A w with w >= doubt + gamma P w, rounding included. The solution for `doubt` is then below w.

    The solver aims half as high again, and at `room` on top, so that it can afford to miss.
    """
    aim = np.where(chain.terminal, 0, 1.5 * doubt + room)
    w, shortfall = np.zeros_like(doubt), aim
    for steps_left in reversed(range(MOST_BOUNDING_STEPS)):
        correction = solver(shortfall.astype(float), 0.1 / np.sqrt(chain.state_count))
        w = np.where(chain.terminal, 0, np.maximum(w + correction, 0))
        shortfall, rounding = equations(aim, w)
        # Where the doubt is small beside that of other states, w may hold but be far too high.
        is_close = not steps_left or (shortfall + rounding >= -10 * aim).all()
        if is_close and (shortfall + rounding <= aim - doubt).all():
            return w
    raise IllConditioned
