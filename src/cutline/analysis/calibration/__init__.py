"""Scores as probabilities: measuring how true they are, and making them so."""
