"""The arithmetic behind a table, term by term."""

from itertools import repeat
from typing import NamedTuple

import numpy as np

from mdpsolve import limits
from mdpsolve.analysis.exercise import Exercise
from mdpsolve.analysis.outcomes import list_outcomes
from mdpsolve.arrays import Ints, Number, Numbers, mask_of, owners
from mdpsolve.errors import InputError
from mdpsolve.model.model import Model
from mdpsolve.model.outcomes import OutcomeTable
from mdpsolve.model.policy import Policy
from mdpsolve.solvers.iterations.audit import wrong_states

# A linear system is written out whole if it has no more equations than this.
SOLVABLE_BY_HAND = 30


class Term(NamedTuple):
    next_state: int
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
    by_state: list[Working]
    workings: list[Working]  # with states that have the same numbers grouped
    system: list[Equation]
    whole: bool  # whether it is of every state
    notes: list[str]


def explain(exercise: Exercise, state: int | None) -> Explanation:
    model = exercise.model
    if exercise.k == 0:
        raise InputError(f"{model.notation}_0 is given, not computed", "use -k 1 or more")
    _require_short(model, state)
    states = np.flatnonzero(~model.terminal) if state is None else np.array([state])
    by_state, notes = _workings(exercise, states)
    workings = _grouped(exercise, by_state) if state is None else by_state
    has_no_max = exercise.policy is not None or model.is_chain
    system = _linear_system(exercise, state) if has_no_max and exercise.k is None else []
    return Explanation(exercise, by_state, workings, system, state is None, notes)


class RoundExplanation(NamedTuple):
    """A round of policy iteration: its equations, and the look-ahead from their solution."""

    exercise: Exercise
    system: list[Equation]
    comparison: Explanation
    is_optimal: bool  # whether the round's values are the optimal ones
    notes: list[str]


def explain_round(
    model: Model, start: Policy | None, number: int, state: int | None
) -> RoundExplanation:
    if model.is_chain:
        raise InputError(
            "a chain has no actions, so policy iteration has nothing to improve",
            "leave out --round for its equations",
        )
    _require_short(model, state)
    exercise = Exercise.of_round(model, start, number)
    assert exercise.policy
    comparison = explain(exercise.comparison, state)
    notes = list(comparison.notes)
    if number > 1:
        expected = Exercise.of_round(model, start, number - 1).improved
    else:
        expected = start or Policy.choosing(model.first_choice())
    if not np.array_equal(expected.pairs, exercise.policy.pairs):
        notes.append(
            "Policy iteration got stuck, so this round was given another policy. "
            "`mdpsolve pi` says why."
        )
    is_optimal = not wrong_states(model, exercise.values, Exercise(model, None).values).any()
    return RoundExplanation(
        exercise, _linear_system(exercise, state), comparison, is_optimal, notes
    )


def _require_short(model: Model, state: int | None) -> None:
    if state is None:
        advice = "name one state with --state"
        terms = model.transitions.likely_transitions
        limits.require(terms, limits.EXPLAINED_TRANSITIONS, "terms to write out", advice)


def work_out(exercise: Exercise, state: int) -> Working:
    (working,), _ = _workings(exercise, np.array([state]))
    return working


def _workings(exercise: Exercise, states: Ints) -> tuple[list[Working], list[str]]:
    """One for each state, and notes on them."""
    model, policy = exercise.model, exercise.policy_now
    pairs = np.arange(model.pair_count) if policy is None else policy.pairs
    wanted = mask_of(states, model.state_count)[model.pair_state[pairs]]
    pairs = pairs[wanted]
    weights = None if policy is None else policy.weights(model.exact)[wanted]
    listing = list_outcomes(model, pairs)
    table = listing.table
    seen = exercise.seen(model.pair_state[pairs][owners(table.first_outcome)], table.successor)
    workings = {state: Working([state], [], exercise.values[state]) for state in states.tolist()}
    for row, pair in enumerate(pairs.tolist()):
        terms = _terms(model, pair, table, row, seen)
        weight = None if weights is None else weights[row]
        action_sum = ActionSum(pair, terms, exercise.q[pair], bool(exercise.tied[pair]), weight)
        workings[int(model.pair_state[pair])].sums.append(action_sum)
    return list(workings.values()), listing.notes()


def _terms(model: Model, pair: int, table: OutcomeTable, row: int, seen: Numbers) -> list[Term]:
    listed = table.outcomes(row)
    # A grid merges no rewards, so its listed outcomes are its stored ones.
    bumped = model.grid.bumped[model.outcomes(pair)].tolist() if model.grid else repeat(False)
    successors = table.successor[listed].tolist()
    numbers = table.probability[listed], table.reward[listed], seen[listed]
    return list(map(Term, successors, *numbers, bumped))


def _grouped(exercise: Exercise, by_state: list[Working]) -> list[Working]:
    groups: dict[object, Working] = {}
    for working in by_state:
        group = groups.setdefault(_arithmetic(exercise, working), working._replace(states=[]))
        group.states.extend(working.states)
    return list(groups.values())


def _arithmetic(exercise: Exercise, working: Working) -> object:
    """What two states must share for one working to serve both."""

    def rounded(term: Term) -> tuple[str, ...]:
        numbers = (term.probability, term.reward, term.utility)
        if exercise.model.exact:
            return tuple(map(str, numbers))
        return tuple(f"{number + 0:.12g}" for number in numbers)  # adding 0 turns -0 into 0

    return tuple(
        (exercise.model.action[each.pair], each.weight, *sorted(map(rounded, each.terms)))
        for each in working.sums
    )


def _linear_system(exercise: Exercise, state: int | None) -> list[Equation]:
    """Every equation where there are few enough to solve by hand, and else the state's own."""
    model = exercise.model
    chain = model.under(exercise.policy or Policy.choosing(model.first_choice()))
    rows = range(chain.pair_count)
    if state is not None and len(rows) > SOLVABLE_BY_HAND:
        rows = chain.pairs(state)
    equations = []
    for row in rows:
        coefficients: dict[int, Number] = {}
        for outcome in chain.outcomes(row):
            other = int(chain.successor[outcome])
            if chain.gamma and other != chain.episode_end and not chain.terminal[other]:
                weight = chain.discount * chain.probability[outcome]
                coefficients[other] = coefficients.get(other, 0) + weight
        in_order = dict(sorted(coefficients.items()))
        equations.append(Equation(int(chain.pair_state[row]), chain.reward[row], in_order))
    return equations
