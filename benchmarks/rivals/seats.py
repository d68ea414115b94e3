"""problems/seats.yaml by backward induction."""

import numpy as np

days, seats = 300, 200
fare, buyers, sold = np.linspace(50, 430, 20)[:, None], np.arange(40), np.arange(seats + 1)
later = np.minimum(sold + buyers[:, None], seats)
values = np.zeros(seats + 1)
for day in reversed(range(days)):
    mean = (1 + 6 * day / days) * np.exp(-fare / 150)
    chance = np.exp(-mean) * np.cumprod(np.hstack([np.ones_like(mean), mean / buyers[1:]]), axis=1)
    values = (fare * (chance @ (later - sold)) + chance @ values[later]).max(axis=0)
print(values[0])
