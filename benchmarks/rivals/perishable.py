"""problems/perishable.yaml by value iteration, with MacQueen's bounds."""

import numpy as np

n, gamma, demand = 13, 0.98, np.arange(50)
chance = np.exp(-5) * np.cumprod(np.append(1, 5 / demand[1:]))
fresh, second, third, last = np.indices((n,) * 4).reshape(4, -1, 1)
unmet, left = demand, []
for units in (last, third, second, fresh):
    left.append(np.maximum(units - unmet, 0))
    unmet = np.maximum(unmet - units, 0)
reward = -(9 * unmet + 7 * left[0]) @ chance
aged = (left[3] * n + left[2]) * n + left[1]
values = np.zeros(n**4)
while True:
    later = values.reshape(n, -1).T
    expected = sum(p * later[aged[:, d]] for d, p in enumerate(chance) if p > 1e-12)
    change = reward + (gamma * expected - 3 * np.arange(n)).max(axis=1) - values
    values += change + gamma / (1 - gamma) * (change.min() + change.max()) / 2
    if np.ptp(change) < 1e-6:
        break
print(values[0])
