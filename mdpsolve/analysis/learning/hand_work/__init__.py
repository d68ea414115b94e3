"""Mark learning that was done by hand: its tables, or the transitions of an estimated model."""
