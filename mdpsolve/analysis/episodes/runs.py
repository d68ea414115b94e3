"""Run many episodes side by side, a step at a time."""

from typing import NamedTuple

import numpy as np

from mdpsolve import limits, progress
from mdpsolve.analysis.outcomes import outcome_source
from mdpsolve.arrays import Ints, Numbers, offsets_of
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.model.sampling import Sampler

# Moves are recorded only in a run of at most this many episodes.
MOST_RECORDED = 10
FEWER_STEPS = "lower --episodes or --max-steps"


class Move(NamedTuple):
    pair: int
    reward: float
    next_state: int


class Runs(NamedTuple):
    """Each array has an entry for each episode."""

    first_state: Ints
    last_state: Ints
    returns: Numbers
    lengths: Ints
    unfinished: Ints  # the episodes that were still going at the last step
    moves: list[list[Move]]


class ActionSampler:
    """Draws a pair for each of many states, as a policy would."""

    def __init__(self, model: Model, policy: Policy) -> None:
        self.policy = policy
        counts = np.bincount(model.pair_state[policy.pairs], minlength=model.state_count)
        self._sampler = Sampler(policy.weights(exact=False), offsets_of(counts))

    def draw(self, states: Ints, rng: "np.random.Generator") -> Ints:
        return self.policy.pairs.take(self._sampler.draw(states, rng))


def run_episodes(
    model: Model, policy: Policy, first_state: Ints, step_limit: int, rng: "np.random.Generator"
) -> Runs:
    count, gamma = len(first_state), float(model.gamma)
    last_state, returns = first_state.copy(), np.zeros(count)
    lengths = np.zeros(count, dtype=np.int64)
    moves: list[list[Move]] = [[] for _ in range(count)] if count <= MOST_RECORDED else []
    outcomes, actions = outcome_source(model), ActionSampler(model, policy)
    is_over = np.append(model.terminal, True)

    # These three have an entry for each episode that is still going.
    going = np.flatnonzero(~is_over[first_state])
    state, earned = first_state[going], np.zeros(len(going))
    steps_taken = 0
    for step in range(step_limit):
        if not len(going):
            break
        progress.report("simulating", step, step_limit)
        steps_taken += len(going)
        limits.require(steps_taken, limits.SIMULATED_STEPS, "simulated steps", FEWER_STEPS)
        if policy.at(step) is not actions.policy:
            actions = ActionSampler(model, policy.at(step))

        pairs = actions.draw(state, rng)
        successor, landing, reward = outcomes.sampled(pairs, rng)
        earned += gamma**step * reward
        if moves:
            for index, episode in enumerate(going.tolist()):
                moves[episode].append(
                    Move(int(pairs[index]), float(reward[index]), int(landing[index]))
                )

        ends = is_over.take(successor)
        if ends.any():
            ended = going[ends]
            returns[ended], lengths[ended] = earned[ends], step + 1
            # An exit lands nowhere, so the episode is said to end in the state that it left.
            last_state[ended] = np.where(landing == model.episode_end, state, landing)[ends]
            going, successor, earned = going[~ends], successor[~ends], earned[~ends]
        state = successor

    if model.horizon == step_limit and model.initial_values is not None:
        earned += gamma**step_limit * model.initial_values[state].astype(float)
    returns[going], lengths[going], last_state[going] = earned, step_limit, state
    return Runs(first_state, last_state, returns, lengths, going, moves)
