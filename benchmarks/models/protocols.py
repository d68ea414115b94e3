"""Models from model checking, which Storm builds from the examples installed with stormpy."""

from pathlib import Path

import numpy as np
import stormpy
from scipy import sparse
from workloads import from_pairs

EXAMPLES = Path(stormpy.__file__).parent / "examples" / "files" / "mdp"


def least_cost(file, constants, cost, target):
    """The least expected `cost` until a state with the label `target`."""
    program = stormpy.parse_prism_program(str(EXAMPLES / file))
    program, _ = stormpy.instantiate_constants(program, constants)
    model = stormpy.build_model(program)
    transitions = model.transition_matrix
    entries = [
        (row, entry.column, entry.value)
        for row in range(transitions.nr_rows)
        for entry in transitions.get_row(row)
    ]
    rows, columns, chances = zip(*entries, strict=True)
    shape = transitions.nr_rows, transitions.nr_columns
    matrix = sparse.csr_matrix((chances, (rows, columns)), shape=shape)
    states = np.repeat(np.arange(shape[1]), np.diff(model.nondeterministic_choice_indices))
    costs, paid = np.zeros(shape[0]), model.reward_models[cost]
    if paid.has_state_rewards:
        costs += np.array(paid.state_rewards)[states]
    if paid.has_state_action_rewards:
        costs += paid.state_action_rewards
    return from_pairs(1.0, states, -costs, matrix, list(model.labeling.get_states(target)))


def firewire(delay):
    """The time to elect a root in IEEE 1394, over a wire with this delay."""
    return least_cost("firewire.nm", f"delay={delay},fast=0.5", "time", "elected")


def consensus(barrier):
    """The steps that two processes take to agree by a shared coin, a random walk to a barrier."""
    return least_cost("coin2.nm", f"K={barrier}", "steps", "finished")
