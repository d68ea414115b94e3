"""The reports of learn: what was learnt, its arithmetic, and the marks for hand work."""
