"""A model in Cassandra's .mdp or .pomdp format."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import owners
from mdpsolve.display.document import printable
from mdpsolve.errors import InputError, quote
from mdpsolve.model.model import Model
from mdpsolve.output.exports.common import (
    Export,
    as_text,
    mean_reward_notes,
    numeral,
    with_end_state,
    without,
)

NAME = "Cassandra's format"
RESERVED = (
    "discount values states actions observations t o r uniform identity reward cost start "
    "include exclude reset"
)


def export(model: Model, path: str) -> Export:
    notes = without(model, NAME, "a horizon", "initial values", "the named policies")
    limits.require(
        50 * model.transition_count, limits.YAML_BYTES, f"bytes or so in {NAME}", "export to .npz"
    )
    model = with_end_state(model.as_floats())
    if (lacking := ~model.terminal & (np.diff(model.first_pair) < len(model.actions))).any():
        raise InputError(
            f"{NAME} gives every state every action, but "
            f"{quote(model.states[int(np.argmax(lacking))])} lacks some",
            "export to .yaml, .csv or .npz",
        )
    if model.start is not None and not model.observations and np.count_nonzero(model.start) > 1:
        raise InputError(
            f"{NAME} lets an MDP start in one state only", "name one with --set start=STATE"
        )
    moves = owners(model.first_outcome).astype(np.int64) * model.state_count + model.successor
    notes += mean_reward_notes(model, moves)
    return as_text((line + "\n" for line in _lines(model)), notes)


def _declared(what: str, names: Sequence[str]) -> tuple[list[str], list[str]]:
    """The lines that declare some names, and what statements call them."""
    if all(
        re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", name) and name.lower() not in RESERVED.split()
        for name in names
    ):
        return [f"{what}: {' '.join(names)}"], list(names)
    numbers = [str(index) for index in range(len(names))]
    key = [
        f"# {number} is {printable(name)}"
        for number, name in zip(numbers, names, strict=True)
        if number != name
    ]
    return [f"{what}: {len(names)}", *key], numbers


def _lines(model: Model) -> Iterator[str]:
    seen = model.observations
    yield f"discount: {float(model.gamma)!r}"
    yield f"values: {'cost' if model.minimise else 'reward'}"
    state_lines, states = _declared("states", model.states)
    action_lines, actions = _declared("actions", model.actions)
    signal_lines, signals = _declared("observations", seen.names) if seen else ([], [])
    yield from state_lines + action_lines + signal_lines
    if model.start is not None:
        yield "start: " + (
            " ".join(map(numeral, model.start)) if seen else states[int(np.argmax(model.start))]
        )
    rewards = model.rewards_by_outcome()
    any_observation = " : *" if seen else ""
    for pair in range(model.pair_count):
        by_target: dict[int, list[int]] = {}
        for outcome in model.outcomes(pair):
            by_target.setdefault(int(model.successor[outcome]), []).append(outcome)
        for target, outcomes in by_target.items():
            where = (
                f"{actions[model.action[pair]]} : {states[model.pair_state[pair]]} : "
                f"{states[target]}"
            )
            chances, paid = model.probability[outcomes], rewards[outcomes]
            yield f"T: {where} {numeral(min(chances.sum(), 1))}"
            mean = paid[0] if len(set(paid)) == 1 else np.average(paid, weights=chances)
            if abs(mean) > 1e-15 * np.abs(paid).max():
                yield f"R: {where}{any_observation} {numeral(mean)}"
    for state in np.flatnonzero(model.terminal):
        yield f"T: * : {states[state]} : {states[state]} 1"
    if seen is None:
        return
    for action, state, signal in np.argwhere(seen.chances):
        yield (
            f"O: {actions[action]} : {states[state]} : {signals[signal]} "
            f"{numeral(seen.chances[action, state, signal])}"
        )
