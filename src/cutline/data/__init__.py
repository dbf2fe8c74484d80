"""Reading, validating and counting: the only layer that knows data engines."""
