"""The reports of check: one student's marks, or those of a class."""
