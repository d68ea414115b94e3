"""Episodes: simulated ones, and the probability of a given one."""
