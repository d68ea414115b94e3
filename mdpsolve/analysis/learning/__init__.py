"""Learn values from episodes, without knowing the transitions.

algorithms     Monte Carlo, TD, SARSA, Q-learning, n steps and traces, as in the book.
action_values  A row of their table of Q.
estimation     A model from counts, and the fixed points of replaying a batch.
learner        One method and its table, fed with episodes.
given          Episodes from a file, in a model's own states and actions.
replay         Learns from those.
simulator      Episodes drawn from a problem, a step at a time.
experiment     A simulated run, set beside the exact answer.
learn          The way in. `result` is what it returns.
"""
