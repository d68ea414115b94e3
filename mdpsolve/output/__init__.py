"""Results in; terminal text, JSON, CSV, Markdown, LaTeX, plots and model files out."""
