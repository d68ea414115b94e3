"""problems/fleet.yaml by relative value iteration."""

import numpy as np

buses, levels = 6, 6
running = (np.indices((levels,) * buses) ** 2 / 2).sum(axis=0)
wearing = []
for chance in 0.1 + 0.05 * np.arange(buses):
    wearing.append((1 - chance) * np.eye(levels) + chance * np.eye(levels, k=1))
    wearing[-1][-1, -1] = 1
values = np.zeros(running.shape)
while True:
    later = values
    for matrix in wearing:  # each turn moves the first axis to the end
        later = later.reshape(levels, -1).T @ matrix.T
    later = running + later.reshape(running.shape)
    best = later.copy()
    for bus in range(buses):
        np.minimum(best, 12 + later.take([0], axis=bus), out=best)
    change, values = best - values, best - best.flat[0]
    if np.ptp(change) < 1e-6:
        break
print(change.mean())
