"""The values of a parameter at which the optimal policy changes. Begin at `walk.py`."""
