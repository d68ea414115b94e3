"""Markov chains: their linear systems and their long run."""
