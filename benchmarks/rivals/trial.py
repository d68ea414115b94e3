"""problems/trial.yaml as a memoised recursion."""

from functools import cache

PATIENTS = 60


@cache
def cures(cured_a, failed_a, cured_b, failed_b):
    if cured_a + failed_a + cured_b + failed_b == PATIENTS:
        return 0.0
    p = (cured_a + 1) / (cured_a + failed_a + 2)
    q = (cured_b + 1) / (cured_b + failed_b + 2)
    return max(
        p * (1 + cures(cured_a + 1, failed_a, cured_b, failed_b))
        + (1 - p) * cures(cured_a, failed_a + 1, cured_b, failed_b),
        q * (1 + cures(cured_a, failed_a, cured_b + 1, failed_b))
        + (1 - q) * cures(cured_a, failed_a, cured_b, failed_b + 1),
    )


print(f"{cures(0, 0, 0, 0):.4f}")
