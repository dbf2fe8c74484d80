"""One binary decision, from its evidence to the result of `check`."""
