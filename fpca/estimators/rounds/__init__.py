"""Algorithm 1: its loop, and the tests by which a round finds directions."""
