"""Fast estimates of the optimum. None is trusted: each goes through the certificate.

`solvers/plan.py` chooses among them. They take a process that maximises, and whose best policy
ends.
"""
