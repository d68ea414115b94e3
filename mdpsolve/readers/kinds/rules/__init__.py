"""The `rules` kind: one decision told as steps over variables.

`syntax` reads the text, and `reachable` finds the states where not all are wanted. `pairs` lists
the actions of some states. `factoring` takes those pairs through the steps, with a small table from
`tables` for each, and `compiler` gathers the result into a model. `unmerged` goes over the steps
again, for the real rewards. `by_state` works out a formula in every state.
"""
