"""Models that a Python program hands over: arrays, functions and its own objects as names."""
