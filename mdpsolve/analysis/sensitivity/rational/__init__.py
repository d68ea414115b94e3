"""Every change of policy with a parameter that enters by + - * / alone. Begin at `changes.py`."""
