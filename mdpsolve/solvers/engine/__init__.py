"""What runs the inner loops: numpy and scipy, or the kernels as numba compiles them.

Both engines give the same answers, to within the error that is proved. The code for numpy is the
short and obvious one, and stands in the solvers themselves. Only the kernels are tuned.
"""
