"""Fitting, choosing, saving and applying the models of `train`."""
