"""The commands, grouped by job. Each takes typed parameters and makes one report."""
