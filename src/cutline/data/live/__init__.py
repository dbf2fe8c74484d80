"""Rows of a shipped model, by period, whose labels may come late."""
