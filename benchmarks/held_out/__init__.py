"""The families kept out of tuning, which are run only to report.

They show what a user can expect on a model that nobody has looked at. Once a solver is changed for
the sake of one, move it to the tuned families and write another.
"""

HELD_OUT = {}
