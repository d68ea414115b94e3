"""The sentences under a solver's tables: how the result was found, and how far to trust it."""

from collections.abc import Iterator

import numpy as np

from mdpsolve.display.numerals import Numerals, bound
from mdpsolve.display.pictures import has_board, policy_name
from mdpsolve.display.view import View
from mdpsolve.errors import counted, listing
from mdpsolve.results import Approximation, AverageReward, Result, Solution, Stop

ENDINGS = {
    Stop.TOLERANCE: "took {count} to bring the largest change below {threshold:.3g}",
    Stop.EPSILON: (
        "took {count} to bring the largest change down to "
        "{epsilon}·(1 − {gamma})/{gamma} = {threshold:.3g}"
    ),
    Stop.COUNT: "was stopped after {count}",
    Stop.HORIZON: "worked from the last step back to the first",
    Stop.STABLE_POLICY: "stopped after {count}, when the policy no longer changed",
    Stop.STABLE_POLICY_AND_VALUES: "stopped after {count}, when policy and values had settled",
    Stop.SWEEP_CAP: "reached its limit of {count}",
    Stop.ROUND_CAP: "reached its limit of {count}",
    Stop.SWEEPS_DIVERGE: "would never finish, because some values are infinite",
    Stop.ROUNDS_DIVERGE: "would never finish, because some values are infinite",
}
NAMED_IN_A_CYCLE = 6


def how_it_was_found(result: Result, view: View) -> Iterator[str]:
    history, policy = result.history, result.evaluated
    if policy and not result.model.is_chain:
        yield f"The agent follows {policy_name(policy.name)}."
    if history:
        ending = ENDINGS[history.stop].format(
            count=counted(result.iterations or 0, "round" if history.by_rounds else "iteration"),
            threshold=history.threshold,
            gamma=view.letter("gamma"),
            epsilon=view.letter("epsilon"),
        )
        yield f"{result.method[0].upper()}{result.method[1:]} {ending}."
    elif policy:
        yield "The values were found by solving one equation for each state."
    elif result.method == "graph analysis":
        yield "No iteration was needed: the values follow from which states lead to which."
    else:
        yield f"Solved by {result.method}."
    if isinstance(result, AverageReward):
        paid = "cost" if result.model.minimise else "reward"
        yield (
            f"The gain is the {paid} per step in the long run, with no discount. A state's "
            f"bias is the extra {paid}, over all the steps, that comes from starting there."
        )
    if k := len(result.stages):
        left = counted(k, "step")
        action = result.table()["action"]
        is_column = action.shown and not has_board(result.model)
        then = f", and {action.label}_{k} is the action taken then" if is_column else ""
        yield f"{result.model.notation}_{k} is what a state is worth with {left} left{then}."


def accuracy(result: Result, numerals: Numerals) -> Iterator[str]:
    """An error is told only if it could show in the digits that are printed."""
    error = result.error_bound or 0
    if isinstance(result, AverageReward) and numerals.shows(result.bias_error_bound, result.bias):
        yield f"The bias may be off by up to {bound(result.bias_error_bound)}."
    if not numerals.shows(error, result.values):
        return
    if isinstance(result, Approximation):
        gap = f"the final values differ from it by at most {bound(error)}"
        if error == np.inf:
            gap = "some of the final values are infinite"
        yield f"{result.model.notation}_{result.k} is only an estimate: {gap}."
    else:
        what = "gain" if isinstance(result, AverageReward) else "values"
        yield f"The {what} may be off by up to {bound(error)}."


def on_infinite_values(result: Result, view: View) -> Iterator[str]:
    model, cycles = result.model, result.cycles if isinstance(result, Solution) else ()
    paid = "cost" if model.minimise else "reward"
    for value, pairs, mean in cycles:
        where = model.name_states(result.values == value, NAMED_IN_A_CYCLE)
        by_choice = value * model.sign > 0 and result.evaluated is None
        steps = [
            ("" if model.is_chain else f"{model.action_name(pair)} in ")
            + model.states[model.pair_state[pair]]
            for pair in pairs[:NAMED_IN_A_CYCLE]
        ]
        text = (
            f"{model.notation} = {value:+} at {where}. From there the agent "
            f"{'can go on' if by_choice else 'may have to go on'} for ever, "
            f"{'through' if model.is_chain else 'by taking'} "
            + listing(steps, NAMED_IN_A_CYCLE, len(pairs))
        )
        if mean is not None:
            text += f", at a mean {paid} of {Numerals(view.digits, model.exact).short(mean)} a step"
        yield text + "."
    gains_for_ever = any(cycle.value * model.sign > 0 for cycle in cycles)
    if cycles and not view.is_typeset and (gains_for_ever or not model.terminal.any()):
        command = "solve" if result.evaluated is None else "evaluate"
        yield (
            f"For finite numbers, use a gamma below 1, or ask for the {paid} per step with "
            f"`mdpsolve {command} --average`."
        )
