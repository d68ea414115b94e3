"""What kind of function of one parameter a problem is. Begin at `of_problem.py`."""
