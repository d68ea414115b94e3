"""One writer for each format: terminal, Markdown, LaTeX, JSON and CSV. HTML is in `display`."""
