"""All that imports numba, which takes half a second."""
