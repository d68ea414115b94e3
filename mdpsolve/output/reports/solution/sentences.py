"""The sentences under a solver's tables: how the result was found, and how far to trust it."""

import numpy as np

from mdpsolve.errors import counted, listing
from mdpsolve.output.numerals import Numerals, bound
from mdpsolve.results import (
    Approximation,
    AverageReward,
    Cycle,
    FiniteHorizon,
    History,
    Result,
    Solution,
    Stop,
)

STOP_RULES = {
    Stop.TOLERANCE: "largest change below {threshold:.3g}",
    Stop.EPSILON: "largest change at most epsilon*(1 - gamma)/gamma = {threshold:.3g}",
    Stop.COUNT: "-k {iterations}",
    Stop.HORIZON: "the horizon of {iterations}",
    Stop.STABLE_POLICY: "the policy no longer changes",
    Stop.STABLE_POLICY_AND_VALUES: (
        "the policy no longer changes, and values by less than {threshold:.3g}"
    ),
    Stop.SWEEP_CAP: "the cap on sweeps",
    Stop.ROUND_CAP: "the cap on rounds",
    Stop.SWEEPS_DIVERGE: "some utilities are infinite, so the sweeps would never settle",
    Stop.ROUNDS_DIVERGE: "some utilities are infinite, so the rounds would never settle",
}
NAMED_IN_A_CYCLE = 6


def stop_rule(history: History, iterations: int | None) -> str:
    return STOP_RULES[history.stop].format(threshold=history.threshold, iterations=iterations)


def how_it_was_found(result: Result, answer_key: bool) -> str:
    history = result.history
    if result.evaluated is None:
        how = result.method[0].upper() + result.method[1:]
    elif result.model.is_chain:
        what = "gain" if isinstance(result, AverageReward) else "values"
        how = f"The chain's {what}, by {_evaluation_method(result)}"
    else:
        how = f"The policy {result.evaluated.name}, by {_evaluation_method(result)}"
    if history is None:
        return f"{how}."
    count = counted(result.iterations or 0, "iteration")
    if history.stop in (Stop.SWEEPS_DIVERGE, Stop.ROUNDS_DIVERGE):
        return f"{how}: {stop_rule(history, result.iterations)}."
    if history.stop is Stop.COUNT and answer_key:
        return f"{how}: {count}."
    return f"{how}: {count} (stop rule: {stop_rule(history, result.iterations)})."


def _evaluation_method(result: Result) -> str:
    if isinstance(result, FiniteHorizon):
        return "backward induction"
    if result.history is None:
        return "the linear system"
    return "sweeps in place" if result.history.in_place else "sweeps"


def accuracy(result: Result) -> list[str]:
    """What the final table is, and how far it may be from the truth."""
    if result.error_bound is None:
        return []
    letter = result.model.notation
    error = f"at most {bound(result.error_bound)}" if result.error_bound else "none"
    if isinstance(result, Approximation):
        distance = f"within {bound(result.error_bound)} of"
        if result.error_bound == np.inf:
            distance = "infinitely far from"
        return [f"This is {letter}_{result.k}, not the limit: it is {distance} the true values."]
    if isinstance(result, AverageReward):
        worst = max(result.error_bound, result.bias_error_bound)
        return [
            "Gain is the long-run mean per step, so gamma plays no part.",
            f"Error in the gain and the bias: {f'at most {bound(worst)}' if worst else 'none'}.",
        ]
    if cycles(result):
        return [f"Error in the finite values: {error}."]
    if result.history and result.stop not in (Stop.HORIZON, Stop.STABLE_POLICY):
        count = result.iterations
        last = f"round {count}'s" if result.history.by_rounds else f"{letter}_{count}"
        trust = f"Their error is {error}" if result.error_bound else "They are exact"
        return [f"The values are the limit, not {last}. {trust}."]
    return [f"Error in the values: {error}."]


def cycles(result: Result) -> list[Cycle]:
    return list(result.cycles) if isinstance(result, Solution) else []


def notes_on_cycles(result: Result, numerals: Numerals, answer_key: bool) -> list[str]:
    model, found = result.model, cycles(result)
    notes = [_describe_cycle(result, cycle, numerals) for cycle in found]
    gains_for_ever = any(cycle.value * model.sign > 0 for cycle in found)
    if found and not answer_key and (gains_for_ever or not model.terminal.any()):
        command = "solve" if result.evaluated is None else "evaluate"
        notes.append(
            f"For the long-run reward per step, use `mdpsolve {command} --average`; or lower gamma."
        )
    return notes


def _describe_cycle(result: Result, cycle: Cycle, numerals: Numerals) -> str:
    model = result.model
    where = model.name_states(result.values == cycle.value, NAMED_IN_A_CYCLE)
    by_choice = cycle.value * model.sign > 0 and result.evaluated is None
    fate = "can go on" if by_choice else "may have to go on"
    steps = []
    for pair in cycle.pairs[:NAMED_IN_A_CYCLE]:
        state = model.states[model.pair_state[pair]]
        steps.append(state if model.is_chain else f"{state} ({model.action_name(pair)})")
    text = (
        f"{model.notation} = {cycle.value:+} at {where}: the agent {fate} for ever in the cycle "
        f"{listing(steps, NAMED_IN_A_CYCLE, len(cycle.pairs))}"
    )
    if cycle.mean_reward is not None:
        what = "cost" if model.minimise else "reward"
        text += f", at a mean {what} of {numerals.short(cycle.mean_reward)} a step"
    return text + "."
