"""A model as a problem file of the `transitions` kind."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import Numbers
from mdpsolve.display.document import UNPRINTABLE
from mdpsolve.model.model import Model
from mdpsolve.model.policy import OPTIMAL, Policy
from mdpsolve.output.exports.common import (
    Export,
    as_text,
    exactly,
    numeral,
    transitions,
    with_end_state,
    with_real_rewards,
)

SHORTEST_ROW = 20
MOST_REAL_OUTCOMES = 500_000  # well within the bytes that a problem file may have


def export(model: Model, path: str) -> Export:
    advice = "export to .npz or .csv"
    limits.require(
        model.transition_count * SHORTEST_ROW, limits.YAML_BYTES, "bytes or more of YAML", advice
    )
    model, notes = with_real_rewards(exactly(model), MOST_REAL_OUTCOMES)
    lines = [line + "\n" for line in _lines(with_end_state(model))]
    limits.require(sum(map(len, lines)), limits.YAML_BYTES, "bytes of YAML", advice)
    return as_text(lines, notes)


def _name(text: str) -> str:
    if re.fullmatch(r"-?\w[\w.-]*", text) and text != "null":
        return text
    quoted = json.dumps(text, ensure_ascii=False).replace("\xa0", "\\xa0")
    return re.sub(UNPRINTABLE, lambda match: f"\\u{ord(match[0]):04x}", quoted)


def _mapping(pairs: Iterable[tuple[str, str]]) -> str:
    return "{" + ", ".join(f"{key}: {value}" for key, value in pairs) + "}"


def _nonzero(names: list[str], values: Numbers) -> str:
    return _mapping((names[index], numeral(values[index])) for index in np.flatnonzero(values))


def _lines(model: Model) -> Iterator[str]:
    states, actions = list(map(_name, model.states)), list(map(_name, model.actions))
    for key in ("name", "description"):
        if text := getattr(model, key):
            yield f"{key}: {_name(text)}"
    if model.notation != "U":
        yield f"notation: {model.notation}"
    yield f"gamma: {numeral(model.gamma)}"
    if model.minimise:
        yield "objective: min"
    if model.horizon:
        yield f"horizon: {model.horizon}"
    yield f"states: [{', '.join(states)}]"
    as_chain = model.is_chain and len(actions) == 1 and model.pair_count > 0
    if not as_chain:
        yield f"actions: [{', '.join(actions)}]"
    yield f"terminals: [{', '.join(states[each] for each in np.flatnonzero(model.terminal))}]"
    for key in ("start", "initial_values"):
        if (values := getattr(model, key)) is not None:
            yield f"{key}: {_nonzero(states, values)}"
    if model.initial_q is not None:
        yield "initial_q:"
        for acting in np.flatnonzero(~model.terminal):
            pairs = model.pairs(acting)
            q = ((actions[model.action[each]], numeral(model.initial_q[each])) for each in pairs)
            yield f"  {states[acting]}: {_mapping(q)}"
    *named, chances, rewards = transitions(model).columns
    spelt = zip(named, (states, actions, states), strict=True)
    names = [replace(column, cells=cells).data() for column, cells in spelt]
    if as_chain:
        yield "chain:  # state, next state, probability, reward"
        del names[1]
    else:
        yield "transitions:  # state, action, next state, probability, reward"
    # With states such as 0.5, a chain's bare rows would be read as a matrix of probabilities.
    needs_keys = as_chain and any(re.match(r'"?-?(\d+[./,e%]|\.\d)', state) for state in states)
    for row in zip(*names, chances.data(), rewards.data(), strict=True):
        keyed = zip(("state", "next_state", "probability", "reward"), row, strict=True)
        yield f"  - {_mapping(keyed)}" if needs_keys else f"  - [{', '.join(row)}]"
    if not model.pair_count:  # a file needs a row, and one that leaves a terminal is ignored
        yield f"  - [{states[0]}, {actions[0]}, {states[0]}, 1, 0]"
    if model.policies:
        yield "policies:"
    for name, policy in model.policies.items():
        yield f"  {_name(name)}: {_policy(model, policy, states, actions)}"
    if seen := model.observations:
        signals = list(map(_name, seen.names))
        yield "observations:"
        for action, table in zip(actions, seen.chances, strict=True):
            yield f"  {action}:"
            for state, row in zip(states, table, strict=True):
                yield f"    {state}: {_nonzero(signals, row) if row.any() else signals[0]}"


def _policy(model: Model, policy: Policy, states: list[str], actions: list[str]) -> str:
    if policy is OPTIMAL:
        return "optimal"
    mixes: dict[str, list[tuple[str, str]]] = {}
    for pair, weight in zip(policy.pairs, policy.weights(True), strict=True):
        mixes.setdefault(states[model.pair_state[pair]], []).append(
            (actions[model.action[pair]], numeral(weight))
        )
    return _mapping((state, _mapping(mix)) for state, mix in mixes.items())
