"""The parts of the numpy engine."""
