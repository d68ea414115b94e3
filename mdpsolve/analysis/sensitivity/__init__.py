"""How the solution changes with a parameter."""
