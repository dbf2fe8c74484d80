"""Picking a threshold, and what may be promised of one that was picked on the same rows."""
