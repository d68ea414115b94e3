"""Text and arrays in, a Model out: one module for each kind of problem or format."""
