"""Readers, one for each form that a table arrives in."""
