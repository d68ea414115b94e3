"""What one step does, once its draws are made.

An episode that has ended is in a state of its own, whose key is one past the last. Like a row
where `when` does not hold, it passes through the later steps untouched.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import Ints, Numbers, filled
from mdpsolve.readers.expressions.evaluator import has_value
from mdpsolve.readers.kinds.rules.batch import Batch
from mdpsolve.readers.kinds.rules.syntax.steps import Step
from mdpsolve.readers.kinds.rules.tables.draws import Ways


class Effects(NamedTuple):
    """Of some ways that the draws can fall."""

    ways: Ways
    state: Ints
    amounts: dict[str, Numbers]  # the reward and the measures; a missing one is 0
    kept: dict[str, Numbers]  # the step's lets that later steps read

    @property
    def reward(self) -> Numbers:
        if "reward" in self.amounts:
            return self.amounts["reward"]
        return filled(len(self.state), 0, self.ways.batch.exact)


def certainly(batch: Batch) -> Iterator[Ways]:
    """The one way for each row, in a step with no draws."""
    yield Ways.certain(batch)


def all_effects(
    step: Step, before: Batch, ways_of: Callable[[Batch], Iterator[Ways]]
) -> Iterator[Effects]:
    """A part at a time. The rows that the step passes over come first."""
    space = before.vocabulary.space
    happens = before.state != space.count
    if step.when:
        running = before if happens.all() else before.take(np.flatnonzero(happens))
        happens[happens.copy()] = running.holds(step.when)
    rows, active = None, before
    if not happens.all():
        yield _passed_over(step, before, np.flatnonzero(~happens))
        rows = np.flatnonzero(happens)
        active = before.take(rows)
    if not active.count:
        return
    unchanged = space.without(active.state, step.sets)
    for ways in ways_of(active):
        effects = _effects(step, ways, unchanged.take(ways.origin) if step.draws else unchanged)
        if rows is not None:
            effects = effects._replace(ways=ways._replace(origin=rows.take(ways.origin)))
        yield effects


def _passed_over(step: Step, before: Batch, rows: Ints) -> Effects:
    batch = before.take(rows)
    zeros = filled(len(rows), 0, batch.exact)
    kept = {name: batch.variables.get(name, zeros) for name in step.kept_lets}
    return Effects(Ways.certain(batch)._replace(origin=rows), batch.state, {}, kept)


def _effects(step: Step, ways: Ways, unchanged: Ints) -> Effects:
    """`unchanged` is each way's state without the variables that the step sets."""
    drawn = ways.batch
    for name, formula in step.lets.items():
        drawn = drawn.letting(name, formula)
        if has_value(name) in step.keeps or has_value(name) in drawn.variables:
            drawn = drawn.adding(has_value(name), filled(drawn.count, 1, drawn.exact))
    amounts = {name: drawn.value(formula) for name, formula in step.amounts.items()}
    kept = {name: drawn.variables[name] for name in step.kept_lets}
    if not step.end:
        return Effects(ways, _next_state(step, drawn, unchanged), amounts, kept)

    # Where the episode ends there is no next state, so `set` need not stay in range.
    state = np.full_like(unchanged, drawn.vocabulary.space.count)
    going_on = np.flatnonzero(~drawn.holds(step.end))
    if len(going_on):
        state[going_on] = _next_state(step, drawn.take(going_on), unchanged.take(going_on))
    return Effects(ways, state, amounts, kept)


def _next_state(step: Step, drawn: Batch, unchanged: Ints) -> Ints:
    space, state = drawn.vocabulary.space, unchanged
    for name, formula in step.sets.items():
        state = state + space.contribution(
            name, drawn.positions(formula, name, space.domains[name])
        )
    return state
