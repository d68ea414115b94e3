"""The sign of the best mean reward in each end component, which decides what gamma = 1 means."""

from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import Bools, Ints, first_marked, mask_of, offsets_of, pick
from mdpsolve.model.process import Process
from mdpsolve.model.transitions.rows import Rows
from mdpsolve.solvers import graph
from mdpsolve.solvers.chains.elimination import Budget
from mdpsolve.solvers.graph import EndComponents
from mdpsolve.solvers.optimum.improvement import improve
from mdpsolve.solvers.steady_steps import every_step_costs

# A mean reward this small beside the rewards around it is zero, as far as floats can tell.
NEARLY_ZERO = 1e-12


class Cycles(NamedTuple):
    free: EndComponents  # where one can stay for ever, at no reward
    paying: Ints  # a choice that cycles with a positive mean reward, and -1 elsewhere
    balanced: Bools  # states on a cycle whose rewards are not all 0, but whose mean is
    possible: bool  # false if the graph is known to have no cycle that one can stay on


def find_cycles(model: Process, budget: Budget | None) -> Cycles:
    nowhere, paying = np.zeros(model.state_count, dtype=bool), np.full(model.state_count, -1)
    reward = model.reward
    if every_step_costs(model):
        return Cycles(EndComponents.none(model), paying, nowhere, True)
    whole = graph.end_components(model, graph.all_pairs(model))
    if not whole.inside.any():
        return Cycles(whole, paying, nowhere, False)
    free = whole
    if reward[whole.inside].any():
        free = graph.end_components(model, whole.inside & (reward == 0))
    if not (whole.inside & (reward > 0)).any():
        return Cycles(free, paying, nowhere, True)

    harmless = graph.end_components(model, whole.inside & (reward >= 0))
    paying = first_marked(harmless.inside & (reward > 0), model.first_pair)
    toward = graph.approach(model, paying >= 0, harmless.inside, end=False)
    paying = np.maximum(paying, toward)
    while True:
        decided = whole.holding(model, mask_of(paying, model.pair_count))
        mixed = whole.holding(model, reward > 0) & ~decided
        if not mixed.any():
            return Cycles(free, paying, nowhere, True)
        # With a way to stop anywhere, the best total is finite unless a cycle pays.
        pairs = np.flatnonzero(whole.inside & mixed[model.pair_state])
        stopping, origin = with_stops(model.only(pairs), mixed)
        origin = pick(pairs, origin, -1)
        best = improve(stopping, stopping.first_choice(), budget=budget)
        if best.endless is None:
            break
        paying = np.maximum(paying, pick(origin, best.endless, -1))
    magnitude = np.abs(best.values)[stopping.pair_state] + stopping.reward_magnitude
    tight = best.advantages.value >= (0 if model.exact else -NEARLY_ZERO * magnitude)
    level = graph.end_components(model, mask_of(origin[tight], model.pair_count))
    return Cycles(free, paying, level.holding(model, reward != 0), True)


def with_stops(model: Process, states: Bools) -> tuple[Process, Ints]:
    """Give the states a first action that ends the episode for no reward.

    Also returns the old pair behind each new one, or -1 for a stop.
    """
    at = model.first_pair[:-1][states]
    outcome_at = model.first_outcome[at]
    zero, one = model.number(0), model.number(1)
    stopping = model.rebuilt(
        Process,
        first_pair=offsets_of(np.diff(model.first_pair) + states),
        transitions=Rows(
            offsets_of(np.insert(model.rows.lengths, at, 1)),
            np.insert(model.successor, outcome_at, model.episode_end),
            np.insert(model.probability, outcome_at, one),
        ),
        reward=np.insert(model.reward, at, zero),
        reward_magnitude=np.insert(model.reward_magnitude, at, zero),
    )
    return stopping, np.insert(np.arange(model.pair_count), at, -1)
