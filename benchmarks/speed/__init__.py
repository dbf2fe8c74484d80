"""Each module has `jobs()`, which yields timed jobs."""
