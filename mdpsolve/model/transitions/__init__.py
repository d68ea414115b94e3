"""Where each state-action pair leads: written out in rows, or kept as a product of steps."""
