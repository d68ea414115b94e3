"""The reports of explain."""
