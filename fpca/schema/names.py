"""Names in messages."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


def listed(names: Sequence[str], most: int = 5) -> str:
    """Return the first of the `names`, at `most` so many, and say how many more there are."""
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """Return the message for a wrong `name` of some `kind`, such as "teacher".

    It offers the nearest of the `known` names or, if none is near, lists them.
    """
    options = sorted(known)
    message = f"Unknown {kind}: {name!r}."
    if nearest := get_close_matches(str(name).lower(), options, n=1, cutoff=0.5):
        return f"{message} Did you mean {nearest[0]!r}?"
    return f"{message} Choose from {listed(options, 20)}." if options else message
