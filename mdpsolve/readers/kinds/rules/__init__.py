"""The `rules` kind: one decision told as steps over integer variables."""
