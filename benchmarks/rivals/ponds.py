"""problems/ponds.yaml by value iteration, with MacQueen's bounds."""

import numpy as np

n, gamma = 9, 0.95
reward = -np.tensordot(np.arange(1, n + 1), np.indices((3,) * n), 1)
worsening = [np.array([[1 - p, p, 0], [0, 1 - p, p], [0, 0, 1]]) for p in np.arange(2, n + 2) / 50]
values = np.zeros((3,) * n)
while True:
    best = np.full(values.shape, -np.inf)
    for dredged in range(n):
        later = values.take([0], axis=dredged)
        for pond in set(range(n)) - {dredged}:
            later = np.moveaxis(np.tensordot(worsening[pond], later, (1, pond)), 0, pond)
        best = np.maximum(best, later)
    change = reward + gamma * best - values
    values += change + gamma / (1 - gamma) * (change.min() + change.max()) / 2
    if np.ptp(change) < 1e-6:
        break
print(values.flat[0])
