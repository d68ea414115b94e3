"""The `rules` kind: one decision told as steps over variables.

`syntax` reads the text, and `reachable` finds the states where not all are wanted. `pairs` lists
the actions of some states, `steps` makes a table of each step, `joining` and `expectations` turn
those into transitions and mean rewards, and `compiler` gathers them into a model. `unmerged` goes
over the steps again, for the real rewards. `by_state` works out a formula in every state.
"""
