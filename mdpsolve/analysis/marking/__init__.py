"""Mark work done by hand, and name the likely mistake.

`comparing`, `diagnosis` and `marks` set answers beside any key. `marker` and the two modules of
mistakes know the keys of value iteration and policy iteration.
"""
