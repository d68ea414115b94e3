"""Which tables of a result are shown, and under what names."""

from collections.abc import Callable, Hashable, Sequence
from itertools import groupby
from typing import NamedTuple, TypeAlias

from mdpsolve.arrays import Numbers
from mdpsolve.errors import counted
from mdpsolve.model.layout import Variables
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.output import pictures
from mdpsolve.results import Actions, Approximation, AverageReward, Iterate, Result, Stop

# Of more stages than this, those that repeat a policy are merged.
SEPARATE_STAGES = 12
# Rounds and stages that nobody asked for stop at this many, or at this many values in all.
MOST_UNASKED = 20
MOST_UNASKED_VALUES = 2_300


class Panel(NamedTuple):
    """Something known for each state: a board of its own, or a column of the one table."""

    title: str
    heading: str
    content: Numbers | Callable[[int], str]
    is_gain: bool = False  # which is most often the same in every state


# Panels that belong side by side.
Row: TypeAlias = list[Panel]


def room_for(model: Model) -> int:
    """How many rounds or stages are shown unasked."""
    return min(max(MOST_UNASKED_VALUES // model.state_count, 1), MOST_UNASKED)


def action_text(model: Model, actions: Actions, with_ties: bool = True) -> Callable[[int], str]:
    if actions is None:
        return lambda state: ""
    if isinstance(actions, Policy):
        return pictures.describe_policy(model, actions, arrows=True)
    tied = actions.ties() if with_ties else None
    return lambda state: pictures.best_actions(model, state, actions.choice, tied)


def ends_with_last_round(result: Result) -> bool:
    """Whether the last round shown already is the final policy with its values."""
    if result.stop is not Stop.STABLE_POLICY or not result.trace:
        return False
    return result.trace[-1].k == result.iterations


def trace_rows(result: Result, answer_key: bool) -> list[Row]:
    """A row for each round, or one for all the sweeps."""
    if result.history and result.history.by_rounds:
        return [_round(result.model, each, answer_key) for each in result.trace]
    sweeps = [_values(result.model, each.k, each.values) for each in result.earlier_iterates]
    return [sweeps] if sweeps else []


def final_row(result: Result, with_ties: bool = True) -> Row:
    model, policy_title = result.model, "Policy"
    if isinstance(result, Approximation):
        row = [_values(model, result.k, result.values)]
        if result.evaluated is None:
            policy_title = f"Actions that gave {model.notation}_{result.k}"
    elif isinstance(result, AverageReward):
        row = [
            Panel("Gain", "gain", result.values, is_gain=True),
            Panel("Bias", "bias", result.bias),
        ]
    else:
        title = "Values" if result.evaluated or model.notation == "V" else "Utilities"
        row = [Panel(title, model.notation, result.values)]
    if result.actions is not None and not model.is_chain:
        heading = model.layout.action if isinstance(model.layout, Variables) else "action"
        row.append(Panel(policy_title, heading, action_text(model, result.actions, with_ties)))
    return row


class Span(NamedTuple):
    """Stages with one policy, by their steps left."""

    most: int
    fewest: int


def spans(stages: Sequence[Iterate], merged: bool = False) -> list[Span]:
    """A few stages are kept apart even where they share a policy, unless `merged`."""

    def policy(stage: Iterate) -> Hashable:
        if len(stages) <= SEPARATE_STAGES and not merged:
            return stage.k
        if isinstance(stage.actions, Policy):
            return stage.actions
        assert stage.choice is not None
        return stage.choice.tobytes()

    runs = ([stage.k for stage in same] for _, same in groupby(stages, policy))
    return [Span(steps_left[0], steps_left[-1]) for steps_left in runs]


def stage_row(model: Model, stage: Iterate, fewest: int) -> Row:
    """A stage, whose policy holds until there are `fewest` steps left."""
    row = [_values(model, stage.k, stage.values)]
    if stage.actions is not None and not model.is_chain:
        if fewest == stage.k:
            title, heading = f"{counted(stage.k, 'step')} left", f"{stage.k} left"
        else:
            title, heading = f"{stage.k}-{fewest} steps left", f"{stage.k}-{fewest} left"
        row.append(Panel(f"Policy, {title}", heading, action_text(model, stage.actions)))
    return row


def _values(model: Model, k: int, values: Numbers) -> Panel:
    name = f"{model.notation}_{k}"
    return Panel(name, name, values)


def _round(model: Model, each: Iterate, answer_key: bool) -> Row:
    name = f"Round {each.k}"

    def panel(title: str, word: str, content: Numbers | Callable[[int], str]) -> Panel:
        # Short on a terminal, so that more rounds fit across it.
        heading = f"{name} {word}" if answer_key else f"{word} {each.k}"
        return Panel(f"{name}: {title}", heading, content, is_gain=word == "gain")

    row = [] if model.is_chain else [panel("policy", "policy", action_text(model, each.actions))]
    if each.bias is None:
        return [*row, panel("values", model.notation, each.values)]
    return [*row, panel("gain", "gain", each.values), panel("bias", "bias", each.bias)]
