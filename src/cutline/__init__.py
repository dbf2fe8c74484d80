"""cutline."""
