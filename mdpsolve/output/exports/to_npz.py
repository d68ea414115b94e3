"""A model as QuantEcon's arrays of state-action pairs, in an .npz archive."""

from typing import Any

import numpy as np

from mdpsolve.arrays import offsets_of, owners
from mdpsolve.model.model import Model
from mdpsolve.output.exports.common import Export, mean_reward_notes, with_end_state, without


def export(model: Model, path: str) -> Export:
    notes = without(model, "an .npz file", "observations", "the named policies")
    model = with_end_state(model.as_floats())
    # Other solvers need an action in every state, so a terminal gets one that stays put.
    terminals = np.flatnonzero(model.terminal)
    at = model.first_pair[terminals]
    outcome_at = model.first_outcome[at]
    arrays: dict[str, Any] = {
        "gamma": float(model.gamma),
        "terminals": terminals,
        "s_indices": np.insert(model.pair_state, at, terminals),
        "a_indices": np.insert(model.action, at, 0),
        "R": np.insert(model.reward, at, 0),
        "data": np.insert(model.probability, outcome_at, 1),
        "indices": np.insert(model.successor, outcome_at, terminals),
        "indptr": offsets_of(np.insert(np.diff(model.first_outcome), at, 1)),
        "shape": (model.pair_count + len(terminals), model.state_count),
        "states": list(model.states),
        "actions": list(model.actions),
        "objective": "min" if model.minimise else "max",
    }
    for key in ("horizon", "start", "initial_values"):
        if getattr(model, key) is not None:
            arrays[key] = getattr(model, key)
    notes += mean_reward_notes(model, owners(model.first_outcome))
    return Export(lambda file: np.savez(file, **arrays), notes)
