"""The `gymnasium` kind: any environment with a table `env.unwrapped.P`."""

import warnings
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from mdpsolve.arrays import offsets_of, simplest_fraction
from mdpsolve.errors import missing_extra, quote
from mdpsolve.model.layout import Landings
from mdpsolve.model.model import Model
from mdpsolve.model.names import Names
from mdpsolve.model.rescaled import rescaled_rows
from mdpsolve.model.validation import check_size, first_bad_sum, sum_error
from mdpsolve.readers.expressions.context import Context
from mdpsolve.readers.kinds.gym_options import read_options
from mdpsolve.readers.syntax.nodes import Node, Text


def read(node: Node, context: Context) -> Model:
    fields: dict[str, Node] = {"id": node}
    if not isinstance(node, Text):
        fields = node.as_mapping("an environment's keys").by_name()
    if "id" not in fields:
        raise node.error("`gymnasium` needs the key 'id'", "for example, id: FrozenLake-v1")
    environment = _make(fields.pop("id"), fields, context)
    table = environment.P
    count = episode_end = len(table)
    with node.blamed():
        check_size(
            count, sum(len(outcomes) for actions in table.values() for outcomes in actions.values())
        )
        pairs = [(state, action) for state in range(count) for action in sorted(table[state])]
        rows = [row for state, action in pairs for row in table[state][action]]
        first_outcome = offsets_of(np.array([len(table[state][action]) for state, action in pairs]))
        probability = context.array([_fraction(row[0]) for row in rows])
        if (probability < 0).any():
            raise node.error("these keys give the environment a negative probability")
        totals = np.add.reduceat(probability, first_outcome[:-1])
        if (bad := first_bad_sum(probability, first_outcome)) is not None:
            state, action = pairs[bad]
            raise sum_error(
                f"state {state}, action {action}", [row[0] for row in table[state][action]]
            )
    start = getattr(environment, "initial_state_distrib", None)
    if start is not None:  # a lake with no S has a start of 0/0
        start = context.array(list(map(_fraction, start))) if np.isfinite(start).all() else None
    pair_state, pair_action = np.array(pairs).T
    return Model.build(
        Names.numbered(count),
        Names.numbered(int(pair_action.max()) + 1),
        pair_state,
        pair_action,
        first_outcome,
        np.array([episode_end if ends else successor for _, successor, _, ends in rows]),
        probability,
        outcome_reward=context.array([_fraction(row[2]) for row in rows]),
        layout=Landings(np.array([row[1] for row in rows])),
        start=start,
        rescaled=rescaled_rows(totals, first_outcome),
    )


@cache
def _fraction(value: float) -> Fraction:
    """Environments compute (1 - 1/3)/2 in floats, and mean 1/3."""
    return simplest_fraction(float(value), slack=1e-15)


def _make(name_node: Node, fields: dict[str, Node], context: Context) -> Any:
    name = name_node.as_text("an environment's id")
    if ":" in name:
        raise name_node.error(
            f"the id {quote(name)} would make Gymnasium import a module",
            "use a registered id, with no colon",
        )
    options = read_options(fields, context)
    try:
        import gymnasium
    except ImportError:
        raise missing_extra("a `gymnasium` problem", "gym") from None
    try:
        with warnings.catch_warnings(action="ignore"):
            wrapped = gymnasium.make(name, **options)
    except Exception as error:  # an environment may raise anything at a bad key
        raise name_node.error(f"Gymnasium could not make {quote(name)}: {error}") from None
    environment = wrapped.unwrapped
    if not isinstance(getattr(environment, "P", None), dict):
        raise name_node.error(
            f"{quote(name)} has no table of transitions",
            "FrozenLake, CliffWalking and Taxi have one",
        )
    if wrapped.spec and wrapped.spec.id != name:
        context.notes.append(f"The id {quote(name)} was taken to mean {wrapped.spec.id}.")
    if wrapped.spec and wrapped.spec.max_episode_steps:
        context.step_limit = wrapped.spec.max_episode_steps
    return environment
