"""What the exporters share."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from mdpsolve.analysis.outcomes import stored_outcomes
from mdpsolve.arrays import Ints, Numbers
from mdpsolve.display.columns import Column
from mdpsolve.display.tables import Table
from mdpsolve.errors import InputError
from mdpsolve.model.model import Model, Observations
from mdpsolve.model.names import Names
from mdpsolve.model.process import converted
from mdpsolve.model.transitions.rows import Rows
from mdpsolve.output.saving import Writer
from mdpsolve.output.transitions import transition_table

MEAN_REWARDS = (
    "Rewards that vary were written as their means. The utilities are the same, but simulated "
    "episodes will vary less."
)


class Export(NamedTuple):
    write: Writer
    notes: list[str]


def as_text(lines: Iterable[str], notes: list[str], encoding: str = "utf-8") -> Export:
    content = "".join(lines).encode(encoding)
    return Export(lambda file: file.write(content), notes)


def without(model: Model, name: str, *features: str) -> list[str]:
    """Refuse a model whose answer needs a feature that the format lacks. Others get a note."""
    needed = {
        "a horizon": model.horizon is not None,
        "costs to minimise": model.minimise,
        "observations": model.observations is not None,
        "initial values": model.initial_values is not None,
    }
    for feature in filter(needed.get, features):
        advice = "export to .yaml, which holds everything"
        advice += ", or add --fully-observed" if feature == "observations" else ""
        raise InputError(f"{name} cannot hold {feature}, and the answer depends on that", advice)
    optional = {"the start": model.start is not None, "the named policies": bool(model.policies)}
    optional["the initial Q"] = model.initial_q is not None
    lost = " or ".join(filter(optional.get, (*features, "the initial Q")))
    return [f"There is no place in {name} for {lost}. That changes no utility."] if lost else []


def with_real_rewards(model: Model, most: int) -> tuple[Model, list[str]]:
    """With an outcome for each reward that can be paid, or a note if there would be over `most`."""
    if model.unmerged is None:
        return model, []
    real = model.unmerged.listed(np.arange(model.pair_count), most)
    if real is None:
        return model, [MEAN_REWARDS]
    in_kind = real.probability.dtype == model.probability.dtype
    return replace(
        model,
        transitions=Rows(
            real.first_outcome,
            real.successor,
            real.probability if in_kind else converted(real.probability, model.exact),
        ),
        outcome_reward=real.reward if in_kind else converted(real.reward, model.exact),
        unmerged=None,
        layout=None,
    ), []


def mean_reward_notes(model: Model, shared_by: Ints) -> list[str]:
    """For a format that has one reward for all the outcomes with the same number in `shared_by`."""
    if model.unmerged is not None or model.outcome_reward is None:
        return [] if model.unmerged is None else [MEAN_REWARDS]
    order = np.argsort(shared_by, kind="stable")
    vary = (np.diff(shared_by[order]) == 0) & (np.diff(model.outcome_reward[order]) != 0)
    return [MEAN_REWARDS] if vary.any() else []


def with_end_state(model: Model) -> Model:
    """Where outcomes end the episode, let them lead to one more state, a terminal."""
    if not (model.successor == model.episode_end).any():
        return model
    names, name = list(model.states), "end"
    while name in names:
        name += "_"

    def extended(values: Numbers | None) -> Numbers | None:
        return None if values is None else np.append(values, model.number(0))

    seen = model.observations
    return replace(
        model,
        states=Names.listed([*names, name]),
        first_pair=np.append(model.first_pair, model.first_pair[-1]),
        start=extended(model.start),
        initial_values=extended(model.initial_values),
        observations=seen
        and Observations(seen.names, np.concatenate((seen.chances, seen.chances[:, -1:]), axis=1)),
        layout=None,
    )


def exactly(model: Model) -> Model:
    """In fractions where that is cheap, so that 1/3 is written as 1/3."""
    with suppress(InputError):
        return model.as_fractions()
    return model


def numeral(value: Any) -> str:
    """A decimal that is exactly the number where there is one, and else the fraction."""
    if not float(value):  # a far tail, smaller than any float
        return "0"
    text = repr(float(value)).removesuffix(".0")
    if isinstance(value, Fraction) and Fraction(text) != value and len(str(value)) < 200:
        return str(value)
    return text


class Typed(Column):
    """Numbers in the form that a problem file reads back exactly."""

    def _data(self, cells: Numbers) -> list[str]:
        listed = cells.tolist()
        texts = {value: numeral(value) for value in set(listed)}
        return [texts[value] for value in listed]


def transitions(model: Model) -> Table:
    pairs = np.arange(model.pair_count)
    *names, chances, rewards = transition_table(model, pairs, stored_outcomes(model, pairs)).columns
    at_most_1 = np.minimum(chances.cells, 1)  # merged chances may add up to a last digit more
    return Table([*names, Typed(chances.name, at_most_1), Typed(rewards.name, rewards.cells)])
