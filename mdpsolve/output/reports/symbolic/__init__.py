"""The report of evaluate --symbolic."""
