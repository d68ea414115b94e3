"""Mark work done by hand, and name the likely mistake."""
