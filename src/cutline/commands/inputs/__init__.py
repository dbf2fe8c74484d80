"""From a command's arguments to a policy, roles and sources."""
