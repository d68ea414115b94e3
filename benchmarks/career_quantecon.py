"""The whole script that a QuantEcon user would write for the career model in commands.py."""

import numpy as np
from quantecon.markov import DiscreteDP

LEVELS = 50
STATES = LEVELS * LEVELS

pay = np.linspace(0, 5, LEVELS)
field, job = np.divmod(np.arange(STATES), LEVELS)
rewards = np.transpose(
    [pay[field] + pay[job], pay[field] + pay.mean(), np.full(STATES, 2 * pay.mean())]
)
chances = np.zeros((STATES, 3, STATES))
chances[:, 0] = np.identity(STATES)
chances[:, 1] = (field[:, None] == field) / LEVELS
chances[:, 2] = 1 / STATES
result = DiscreteDP(rewards, chances, 0.95).solve("mpi", epsilon=1e-6)
for state in range(STATES):
    print(field[state], job[state], f"{result.v[state]:.4f}", result.sigma[state])
