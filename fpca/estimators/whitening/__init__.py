"""Whitening: whether the rows need it, and the change of coordinates that does it."""
