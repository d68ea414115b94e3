"""Moved to mdpsolve.output.pictures."""

from mdpsolve.output.pictures import *  # noqa: F403
