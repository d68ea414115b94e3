"""The report of analyse."""
