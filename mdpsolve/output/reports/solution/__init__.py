"""The report of vi, pi, evaluate and solve."""
