"""From tables to the validated cases of a binary problem, and samples of them."""
