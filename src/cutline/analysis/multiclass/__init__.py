"""Several classes: each is one against the rest, along an array axis."""
