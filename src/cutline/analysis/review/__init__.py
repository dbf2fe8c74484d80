"""Rows for a person to look at, and what their answers show."""
