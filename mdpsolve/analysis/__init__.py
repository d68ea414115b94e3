"""The other questions about a model, such as sweeps, marks and learning. They use the solvers."""
