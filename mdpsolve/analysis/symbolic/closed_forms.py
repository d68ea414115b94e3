"""A policy's values and Q as closed forms, and where they hold."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from mdpsolve import limits, progress
from mdpsolve.analysis.exercise import Exercise
from mdpsolve.analysis.sensitivity.parameter import have_same_pairs
from mdpsolve.analysis.symbolic import equations, validity
from mdpsolve.analysis.symbolic.equations import Row
from mdpsolve.analysis.symbolic.problem import (
    INSTEAD,
    RATIOS,
    Ratio,
    SymbolicProblem,
    degree_of,
    value_at,
)
from mdpsolve.analysis.symbolic.validity import End, Span
from mdpsolve.errors import InputError, MdpError, NoAnswer
from mdpsolve.model.policy import Policy
from mdpsolve.readers.problem import LoadedModel

# A ratio, or a float for an infinity.
Value: TypeAlias = Ratio


class ClosedForms(NamedTuple):
    exercise: Exercise
    symbol: str
    values: list[Value]
    q: list[Value]  # empty unless it was asked for
    holds: list[Span]
    gamma: Fraction | None  # None where it depends on the symbol


def closed_forms(
    model: LoadedModel, policy: Policy, symbol: str, k: int | None = None, with_q: bool = False
) -> ClosedForms:
    """Of the policy's values or, given k or a horizon, of its table after that many sweeps."""
    exercise = Exercise.posed(model, k, policy, None)
    acting = int((~model.terminal).sum())
    limits.require(acting, limits.SYMBOLIC_STATES, "unknowns to solve for with a symbol", INSTEAD)
    terms = model.transition_count * (exercise.k or 1)
    limits.require(terms, limits.SYMBOLIC_TERMS, "terms to add up with a symbol", INSTEAD)
    if with_q and exercise.k == 0:
        raise InputError(f"no Q produced {model.notation}_0")
    problem = SymbolicProblem(model, symbol)
    weights = problem.weights(policy)
    spans = _valid_spans(problem, weights)
    if exercise.k is None:
        before = values = _limit(problem, equations.rows_under(problem, weights), spans)
    else:
        before, values = _sweeps(problem, policy, exercise.k)
    by_state = [values.get(state, RATIOS.zero) for state in range(model.state_count)]
    q = _q(problem, before) if with_q else []
    progress.report("finding where the forms hold")
    holds = validity.joined(spans, partial(_hold_at, problem, exercise, by_state, q))
    gamma = None if degree_of(problem.gamma) else model.gamma
    return ClosedForms(exercise, symbol, by_state, q, holds, gamma)


def _valid_spans(problem: SymbolicProblem, weights: Sequence[Ratio]) -> list[Span]:
    """The open spans in which the file is a valid problem, cut wherever a chance is 0."""
    chances = {*problem.probability, *weights, problem.gamma, 1 - problem.gamma}
    divisors = {RATIOS(each.denom) for each in (*problem.reward, *problem.initial_values)}
    # A draw needs its chance between 0 and 1, even where the transitions' chances would not.
    ends = [End(Fraction(0)), End(Fraction(1)), *validity.roots_and_poles(chances | divisors)]

    def is_valid(x: Fraction) -> bool:
        if any((value_at(chance, x) or 0) < 0 for chance in chances):
            return False
        try:
            return have_same_pairs(problem.model_at(x), problem.model)
        except InputError:
            return False

    spans = [span for span in validity.spans_between(ends) if is_valid(span.inner_point())]
    if not spans:
        raise NoAnswer("no range of values was found in which the problem is valid", INSTEAD)
    return spans


def _limit(problem: SymbolicProblem, rows: dict[int, Row], spans: list[Span]) -> dict[int, Value]:
    """At gamma = 1 a state that is never left for good is worth 0, or else an infinity."""
    if problem.gamma != 1:
        return equations.solved(rows, problem.gamma)
    reach = equations.reachable(rows)
    recurrent = equations.recurrent_states(reach)
    paying = [state for state in recurrent if rows[state].reward]
    sign_of = {state: validity.sign_within(spans, rows[state].reward) for state in paying}
    infinite: dict[int, Value] = {}
    for state in rows:
        signs = {sign for each, sign in sign_of.items() if each in reach[state]}
        if signs - {1} and signs - {-1}:
            model = problem.model
            cycle = model.name_states(
                np.isin(range(model.state_count), [*reach[state] & recurrent])
            )
            raise NoAnswer(
                f"from {model.states[state]} the policy may go on for ever among {cycle}, with "
                "rewards that can have either sign, so the total has no closed form",
                "lower gamma, or choose a policy that ends",
            )
        if signs:
            infinite[state] = signs.pop() * math.inf
    transient = {s: row for s, row in rows.items() if s not in recurrent and s not in infinite}
    return equations.solved(transient, problem.gamma) | infinite


def _sweeps(
    problem: SymbolicProblem, policy: Policy, k: int
) -> tuple[dict[int, Ratio], dict[int, Ratio]]:
    """The tables after k - 1 and k sweeps."""
    before = values = dict(enumerate(problem.initial_values))
    rows_of: dict[Policy, dict[int, Row]] = {}
    for sweep in range(1, k + 1):
        progress.report("sweeping", sweep)
        now = Exercise(problem.model, sweep, policy).policy_now
        assert now
        if now not in rows_of:
            rows_of[now] = equations.rows_under(problem, problem.weights(now))
        before, values = values, equations.swept(rows_of[now], problem.gamma, values)
    return before, values


def _q(problem: SymbolicProblem, values: dict[int, Value]) -> list[Value]:
    shape, q = problem.shape, []
    for pair in range(shape.pair_count):
        chances = {int(shape.successor[i]): problem.probability[i] for i in shape.outcomes(pair)}
        infinities = [values[each] for each in chances if isinstance(values.get(each), float)]
        if infinities:
            q.append(sum(infinities))
        else:
            row = Row(problem.reward[pair], chances)
            q.append(equations.swept({pair: row}, problem.gamma, values)[pair])
    return q


def _hold_at(
    problem: SymbolicProblem, posed: Exercise, values: list[Value], q: list[Value], x: Fraction
) -> bool:
    assert posed.policy
    try:
        model = problem.model_at(x)
        if not have_same_pairs(model, problem.model):
            return False
        truth = Exercise(model, posed.k, problem.policy_in(model, posed.policy))
        numbers = [*truth.values, *truth.q] if q else list(truth.values)
    except MdpError:
        return False
    forms = [each if isinstance(each, float) else value_at(each, x) for each in (*values, *q)]
    return forms == numbers
