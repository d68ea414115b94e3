"""The algorithms as the books give them. Start with value_iteration.py."""
