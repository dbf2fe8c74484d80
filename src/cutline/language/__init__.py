"""Sentences and number formats, one catalog per language."""
