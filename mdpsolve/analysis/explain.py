"""The arithmetic behind a table, term by term."""

from typing import NamedTuple

import numpy as np

from mdpsolve import limits
from mdpsolve.analysis.exercise import Exercise
from mdpsolve.arrays import Number
from mdpsolve.errors import InputError


class Term(NamedTuple):
    next: int
    probability: Number
    reward: Number
    utility: Number
    bumped: bool


class ActionSum(NamedTuple):
    pair: int
    terms: list[Term]
    q: Number
    best: bool
    weight: Number | None  # the policy's chance of this action


class Working(NamedTuple):
    """The sums of the first of `states`. The others have the same numbers."""

    states: list[int]
    sums: list[ActionSum]
    value: Number


class Equation(NamedTuple):
    """U(state) = constant + the sum of coefficient * U(other)."""

    state: int
    constant: Number
    coefficients: dict[int, Number]


class Explanation(NamedTuple):
    exercise: Exercise
    workings: list[Working]
    system: list[Equation]
    whole: bool


def explain(exercise: Exercise, state: int | None) -> Explanation:
    model = exercise.model
    if exercise.k == 0:
        raise InputError("U_0 is given, not computed", "use -k 1 or more")
    if state is None:
        limits.require(
            model.transition_count,
            limits.EXPLAINED_TRANSITIONS,
            "terms to write out",
            "name one state with --state",
        )
    groups: dict[object, Working] = {}
    for each in np.flatnonzero(~model.terminal).tolist() if state is None else [state]:
        working = work_out(exercise, each)
        if (group := groups.setdefault(_arithmetic(exercise, working), working)) is not working:
            group.states.append(each)
    system = _linear_system(exercise, state) if exercise.policy and exercise.k is None else []
    return Explanation(exercise, list(groups.values()), system, state is None)


def work_out(exercise: Exercise, state: int) -> Working:
    model, policy = exercise.model, exercise.policy_now
    weights = {}
    if policy:
        mine = model.pair_state[policy.pairs] == state
        weights = dict(
            zip(policy.pairs[mine].tolist(), policy.weights(model.exact)[mine], strict=True)
        )
    sums = []
    for pair in weights or model.pairs(state):
        terms = [
            Term(
                int(model.successor[outcome]),
                model.probability[outcome],
                model.reward_of(pair, outcome),
                exercise.seen[outcome],
                bool(model.grid and model.grid.bumped[outcome]),
            )
            for outcome in model.outcomes(pair)
        ]
        sums.append(
            ActionSum(pair, terms, exercise.q[pair], bool(exercise.tied[pair]), weights.get(pair))
        )
    return Working([state], sums, exercise.values[state])


def _arithmetic(exercise: Exercise, working: Working) -> object:
    """What two states must share for one working to serve both."""

    def rounded(*numbers: Number) -> tuple[object, ...]:
        return tuple(
            f"{each + 0:.12g}" if isinstance(each, float) else str(each) for each in numbers
        )

    return tuple(
        (
            exercise.model.action[each.pair],
            each.weight,
            *sorted(rounded(*term[1:4]) for term in each.terms),
        )
        for each in working.sums
    )


def _linear_system(exercise: Exercise, state: int | None) -> list[Equation]:
    """Every equation where there are few enough to solve by hand, and else the state's own."""
    assert exercise.policy
    chain = exercise.model.under(exercise.policy)
    equations = []
    for pair in (
        range(chain.pair_count) if state is None or chain.pair_count <= 30 else chain.pairs(state)
    ):
        coefficients: dict[int, Number] = {}
        for outcome in chain.outcomes(pair):
            other = int(chain.successor[outcome])
            if other < chain.state_count and not chain.terminal[other] and chain.gamma:
                coefficients[other] = (
                    coefficients.get(other, 0) + chain.discount * chain.probability[outcome]
                )
        equations.append(
            Equation(
                int(chain.pair_state[pair]), chain.reward[pair], dict(sorted(coefficients.items()))
            )
        )
    return equations
