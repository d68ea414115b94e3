"""The reports of show, simulate and belief."""
