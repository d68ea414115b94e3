"""problems/outbreak.yaml by backward induction."""

import numpy as np

herd, cuts = 120, np.array([0, 0.25, 0.5, 0.75])
n = np.arange(herd + 1)
log_factorial = np.concatenate(([0], np.log(n[1:]).cumsum()))
spared = n[:, None] - n  # by the number of trials, and of successes
log_ways = log_factorial[:, None] - log_factorial - log_factorial[np.abs(spared)]
log_ways[spared < 0] = -np.inf
staying_ill = np.exp(log_ways + n * np.log(0.6) + spared * np.log(0.4))
pressure = (n[:, None, None] + 1) * (1 - cuts[:, None]) / herd  # by ill, cut and caught
catching = np.exp(
    log_ways[:, None, None] + n * np.log(-np.expm1(-pressure)) - spared[:, None, None] * pressure
)
cost = catching @ n + 8 * cuts**2
after = np.maximum(spared, 0)[:, None] * (herd + 1) + np.minimum(n[:, None] + n, herd)
values = np.zeros((herd + 1, herd + 1))
for _ in range(40):
    later = n / 10 + 1 + values @ staying_ill.T
    values = (cost + (catching @ later.take(after)[..., None])[..., 0]).min(axis=2)
print(values[0, 0])
