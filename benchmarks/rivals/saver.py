"""problems/saver.yaml in QuantEcon."""

import numpy as np
from quantecon.markov import DiscreteDP
from scipy.sparse import csr_matrix

grid, pay = np.linspace(0, 20, 200), np.array([0.2, 1])
next_pay = np.array([[0.8, 0.2], [0.1, 0.9]])
spent = (1.03 * grid[:, None] + pay).reshape(-1, 1) - grid
states, actions = np.nonzero(spent > 0)
successors = (2 * actions[:, None] + [0, 1]).ravel()
moves = csr_matrix(
    (next_pay[states % 2].ravel(), successors, 2 * np.arange(len(states) + 1)), (len(states), 400)
)
result = DiscreteDP(np.log(spent[states, actions]), moves, 0.96, states, actions).solve("pi")
print(*(f"{value:.4f}" for value in result.v), sep="\n")
