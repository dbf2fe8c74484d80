"""All that needs a fitted model. Its libraries come with the `train` extra."""
