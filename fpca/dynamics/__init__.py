"""Training step by step: the loop of SGD, and the steps at which a fit is scored."""
