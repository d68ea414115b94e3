"""The reports of sweep-r."""
