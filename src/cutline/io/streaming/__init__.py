"""Data that does not fit in memory, a batch at a time."""
