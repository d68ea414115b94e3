"""Policy iteration, from its rounds to a result. The final values are the sound solver's."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from itertools import islice

import numpy as np

from mdpsolve import progress
from mdpsolve.arrays import Number, Numbers, first_marked, is_finite, mask_of
from mdpsolve.errors import InputError, NoAnswer
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.results import Deferred, History, Iterate, Solution, Stop
from mdpsolve.solvers.answer import as_solution
from mdpsolve.solvers.bellman import look_ahead
from mdpsolve.solvers.chains.elimination import Budget
from mdpsolve.solvers.engine.choice import ready_for
from mdpsolve.solvers.iterations import audit
from mdpsolve.solvers.iterations.stopping import DEFAULT_TOLERANCE, Shown, keep, sweep_cap
from mdpsolve.solvers.optimum.optimum import Optimum, optimum
from mdpsolve.solvers.textbook.evaluation import exact_evaluation, induced_chain
from mdpsolve.solvers.textbook.policy_iteration import Round, policy_iteration
from mdpsolve.solvers.textbook.sweeps import nth_sweep, within_budget

# Rounds that will not settle are given up after this many transitions, within these counts.
EVALUATED_TRANSITIONS = 30_000_000
FEWEST_ROUNDS = 100
MOST_ROUNDS = 5_000
# In a model with more states than this, actions can go on changing for gains that are lost in
# rounding. A round that moves no value by more than that, relative to the rewards, ends the run.
LARGE_MODEL = 2_500
LOST_IN_ROUNDING = 1e-13
# An improvement costs about as much as this many sweeps of one policy.
SWEEPS_IN_AN_IMPROVEMENT = 10
FEWEST_MODIFIED_ROUNDS = 20
# All the linear solves of a run cost numpy about as much as this many passes over the transitions.
PASSES_FOR_THE_ROUNDS = 5_000


def run_policy_iteration(model: Model, start: Policy | None, shown: Shown) -> Solution:
    run, record = RepairedRounds(model, start), Record(model, shown)
    truth = run.truth  # first, so that a problem with no answer is refused at once
    for each in run:
        record.add(each)
    stop = Stop.STABLE_POLICY if run.settled else Stop.ROUND_CAP
    return record.solution(truth, "policy iteration", stop, run.remarks)


def run_modified_policy_iteration(
    model: Model, start: Policy | None, sweeps: int, shown: Shown
) -> Solution:
    """Each evaluation is only a few sweeps, from the values of the round before."""
    each_round = "1 sweep" if sweeps == 1 else f"{sweeps} sweeps"
    method = f"modified policy iteration with {each_round} a round"
    truth, record = optimum(model), Record(model, shown)
    if not is_finite(truth.values).all():
        return record.solution(truth, method, Stop.ROUNDS_DIVERGE, [])
    model = ready_for(model, PASSES_FOR_THE_ROUNDS)
    chain_of = lru_cache(maxsize=1)(partial(induced_chain, model))  # the policy settles early

    def evaluate(policy: Policy, utilities: Numbers) -> Numbers:
        return nth_sweep(chain_of(policy), utilities, sweeps).values

    rounds = policy_iteration(model, first_policy(model, start), model.first_values(), evaluate)
    cap = max(sweep_cap(model) // (sweeps + SWEEPS_IN_AN_IMPROVEMENT), FEWEST_MODIFIED_ROUNDS)
    for each in islice(within_budget(model, rounds), cap):
        record.add(each)
        if each.stable and record.deltas[-1] < DEFAULT_TOLERANCE:
            wrong, remarks = audit.wrong_states(model, each.values.astype(float), truth.values), []
            if wrong.any():
                where = model.name_states(wrong, 3)
                remarks = [f"The rounds ended with wrong values at {where}, {audit.INSTEAD}"]
            return record.solution(truth, method, Stop.STABLE_POLICY_AND_VALUES, remarks)
    return record.solution(truth, method, Stop.ROUND_CAP, [])


def nth_round(model: Model, start: Policy | None, number: int) -> Round:
    """The round that policy iteration shows under this number, counting from 1."""
    count = 0
    for count, each in enumerate(RepairedRounds(model, start), start=1):
        if count == number:
            return each
    raise InputError(f"there is no round {number}: policy iteration ends with round {count}")


class RepairedRounds:
    """The rounds up to the optimum. At gamma = 1 they may need a better policy to go on from."""

    def __init__(self, model: Model, start: Policy | None) -> None:
        self.model = model = ready_for(model, PASSES_FOR_THE_ROUNDS)
        self.start = first_policy(model, start)
        self.remarks: list[str] = []
        self.settled = False
        self._evaluate = partial(exact_evaluation, model, budget=Budget() if model.exact else None)
        self._evaluated: set[int] = set()

    @cached_property
    def truth(self) -> Optimum:
        return optimum(self.model)

    def __iter__(self) -> Iterator[Round]:
        model, policy, values = self.model, self.start, self.model.first_values()
        rounds, count = policy_iteration(model, policy, values, self._evaluate), 0
        while count < round_cap(model):
            try:
                latest = next(rounds)
            except NoAnswer as error:
                if fingerprint(policy) == fingerprint(self._optimal()):
                    return
                self.remarks.append(
                    f"Round {count + 1} starts from the optimal policy instead, because its own "
                    f"policy cannot be evaluated: {error.cause}."
                )
                policy = self._optimal()
            else:
                count += 1
                yield latest
                stalled = self._has_stalled(latest, values)
                policy, values = latest.improved, latest.values
                if not stalled:
                    continue
                if not audit.wrong_states(model, values, self.truth.values).any():
                    self.settled = True
                    return
                policy = self._repaired(latest, count)
            rounds = policy_iteration(model, policy, values, self._evaluate)

    def _optimal(self) -> Policy:
        return Policy.choosing(self.truth.choice)

    def _has_stalled(self, latest: Round, before: Numbers) -> bool:
        """Whether the next round would bring nothing new."""
        self._evaluated.add(fingerprint(latest.policy))
        if fingerprint(latest.improved) in self._evaluated:
            return True
        if self.model.state_count <= LARGE_MODEL or len(self._evaluated) == 1:
            return False
        rounding = LOST_IN_ROUNDING * self.model.reward_scale
        return bool(_largest_change(before, latest.values) <= rounding)

    def _repaired(self, latest: Round, count: int) -> Policy:
        model = self.model
        choice = first_marked(mask_of(latest.improved.pairs, model.pair_count), model.first_pair)
        repair = audit.repair(model, choice, latest.values, self.truth)
        self.remarks.append(
            f"Policy iteration got stuck after round {count}: {repair.reason}. The next round "
            "starts from a repaired policy."
        )
        repaired = Policy.choosing(repair.choice)
        return self._optimal() if fingerprint(repaired) in self._evaluated else repaired


class Record:
    """What is kept of the rounds."""

    def __init__(self, model: Model, shown: Shown) -> None:
        self.model, self.shown = model, shown
        self.values = model.first_values()
        self.trace: list[Iterate] = []
        self.deltas: list[float] = []

    def add(self, latest: Round) -> None:
        delta = _largest_change(self.values, latest.values)
        self.values = latest.values
        self.deltas.append(float(delta))
        number = len(self.deltas)
        progress.report("policy iteration", number)
        if self.shown.wants(number):
            q = Deferred(partial(look_ahead, self.model, latest.values))
            keep(self.trace, Iterate(number, latest.values, delta, latest.policy, q))

    def solution(self, truth: Optimum, method: str, stop: Stop, remarks: list[str]) -> Solution:
        count = len(self.deltas)
        if stop is Stop.ROUND_CAP:
            remarks = [*remarks, f"The rounds had not settled after {count:,}, {audit.INSTEAD}"]
        history = History(
            stop=stop,
            threshold=DEFAULT_TOLERANCE if stop is Stop.STABLE_POLICY_AND_VALUES else None,
            by_rounds=True,
            trace=self.trace,
            deltas=self.deltas,
        )
        solution = as_solution(self.model, truth)
        return replace(solution, method=method, iterations=count, history=history, remarks=remarks)


def round_cap(model: Model) -> int:
    affordable = EVALUATED_TRANSITIONS // max(model.size, 1)
    return min(max(affordable, FEWEST_ROUNDS), MOST_ROUNDS)


def first_policy(model: Model, start: Policy | None) -> Policy:
    return start or Policy.choosing(model.first_choice())


def fingerprint(policy: Policy) -> int:
    return hash(policy.pairs.astype(np.int64, copy=False).tobytes())


def _largest_change(before: Numbers, after: Numbers) -> Number:
    """A value that stays infinite has not changed."""
    moved = after != before
    return np.abs(after[moved] - before[moved]).max(initial=0)
