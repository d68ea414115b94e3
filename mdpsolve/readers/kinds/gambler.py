"""The `gambler` kind (Sutton and Barto, example 4.3)."""

import numpy as np

from mdpsolve.arrays import offsets_of, owners
from mdpsolve.model.layout import Variables
from mdpsolve.model.model import Model
from mdpsolve.model.validation import check_size
from mdpsolve.model.variables.domains import WholeNumbers
from mdpsolve.model.variables.space import Combinations, Space
from mdpsolve.readers.expressions.context import Context
from mdpsolve.readers.syntax.nodes import Node

KEYS = ("goal", "p_heads", "allow_zero_stake")


def read(node: Node, context: Context) -> Model:
    fields = node.as_mapping("the gambler's keys").fields("the gambler", KEYS, KEYS[:2])
    goal = context.integer(fields["goal"], "the goal", 2)
    heads = context.probability(fields["p_heads"])
    least = 0 if "allow_zero_stake" in fields and fields["allow_zero_stake"].as_flag() else 1
    with fields["goal"].blamed():
        check_size(goal + 1, goal * goal // 2)
    capitals = np.arange(goal + 1)
    most = np.minimum(capitals, goal - capitals)
    first_pair = offsets_of(np.where(most > 0, most + 1 - least, 0))
    capital = owners(first_pair)
    action = np.arange(len(capital), dtype=np.int32) - first_pair[capital]
    successor = np.stack((capital + action + least, capital - action - least), axis=1).ravel()
    states = Combinations(Space({"capital": WholeNumbers(0, goal)}))
    stakes = Combinations(Space({"stake": WholeNumbers(least, goal // 2)}))
    return Model.build(
        states,
        stakes,
        capital,
        action,
        2 * np.arange(len(capital) + 1),
        successor,
        np.tile(context.array([heads, 1 - heads]), len(capital)),
        outcome_reward=context.array([0, 1])[(successor == goal).astype(np.int8)],
        layout=Variables(states, stakes),
    )
