"""The inner loops, in numpy and compiled by numba, behind one interface."""
