"""problems/harvest.yaml by policy iteration."""

import math

import numpy as np

most, gamma = 800, 0.96
trees = np.arange(most + 1)
log_factorial = np.array([math.lgamma(n + 1) for n in trees])


def binomial(k, n, p):
    possible = (k >= 0) & (k <= n)
    k = k * possible
    ways = log_factorial[n] - log_factorial[k] - log_factorial[n - k]
    return possible * np.exp(ways + k * np.log(p) + (n - k) * np.log1p(-p))


now, later = trees[:, None], trees[None, :]
moves = binomial(later - now, most - now, 0.002 + 0.3 * now / most) @ binomial(later, now, 0.95)
reward = np.where(later <= now, np.sqrt(np.abs(now - later)), -np.inf)
left, values = None, np.zeros(most + 1)
while (left != (left := (reward + gamma * moves @ values).argmax(axis=1))).any():
    values = np.linalg.solve(np.identity(most + 1) - gamma * moves[left], reward[trees, left])
print(values[0])
