"""The `gymnasium` kind: any environment with a table `env.unwrapped.P`."""

import re
import warnings
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from mdpsolve.arrays import offsets_of
from mdpsolve.errors import missing_extra, quote
from mdpsolve.model.layout import Landings
from mdpsolve.model.model import Model
from mdpsolve.model.names import Names
from mdpsolve.model.validation import check_size, first_bad_sum, sum_error
from mdpsolve.readers.expressions.context import Context, is_number
from mdpsolve.readers.syntax.nodes import Entries, Items, Node, Text

WORDS = dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(("false", "no", "off"), False)
NOTHING = ("null", "none", "~", "")


def read(node: Node, context: Context) -> Model:
    fields: dict[str, Node] = (
        {"id": node}
        if isinstance(node, Text)
        else node.as_mapping("an environment's keys").by_name()
    )
    if "id" not in fields:
        raise node.error("`gymnasium` needs the key 'id'", "for example, id: FrozenLake-v1")
    environment = _make(fields.pop("id"), fields, context)
    table = environment.P
    count = len(table)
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
        if (bad := first_bad_sum(np.add.reduceat(probability, first_outcome[:-1]))) is not None:
            state, action = pairs[bad]
            raise sum_error(
                f"state {state}, action {action}", [row[0] for row in table[state][action]]
            )
    start = getattr(environment, "initial_state_distrib", None)
    pair_state, pair_action = np.array(pairs).T
    return Model.build(
        Names.numbered(count),
        Names.numbered(int(pair_action.max()) + 1),
        pair_state,
        pair_action,
        first_outcome,
        np.array([count if terminated else successor for _, successor, _, terminated in rows]),
        probability,
        outcome_reward=context.array([_fraction(row[2]) for row in rows]),
        layout=Landings(np.array([row[1] for row in rows])),
        start=None
        if start is None or not np.isfinite(start).all()
        else context.array(list(map(_fraction, start))),
    )


@cache
def _fraction(value: float) -> Fraction:
    """Environments compute (1 - 1/3)/2 in floats, and mean 1/3."""
    simple = Fraction(float(value)).limit_denominator(1_000_000)
    return simple if abs(simple - value) <= 1e-15 * abs(value) else Fraction(float(value))


def _make(name_node: Node, fields: dict[str, Node], context: Context) -> Any:
    name = name_node.as_text("an environment's id")
    if ":" in name:
        raise name_node.error(
            f"the id {quote(name)} would make Gymnasium import a module",
            "use a registered id, with no colon",
        )
    options = {key: _python_value(value, context) for key, value in fields.items()}
    for key, value in options.items():
        if key.startswith("is_") and value not in (True, False):  # any text would count as true
            raise fields[key].error(f"{key} must be true or false")
    if options.get("fickle_passenger"):
        raise fields["fickle_passenger"].error(
            "a fickle passenger is not in the environment's table, so the model would be wrong"
        )
    if "desc" not in options and options.get("map_name", "") is None:
        raise fields["map_name"].error(
            "without a map, the lake is drawn at random each time", "give `desc`"
        )
    try:
        import gymnasium
    except ImportError:
        raise missing_extra("a `gymnasium` problem", "gym") from None
    try:
        with warnings.catch_warnings(action="ignore"):
            environment = gymnasium.make(name, **options).unwrapped
    except Exception as error:  # an environment may raise anything at a bad key
        raise name_node.error(f"Gymnasium could not make {quote(name)}: {error}") from None
    if not isinstance(getattr(environment, "P", None), dict):
        raise name_node.error(
            f"{quote(name)} has no table of transitions",
            "FrozenLake, CliffWalking and Taxi have one",
        )
    return environment


def _python_value(node: Node, context: Context) -> Any:
    if isinstance(node, Items):
        return [_python_value(item, context) for item in node.items]
    if isinstance(node, Entries):
        raise node.error("an environment's keys take numbers, text and lists")
    assert isinstance(node, Text)
    if node.style == "|":
        return ["".join(line.split()) for line in node.text.splitlines() if line.strip()]
    if node.text.lower() in (*WORDS, *NOTHING):
        return WORDS.get(node.text.lower())
    if node.style or not (
        is_number(node.text) or context.parameters.keys() & re.findall(r"\w+", node.text)
    ):
        return node.text
    value = context.number(node)
    return int(value) if value.denominator == 1 else float(value)
