"""Where an endless tail had to be cut, ask again with it cut sooner, and refuse if that matters."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from mdpsolve.analysis.markov_chain.analyse import analyse
from mdpsolve.analysis.markov_chain.results import Analysis
from mdpsolve.analysis.repairs.questions import solved
from mdpsolve.arrays import Number, Numbers
from mdpsolve.errors import InputError, NoAnswer
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.solvers.optimum.accuracy import PROMISED


def judge_values(model: Model, policy: Policy | None, average: bool) -> None:
    with suppress(NoAnswer):  # the solver will say why, when it is asked
        own, other = (solved(each, policy, average) for each in (model, _cut_sooner(model)))
        _require_same(model, "gains" if average else "utilities", own.values, other.values)
        if own.bias is not None and other.bias is not None:
            _require_same(model, "biases", own.bias, other.bias)


def judge_analysis(found: Analysis) -> None:
    other = analyse(_cut_sooner(found.model), found.policy, found.start, None, bool(found.by_state))
    for (name, own), (_, its) in zip(_figures(found), _figures(other), strict=False):
        _require_same(found.model, name, own, its)


def _figures(found: Analysis) -> Iterator[tuple[str, Numbers]]:
    def as_array(*numbers: Number | None) -> Numbers:
        return np.array(numbers, dtype=float)  # in which None is not a number

    yield "expected steps", as_array(found.expected_steps)
    yield "shares of the states", found.shares
    yield "means", as_array(*found.means.values())
    for name, measure in found.measures.items():
        yield f"figures for {name}", as_array(*measure)
    if each := found.by_state:
        yield (
            "figures from each start",
            np.concatenate([each.expected_steps, *each.endings.values()]),
        )
    if found.until_settled:
        yield "steps until it settles", as_array(found.until_settled.steps)
        yield "shares until it settles", found.until_settled.shares


def _cut_sooner(model: Model) -> Model:
    assert model.cut_tail
    sooner = model.cut_tail.sooner
    return replace(
        model,
        transitions=sooner.transitions,
        reward=sooner.reward,
        reward_magnitude=sooner.reward_magnitude,
        measures=sooner.measures,
    )


def _require_same(model: Model, name: str, own: Numbers, other: Numbers) -> None:
    """Each of the two has an error of its own, and that much they may differ by."""
    assert model.cut_tail
    least = model.reward_scale or 1
    if not np.allclose(own, other, 2 * PROMISED, 2 * PROMISED * least, equal_nan=True):
        raise InputError(
            f"the {name} depend on where an endless draw is cut off. It cannot be followed to its "
            f"end, since far out in its tail {model.cut_tail.cause}",
            "make the rules hold for every value of the draw, for example with min and max",
            model.cut_tail.place,
        )
