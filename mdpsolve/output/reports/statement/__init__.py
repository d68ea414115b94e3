"""The report of show --statement: a problem as a question sheet gives it."""
