"""problems/trial.yaml by backward induction over the patients treated so far."""

import numpy as np

patients = 60
values = np.zeros((patients + 1,) * 3)
for treated in reversed(range(patients)):
    cured_a, failed_a, cured_b = np.ogrid[: treated + 1, : treated + 1, : treated + 1]
    p = (cured_a + 1) / (cured_a + failed_a + 2)
    q = (cured_b + 1) / (np.maximum(treated - cured_a - failed_a, cured_b) + 2)
    values = np.maximum(
        p * (1 + values[1:, :-1, :-1]) + (1 - p) * values[:-1, 1:, :-1],
        q * (1 + values[:-1, :-1, 1:]) + (1 - q) * values[:-1, :-1, :-1],
    )
print(values[0, 0, 0])
