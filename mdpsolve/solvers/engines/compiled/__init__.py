"""The engine whose loops numba compiles, and the layouts that those loops read."""
