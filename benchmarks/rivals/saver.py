"""problems/saver.yaml by modified policy iteration."""

import math

import numpy as np

gamma, wealth, grade = 0.96, np.linspace(0, 20, 300), np.arange(25)
edges = (grade[:-1] + 0.5 - 12 - 0.9 * (grade[:, None] - 12)) / 2
below = np.vectorize(math.erfc)(-edges / math.sqrt(2)) / 2
drift = np.diff(below, prepend=0, append=1)
spent = np.exp((grade - 12) / 12)[:, None] + 1.03 * wealth[:, None, None] - wealth
reward = np.log(spent, out=np.full(spent.shape, -np.inf), where=spent > 0)
values = np.zeros((len(wealth), len(grade)))
while True:
    q = reward + gamma * drift @ values.T
    saved = q.argmax(axis=2)
    if np.abs(q.max(axis=2) - values).max() < 1e-6 * (1 - gamma):
        break
    paid = np.take_along_axis(reward, saved[..., None], axis=2)[..., 0]
    for _ in range(60):
        values = paid + gamma * (values @ drift.T)[saved, grade]
print(values[0, 0])
