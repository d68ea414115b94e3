"""The best long-run average reward (Puterman, chapters 8 to 10). gamma plays no part.

The gain g is the reward per step, and the bias h is what a state earns beyond it. Of the policies
with the best gain, the one with the best bias is sought. Begin at `best.py`.
"""
