"""What a fit will need, known before any data is drawn."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cost:
    """The memory that a fit needs, and the size of the net that it searches."""

    memory: int
    """The number of bytes, beyond those that the source holds."""
    net_size: int | None = None
    """The number of members in the largest net, or None if the net is not finite."""
