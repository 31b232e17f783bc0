"""The message for a name that is not known."""

from collections.abc import Iterable
from difflib import get_close_matches

_LISTED = 20


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """Return the message for a wrong `name` of some `kind`, such as "teacher".

    It offers the nearest of the `known` names or, if none is near, lists them.
    """
    options = sorted(known)
    message = f"Unknown {kind}: {name!r}."
    if nearest := get_close_matches(str(name).lower(), options, n=1, cutoff=0.5):
        return f"{message} Did you mean {nearest[0]!r}?"
    listed = ", ".join(options[:_LISTED]) + ", …" * (len(options) > _LISTED)
    return f"{message} Choose from {listed}." if options else message
