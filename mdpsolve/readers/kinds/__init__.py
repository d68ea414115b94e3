"""The kinds of problem that a YAML file may hold."""
