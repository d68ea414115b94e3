"""Plots, drawn with matplotlib. `slices` can be imported without matplotlib."""
