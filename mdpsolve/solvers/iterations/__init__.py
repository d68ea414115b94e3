"""Runs of the textbook's algorithms: when they stop, what is kept, and how they are checked."""
