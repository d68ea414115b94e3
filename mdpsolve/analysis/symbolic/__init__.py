"""A policy's values as formulas in gamma or a parameter. Needs sympy."""
