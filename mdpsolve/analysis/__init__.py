"""Explaining, checking, simulating and tracking beliefs, all built on the solvers."""
