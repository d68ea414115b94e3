"""Read episodes as people write them down, or as a program holds them.

reading     The way in.
lines       A file with an episode on each line, or steps under headings, becomes pieces.
objects     Python's lists become pieces, and its frames and named tuples a sheet.
layouts     The fields that repeat, such as s,a,r.
pieces      Runs of cells with no header become columns, by the one layout that fits them.
table       A sheet with a row for each step has its columns already.
transcript  The columns become steps by name, joined into episodes.
estimates   A model that was estimated by hand, for marking.
"""
