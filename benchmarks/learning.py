"""Steps a second of Q-learning, beside pymdptoolbox's QLearning on the same models.

    python benchmarks/learning.py

Both run 100-step episodes from random states. Times are CPU times, the best of three. Ours covers
the whole call, with the exact answer and the learnt policy's value; theirs covers `run()` alone.
"""

import time
from pathlib import Path

import numpy as np
from mdptoolbox import example
from mdptoolbox.mdp import QLearning

import mdpsolve

PROBLEMS = Path(__file__).resolve().parents[1] / "problems"
GAMMA = 0.95
OUR_EPISODES = 3_000
EPISODE_STEPS = 100
THEIR_STEPS = 10_000
REPEATS = 3


def random_arrays(states, actions, successors):
    rng = np.random.default_rng(0)
    P = np.zeros((actions, states, states))
    for row in P.reshape(-1, states):
        row[rng.choice(states, successors, replace=False)] = rng.dirichlet(np.ones(successors))
    return P / P.sum(axis=2, keepdims=True), rng.random((states, actions))


def arrays_of(model):
    """The toolbox needs every action everywhere, so one that a state lacks stays there."""
    size = model.state_count
    P = np.zeros((len(model.actions), size, size))
    R = np.zeros((size, len(model.actions)))
    pair = np.repeat(np.arange(model.pair_count), np.diff(model.first_outcome))
    np.add.at(P, (model.action[pair], model.pair_state[pair], model.successor), model.probability)
    R[model.pair_state, model.action] = model.reward
    action, state = np.nonzero(P.sum(axis=2) == 0)
    P[action, state, state] = 1
    return P / P.sum(axis=2, keepdims=True), R


def workloads():
    arrays = {
        "forest": example.forest(),
        "random, small": random_arrays(10, 3, 10),
        "random, many actions": random_arrays(30, 50, 3),
        "random, large": random_arrays(2_000, 4, 5),
    }
    for name, (P, R) in arrays.items():
        yield name, mdpsolve.Model.from_arrays(P, R, GAMMA), (P, R)
    for name in ("grid4x3", "cliff", "inventory", "car-rental"):
        model = mdpsolve.load(PROBLEMS / f"{name}.yaml", gamma=GAMMA).changed(horizon=None)
        yield name, model, arrays_of(model)


def our_rate(model):
    model = model.changed(start=~model.terminal / np.count_nonzero(~model.terminal))
    began = time.process_time()
    learnt = mdpsolve.learn(
        model,
        method="q-learning",
        alpha=0.1,
        episodes=OUR_EPISODES,
        max_steps=EPISODE_STEPS,
        seed=0,
    )
    return learnt.steps / (time.process_time() - began)


def their_rate(P, R):
    np.random.seed(0)
    learner = QLearning(P, R, GAMMA, THEIR_STEPS)
    began = time.process_time()
    learner.run()
    return THEIR_STEPS / (time.process_time() - began)


def main():
    print("| Model | States | Actions | mdpsolve | pymdptoolbox | Ratio |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    for name, model, arrays in workloads():
        rates = [(our_rate(model), their_rate(*arrays)) for _ in range(REPEATS)]
        ours, theirs = map(max, zip(*rates, strict=True))
        sizes = f"{model.state_count:,} | {len(model.actions)}"
        print(f"| {name} | {sizes} | {ours:,.0f} | {theirs:,.0f} | {ours / theirs:.1f} |")


if __name__ == "__main__":
    main()
