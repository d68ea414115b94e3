"""problems/career.yaml by value iteration."""

import numpy as np

gamma, pay = 0.95, np.linspace(0, 5, 50)
reward = pay[:, None] + pay
values = np.zeros(reward.shape)
while True:
    staying = reward + gamma * values
    new = np.maximum(np.maximum(staying, staying.mean(axis=1, keepdims=True)), staying.mean())
    if np.abs(new - values).max() < 1e-6 * (1 - gamma):
        break
    values = new
print(values[0, 0])
