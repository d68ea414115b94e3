"""States and actions that are told by variables, such as a stock and an order."""
