"""The optimal values and policy, with an error bound that is proved."""
