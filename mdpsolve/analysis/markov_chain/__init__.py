"""What happens under a policy, computed without sampling: the work of `analyse`."""
