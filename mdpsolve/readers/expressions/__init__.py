"""Arithmetic in problem files: the parser, the evaluator and the parameters."""
