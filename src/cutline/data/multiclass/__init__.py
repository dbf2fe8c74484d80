"""From tables to the validated cases of a problem with several classes."""
