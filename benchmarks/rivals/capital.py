"""problems/capital.yaml in QuantEcon."""

import numpy as np
from quantecon.markov import DiscreteDP
from scipy.sparse import csr_matrix

grid = np.linspace(0.001, 2, 500)
consumed = grid[:, None] ** 0.6 - grid
states, actions = np.nonzero(consumed > 0)
moves = csr_matrix(
    (np.ones(len(actions)), actions, np.arange(len(actions) + 1)), (len(states), 500)
)
result = DiscreteDP(np.log(consumed[states, actions]), moves, 0.95, states, actions).solve("pi")
print(*(f"{value:.4f}" for value in result.v), sep="\n")
