"""One writer for each format: terminal, Markdown, LaTeX, JSON and CSV. HTML is in `display`."""

# The module whose `write` lays out a document in each of the formats for people.
WRITERS = {
    "table": "mdpsolve.output.writers.terminal",
    "markdown": "mdpsolve.output.writers.markdown",
    "latex": "mdpsolve.output.writers.latex",
    "html": "mdpsolve.display.html",
}
