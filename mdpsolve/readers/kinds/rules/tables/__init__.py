"""Work a step out in many situations at once: its draws, its effects, and the table of both."""
