"""Moved to mdpsolve.output.reports.naming."""

from mdpsolve.output.reports.naming import Namer as Namer
