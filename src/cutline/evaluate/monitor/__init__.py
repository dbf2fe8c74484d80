"""Holds live data to a saved decision, period by period."""
