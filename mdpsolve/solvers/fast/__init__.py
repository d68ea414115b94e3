"""Fast estimates of the optimum. None is trusted: each goes through the certificate."""
