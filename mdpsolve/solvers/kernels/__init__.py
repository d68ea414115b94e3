"""Plain loops for numba to compile. Those marked so also run in Python, on the numpy engine.

An array of values has a last 0, for the end of the episode. Arrays of 32-bit numbers reach a kernel
as unsigned, so whatever may hold -1 has 64 bits, and loop counters are made unsigned by hand. A
kernel that takes `low` and `high` works on that range of states or rows, so that threads can share
it. A module lists the functions that its kernels call: `HELPERS` are compiled into each caller, and
`SUBROUTINES` once. numba's cache watches only a kernel's own file, so those stand in that file too.
"""
