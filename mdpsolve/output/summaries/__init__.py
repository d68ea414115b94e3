"""An analysis of many states in a few rows or columns, for its tables and its plots."""
