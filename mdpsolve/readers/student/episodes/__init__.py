"""Read episodes as people write them down, with no need of a model.

words       One episode's text becomes words. `simulate --episode` comes this far too.
lines       A file with an episode on each line, or steps under headings.
table       A CSV with a row for each step.
transcript  What both give: steps, by name.
reading     The way in.
"""
