"""problems/wages.yaml by value iteration over cash in hand, with MacQueen's bounds."""

import math

import numpy as np

gamma, assets, wages = 0.96, np.arange(200), np.arange(40)
offers = np.array([math.comb(39, wage) * 0.4**wage * 0.6 ** (39 - wage) for wage in range(40)])
spent = (wages[:, None] + assets + 4)[..., None] - assets  # by wage, assets and what is kept
utility = np.where(spent >= 0, np.log1p(np.abs(spent)), -np.inf)
values, rows = np.zeros((40, 200)), wages[:, None]


def ahead(values):
    later = 0.95 * values + 0.05 * values[0]
    later[0] = offers @ values
    return gamma * later


while True:
    q = utility + ahead(values)[:, None]
    kept = q.argmax(axis=2)
    working = q[rows, assets, kept]
    quits = working < working[0]
    best = np.maximum(working, working[0])
    change = best - values
    if np.ptp(change) < 1e-6:
        break
    wage, kept = np.where(quits, 0, rows), np.where(quits, kept[0], kept)
    paid, values = utility[wage, assets, kept], best
    for _ in range(30):
        values = paid + ahead(values)[wage, kept]
print(best[0, 0] + gamma / (1 - gamma) * change.mean())
