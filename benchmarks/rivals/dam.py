"""problems/dam.yaml by value iteration, with MacQueen's bounds."""

import math

import numpy as np

gamma, lakes, releases, prices = 0.97, np.arange(301), np.arange(61), np.linspace(1, 5, 31)
filling = np.zeros((301, 301))
for inflow in range(81):
    chance = math.comb(80, inflow) * 0.3**inflow * 0.7 ** (80 - inflow)
    filling[lakes, np.minimum(lakes + inflow, 300)] += chance
borders = np.concatenate(([-np.inf], (prices[1:] + prices[:-1]) / 2, [np.inf]))
below = np.vectorize(math.erf)((borders - 0.6 - 0.8 * prices[:, None]) / (0.4 * math.sqrt(2))) / 2
wandering = np.diff(below)
values = np.zeros((301, 31))
while True:
    later = gamma * filling @ values @ wandering.T
    best = later.copy()
    for release in releases[1:]:
        selling = later[:-release] + prices * math.sqrt(release)
        np.maximum(best[release:], selling, out=best[release:])
    change = best - values
    values = best + gamma / (1 - gamma) * (change.min() + change.max()) / 2
    if np.ptp(change) < 1e-6:
        break
print(values[0, 0])
