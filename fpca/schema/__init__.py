"""What every part agrees on: the keys, the metrics, the rule of a search, and their names."""
