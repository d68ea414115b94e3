"""Policy iteration as the textbook does it: evaluate, improve, and keep the action on a tie.

At gamma = 1 that rule can stall short of the optimum, and the policy is then repaired. The final
values are the sound optimum's (Russell and Norvig, chapter 17; Sutton and Barto, section 4.3).
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from mdpsolve import limits, progress
from mdpsolve.arrays import Bools, Ints, Numbers, is_finite, pick
from mdpsolve.errors import NoAnswer
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.results import Iterate, Result
from mdpsolve.solvers import graph
from mdpsolve.solvers.answer import best
from mdpsolve.solvers.chains.elimination import Budget
from mdpsolve.solvers.chains.linear import DIRECT_STATES, ChainSystem
from mdpsolve.solvers.optimum.certificate import Accuracy
from mdpsolve.solvers.optimum.optimum import policy_values
from mdpsolve.solvers.textbook.sweeps import (
    DEFAULT_TOLERANCE,
    Shown,
    Sweeper,
    q_of_sweep,
    sweep_cap,
    winners,
)

MOST_ROUNDS = 5_000


class Rounds:
    """The record of a run, beside the optimum that it should reach."""

    def __init__(self, model: Model, shown: Shown) -> None:
        self.model, self.shown = model, shown
        self.truth = best(model)
        self.count = 0
        self.values = model.first_values()
        self.trace: list[Iterate] = []
        self.deltas: list[float] = []
        self.notes: list[str] = []

    def record(self, policy: Policy, values: Numbers) -> None:
        self.count += 1
        progress.report("policy iteration", self.count)
        moved = values != self.values
        delta = np.abs(values[moved] - self.values[moved]).max(initial=0)
        self.values = values
        self.deltas.append(float(delta))
        if self.shown.wants(self.count):
            kept = (len(self.trace) + 1) * self.model.state_count
            limits.require(kept, limits.KEPT_VALUES, "values to show")
            self.trace.append(Iterate(self.count, values, delta, evaluated=policy))

    def short(self) -> Bools:
        """The states whose latest value is not the optimum."""
        truth = self.truth.values
        finite = is_finite(truth) & is_finite(self.values)
        gap = np.abs(np.where(finite, truth, 0) - np.where(finite, self.values, 0))
        allowed = Accuracy(self.model.reward_scale).allowed(
            np.where(finite, truth, 0).astype(float)
        )
        short: Bools = np.where(
            finite, gap > (0 if self.model.exact else allowed), truth != self.values
        )
        return short

    def result(self, method: str, stop: str) -> Result:
        return replace(
            self.truth,
            method=method,
            iterations=self.count,
            stop=stop,
            notes=self.notes,
            trace=self.trace,
            deltas=self.deltas,
        )

    def abandoned(self, method: str) -> Result:
        self.notes.append(
            f"The rounds had not settled after {self.count:,}, so the final utilities were found "
            "by a sound method instead."
        )
        return self.result(method, "the cap on rounds")


def policy_iteration(model: Model, start: Policy | None, shown: Shown) -> Result:
    rounds, method = Rounds(model, shown), "policy iteration"
    assert rounds.truth.choice is not None
    policy, optimal = start or Policy.choosing(model.first_choice()), rounds.truth.choice
    budget, seen = Budget() if model.exact else None, set()
    for _ in range(int(np.clip(30_000_000 // max(model.transition_count, 1), 100, MOST_ROUNDS))):
        current = _as_choice(model, policy)
        try:
            rounds.record(policy, _values(model, policy, budget))
        except NoAnswer as error:
            if (current == optimal).all():
                break
            rounds.notes.append(
                f"Round {rounds.count + 1} was given another policy, since under the first "
                f"{error.cause.split(':')[0]}."
            )
            policy = Policy.choosing(optimal)
            continue
        seen.add(hash(current.tobytes()))
        choice = _improved(model, current, rounds.values)
        # In a large model, actions can go on changing for gains that are lost in rounding.
        idle = model.state_count > DIRECT_STATES and rounds.deltas[-1] <= 1e-13 * model.reward_scale
        if hash(choice.tobytes()) in seen or (idle and rounds.count > 1):
            if not rounds.short().any():
                return rounds.result(method, "the policy no longer changes")
            choice = _repaired(rounds, choice, optimal)
            if hash(choice.tobytes()) in seen:
                choice = optimal
        policy = Policy.choosing(choice)
    return rounds.abandoned(method)


def modified_policy_iteration(
    model: Model, start: Policy | None, sweeps: int, shown: Shown
) -> Result:
    """Each evaluation is only a few sweeps (Puterman, section 6.5)."""
    limits.require(sweeps, limits.SWEEPS, "sweeps")
    method = f"modified policy iteration with {sweeps} sweep{'s' * (sweeps != 1)} a round"
    rounds, policy = Rounds(model, shown), start or Policy.choosing(model.first_choice())
    if rounds.truth.cycles:
        return rounds.result(
            method, "some utilities are infinite, so the rounds would never settle"
        )
    budget = Budget() if model.exact else None
    for _ in range(max(sweep_cap(model) // (sweeps + 10), 20)):
        sweeper, values = Sweeper(model.under(policy)), rounds.values
        for _ in range(sweeps):
            values = sweeper.advance(values)
        if budget:
            budget.spend(2 * model.transition_count, values)
        rounds.record(policy, values)
        current = _as_choice(model, policy)
        choice = _improved(model, current, values)
        if (choice == current).all() and rounds.deltas[-1] < DEFAULT_TOLERANCE:
            if rounds.short().any():
                rounds.notes.append(
                    "The rounds stopped away from the optimum at "
                    f"{model.name_states(rounds.short(), 3)}, "
                    "so the final utilities were found by a sound method instead."
                )
            stop = f"the policy no longer changes, and values by less than {DEFAULT_TOLERANCE}"
            return rounds.result(method, stop)
        policy = Policy.choosing(choice)
    return rounds.abandoned(method)


def _as_choice(model: Model, policy: Policy) -> Ints:
    """The policy's pair in each state, or -1 where it mixes several."""
    states, choice = model.pair_state[policy.pairs], np.full(model.state_count, -1)
    choice[states] = policy.pairs
    choice[states[1:][states[1:] == states[:-1]]] = -1
    return choice


def _values(model: Model, policy: Policy, budget: Budget | None) -> Numbers:
    chain = model.under(policy)
    if model.gamma < 1 or not graph.trapped(chain).any():
        with suppress(NoAnswer):
            return ChainSystem(chain, budget).solve(chain.reward)
    return policy_values(model, policy).values


def _improved(model: Model, current: Ints, values: Numbers) -> Ints:
    first, tied = winners(model, q_of_sweep(model, values, values), values)
    return np.where(pick(tied, current, False), current, first)


def _repaired(rounds: Rounds, choice: Ints, optimal: Ints) -> Ints:
    model, short = rounds.model, rounds.short()
    lost = rounds.values * model.sign == -np.inf
    if (short & lost).any():
        safe = ~graph.may_enter(model, rounds.truth.values * model.sign == -np.inf)
        heading = graph.approach(model, ~lost, safe)
        short, repair = short & lost, np.where(heading >= 0, heading, optimal)
        why = "it never ends from {}, and no change of one action shows a gain"
    else:
        repair, why = optimal, "no change of one action shows a gain, yet {} can do better"
    rounds.notes.append(
        f"The policy was repaired after round {rounds.count}: "
        f"{why.format(model.name_states(short, 3))}."
    )
    return np.where(short, repair, choice)
