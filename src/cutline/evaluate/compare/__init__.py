"""Two or more models on the same rows, the first being the incumbent."""
