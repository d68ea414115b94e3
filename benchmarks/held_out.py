"""The families kept out of tuning."""

HELD_OUT = {}
