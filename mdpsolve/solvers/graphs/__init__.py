"""A process's graph as lists, its components, and the graph of a process in steps."""
