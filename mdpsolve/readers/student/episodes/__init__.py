"""Read episodes as people write them down, or as a program holds them.

reading     The way in.
words       One episode's text becomes words. `simulate --episode` comes this far too.
lines       A file with an episode on each line, or steps under headings, becomes pieces.
objects     Python's lists become pieces, and its frames and named tuples a table.
layouts     The fields that repeat, such as s,a,r. They turn words or cells into steps.
pieces      Runs of words with no header, read in one layout.
guessing    Finds the one layout that fits them, where none is given.
csv_steps   A file with a header becomes a table.
table       A row for each step, whose header gives the layout.
transcript  What they all give: steps by name, joined into episodes.
estimates   A model that was estimated by hand, for marking.
"""
