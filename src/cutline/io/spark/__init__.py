"""Rows that stay on Spark's executors. Needs the `spark` extra."""
